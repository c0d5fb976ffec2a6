#include "os/sampler.h"

#include "os/system.h"
#include "os/thread.h"

enum { MOST_SAMPLES = 600, FIRST_INTERVAL_MS = 100 };

struct hn_sampler {
    hn_thread *thread; /* NULL once stopped */
    hn_gpu_meter *gpu;
    double start, start_cpu;
    long interval_ms;
    size_t count;
    hn_usage_sample samples[MOST_SAMPLES];
};

static void take_sample(hn_sampler *s)
{
    if (s->count == MOST_SAMPLES) {
        s->count /= 2;
        for (size_t i = 1; i < s->count; i++)
            s->samples[i] = s->samples[2 * i];
        s->interval_ms *= 2;
    }
    s->samples[s->count++] =
        (hn_usage_sample){hn_wall_time() - s->start, hn_cpu_time() - s->start_cpu,
                          hn_resident_memory(), hn_gpu_meter_read(s->gpu)};
}

static void watch(hn_thread *self, void *sampler)
{
    hn_sampler *s = sampler;
    while (hn_thread_sleep(self, s->interval_ms))
        take_sample(s);
}

static void halt(void *sampler)
{
    hn_sampler *s = sampler;
    if (s->thread)
        hn_thread_join(s->thread);
    s->thread = NULL;
}

hone_status hn_sampler_start(hn_arena *arena, hn_gpu_meter *gpu, hn_sampler **out, hone_error *err)
{
    hn_sampler *s = *out = HN_NEW(arena, hn_sampler);
    *s = (hn_sampler){.gpu = gpu,
                      .start = hn_wall_time(),
                      .start_cpu = hn_cpu_time(),
                      .interval_ms = FIRST_INTERVAL_MS,
                      .count = 1,
                      .samples = {{.memory = hn_resident_memory(), .gpu = hn_gpu_meter_read(gpu)}}};
    if (hn_thread_start(watch, s, &s->thread, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_MEMORY, "cannot start a thread to monitor with: %s",
                       hn_message(err));
    hn_arena_defer(arena, halt, s);
    return HONE_OK;
}

hn_usage_history hn_sampler_stop(hn_sampler *sampler)
{
    halt(sampler);
    /* CPU time is counted in ticks, so a short last interval joins the one before it. */
    double since = hn_wall_time() - sampler->start - sampler->samples[sampler->count - 1].time;
    if (sampler->count > 1 && since * 2000 < (double)sampler->interval_ms)
        sampler->count--;
    take_sample(sampler);
    return (hn_usage_history){sampler->samples, sampler->count,
                              (double)sampler->interval_ms / 1000};
}
