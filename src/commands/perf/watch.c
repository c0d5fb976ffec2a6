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

hone_status hn_watch_start(hn_arena *arena, hn_logger *logger, bool monitor, bool reads_gpu,
                           hn_perf_watch *out, hone_error *err)
{
    *out = (hn_perf_watch){
        .arena = arena, .logger = *logger, .shown_at = hn_wall_time(), .cpu_then = hn_cpu_time()};
    if (logger->write) {
        logger->write = forward_once;
        logger->user = out;
    }
    out->gpu = reads_gpu ? hn_gpu_meter_open(arena) : NULL;
    if (!monitor)
        return HONE_OK;
    return hn_sampler_start(arena, out->gpu ? hn_gpu_meter_open(arena) : NULL, &out->sampler, err);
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
        hn_gpu_memory gpu = hn_gpu_meter_read(watch->gpu);
        if (gpu.known)
            snprintf(line + strlen(line), sizeof line - strlen(line), ", GPU %.0f+%.0f MB",
                     (double)gpu.dedicated / 1e6, (double)gpu.shared / 1e6);
        if (!watch->logger.progress)
            hn_log(&watch->logger, HONE_LOG_INFO, "perf", "%s", line);
    }
    watch->shown_at = now;
    double share = ((double)watch->step + done) / (double)watch->steps;
    hn_progress(&watch->logger, line, (size_t)fmin(share * WHOLE, WHOLE - 1), WHOLE);
}
