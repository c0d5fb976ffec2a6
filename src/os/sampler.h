/* A thread that notes this process's use of the processor and of memory as time goes by. */
#ifndef HN_OS_SAMPLER_H
#define HN_OS_SAMPLER_H

#include "os/gpu_memory.h"

typedef struct hn_usage_sample {
    double time;     /* seconds since the start */
    double cpu_time; /* used since then, by all threads */
    uint64_t memory; /* resident, in bytes */
    hn_gpu_memory gpu;
} hn_usage_sample;

typedef struct hn_usage_history {
    const hn_usage_sample *samples; /* the first is at the start, and the last at the stop */
    size_t count;
    double interval; /* it doubles as often as is needed to keep the samples few */
} hn_usage_history;

typedef struct hn_sampler hn_sampler;

/* It stops with the arena at the latest. `gpu`, which may be NULL, is for its thread alone. */
hone_status hn_sampler_start(hn_arena *arena, hn_gpu_meter *gpu, hn_sampler **out, hone_error *err);

/* The history lives as long as the sampler's arena. */
hn_usage_history hn_sampler_stop(hn_sampler *sampler);

#endif
