#include "os/sampler.h"

#include <pthread.h>
#include <time.h>

#include "os/system.h"

enum { MOST_SAMPLES = 600, FIRST_INTERVAL_MS = 100 };

struct hn_sampler {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool running;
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
    s->samples[s->count++] = (hn_usage_sample){hn_wall_time() - s->start,
                                               hn_cpu_time() - s->start_cpu, hn_resident_memory()};
}

static void *watch(void *argument)
{
    hn_sampler *s = argument;
    pthread_mutex_lock(&s->lock);
    while (s->running) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        long long nanoseconds = due.tv_nsec + s->interval_ms * 1000000LL;
        due.tv_sec += (time_t)(nanoseconds / 1000000000);
        due.tv_nsec = (long)(nanoseconds % 1000000000);
        if (pthread_cond_timedwait(&s->wake, &s->lock, &due) != 0)
            take_sample(s);
    }
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void halt(void *sampler)
{
    hn_sampler *s = sampler;
    if (!s->running)
        return;
    pthread_mutex_lock(&s->lock);
    s->running = false;
    pthread_cond_signal(&s->wake);
    pthread_mutex_unlock(&s->lock);
    pthread_join(s->thread, NULL);
    pthread_cond_destroy(&s->wake);
    pthread_mutex_destroy(&s->lock);
}

hone_status hn_sampler_start(hn_arena *arena, hn_sampler **out, hone_error *err)
{
    hn_sampler *s = *out = HN_NEW(arena, hn_sampler);
    *s = (hn_sampler){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .wake = PTHREAD_COND_INITIALIZER,
                      .running = true,
                      .start = hn_wall_time(),
                      .start_cpu = hn_cpu_time(),
                      .interval_ms = FIRST_INTERVAL_MS,
                      .count = 1,
                      .samples = {{.memory = hn_resident_memory()}}};
    int cause = pthread_create(&s->thread, NULL, watch, s);
    if (cause != 0)
        return hn_fail(err, HONE_ERROR_MEMORY, "cannot start a thread to monitor with: %s",
                       strerror(cause));
    hn_arena_defer(arena, halt, s);
    return HONE_OK;
}

hn_usage_history hn_sampler_stop(hn_sampler *sampler)
{
    halt(sampler);
    /* The system counts CPU time in ticks, so a last interval that is short joins the one before.
     */
    double since = hn_wall_time() - sampler->start - sampler->samples[sampler->count - 1].time;
    if (sampler->count > 1 && since * 2000 < (double)sampler->interval_ms)
        sampler->count--;
    take_sample(sampler);
    return (hn_usage_history){sampler->samples, sampler->count,
                              (double)sampler->interval_ms / 1000};
}
