/* What the user sees while perf works: its progress, and with "monitor" what the process uses. */
#ifndef HN_COMMANDS_PERF_WATCH_H
#define HN_COMMANDS_PERF_WATCH_H

#include "base/log.h"
#include "base/text.h"
#include "os/sampler.h"

typedef struct hn_perf_watch {
    hn_arena *arena;
    hn_logger logger;
    hn_sampler *sampler; /* NULL without "monitor" */
    hn_gpu_meter *gpu;   /* for this thread; may be NULL */
    const char *task;
    size_t step, steps;
    double shown_at, cpu_then;
    hn_strings warnings;
} hn_perf_watch;

/* Also makes `logger` go through the watch, which passes each warning on once however often a
 * model is loaded. Without `reads_gpu` the counters of GPU memory, which cost time and memory
 * themselves, are left alone. */
hone_status hn_watch_start(hn_arena *arena, hn_logger *logger, bool monitor, bool reads_gpu,
                           hn_perf_watch *out, hone_error *err);

/* A task is begun, taken through each of its steps, and ended. */
void hn_watch_begin(hn_perf_watch *watch, const char *task, size_t steps);
void hn_watch_step(hn_perf_watch *watch, size_t step);
void hn_watch_end(hn_perf_watch *watch);

/* How much of the current step is done, from 0 to 1. `user` is the watch. */
void hn_watch_tick(void *user, double done);

#endif
