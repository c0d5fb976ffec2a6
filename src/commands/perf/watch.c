#include "commands/perf/watch.h"

#include <math.h>
#include <stdio.h>

#include "os/system.h"

enum { WHOLE = 100 };

static void forward_once(void *user, hone_log_level level, const char *stage, const char *message)
{
    hn_perf_watch *watch = user;
    if (level == HONE_LOG_WARNING) {
        if (hn_strings_has(watch->warnings, message))
            return;
        HN_PUSH(watch->arena, watch->warnings, hn_strdup(watch->arena, message));
    }
    watch->logger.write(watch->logger.user, level, stage, message);
}

hone_status hn_watch_start(hn_arena *arena, hn_options *options, hn_perf_watch *out,
                           hone_error *err)
{
    *out = (hn_perf_watch){.arena = arena,
                           .logger = options->logger,
                           .shown_at = hn_wall_time(),
                           .cpu_then = hn_cpu_time()};
    if (options->logger.write) {
        options->logger.write = forward_once;
        options->logger.user = out;
    }
    return options->measure.monitor ? hn_sampler_start(arena, &out->sampler, err) : HONE_OK;
}

void hn_watch_begin(hn_perf_watch *watch, const char *task, size_t steps)
{
    watch->task = task;
    watch->steps = steps;
    watch->step = 0;
    hn_progress(&watch->logger, task, 0, WHOLE);
}

void hn_watch_step(hn_perf_watch *watch, size_t step)
{
    watch->step = step;
    hn_watch_tick(watch, 0);
}

void hn_watch_end(hn_perf_watch *watch)
{
    hn_progress(&watch->logger, watch->task, WHOLE, WHOLE);
}

/* Where no bar can be redrawn, the monitor writes a line each second. */
void hn_watch_tick(void *user, double done)
{
    hn_perf_watch *watch = user;
    double now = hn_wall_time(), elapsed = now - watch->shown_at;
    if (elapsed < (watch->logger.progress ? 0.2 : 1))
        return;
    char line[80];
    snprintf(line, sizeof line, "%s", watch->task);
    if (watch->sampler) {
        double cpu = hn_cpu_time();
        snprintf(line, sizeof line, "%s, CPU %4.0f%%, %6.0f MB", watch->task,
                 100 * (cpu - watch->cpu_then) / elapsed, (double)hn_resident_memory() / 1e6);
        watch->cpu_then = cpu;
        if (!watch->logger.progress)
            hn_log(&watch->logger, HONE_LOG_INFO, "perf", "%s", line);
    }
    watch->shown_at = now;
    double share = ((double)watch->step + done) / (double)watch->steps;
    hn_progress(&watch->logger, line, (size_t)fmin(share * WHOLE, WHOLE - 1), WHOLE);
}

static double cpu_percent(const hn_usage_sample *from, const hn_usage_sample *to)
{
    return 100 * (to->cpu_time - from->cpu_time) / (to->time - from->time);
}

void hn_watch_finish(hn_perf_watch *watch, json_t *result)
{
    if (!watch->sampler)
        return;
    hn_usage_history history = hn_sampler_stop(watch->sampler);
    const hn_usage_sample *first = history.samples, *last = first + history.count - 1;
    json_t *monitor = hn_put_object(result, "monitor"), *samples = hn_put_array(monitor, "samples");
    double peak_cpu = 0;
    uint64_t peak_memory = first->memory;
    for (const hn_usage_sample *s = first + 1; s <= last; s++) {
        json_t *sample = hn_put_object(samples, NULL);
        hn_put_real(sample, "time_ms", s->time * 1000);
        hn_put_real(sample, "cpu_percent", cpu_percent(s - 1, s));
        hn_put_int(sample, "memory_bytes", (int64_t)s->memory);
        peak_cpu = fmax(peak_cpu, cpu_percent(s - 1, s));
        peak_memory = s->memory > peak_memory ? s->memory : peak_memory;
    }
    hn_put_real(monitor, "interval_ms", history.interval * 1000);
    hn_put_real(monitor, "mean_cpu_percent", cpu_percent(first, last));
    hn_put_real(monitor, "peak_cpu_percent", peak_cpu);
    hn_put_int(monitor, "peak_memory_bytes", (int64_t)peak_memory);
}
