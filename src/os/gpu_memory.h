/* This process's share of the GPUs' memory, which only Windows counts. */
#ifndef HN_OS_GPU_MEMORY_H
#define HN_OS_GPU_MEMORY_H

#include "base/arena.h"

/* In bytes, over all GPUs. Both are 0 unless they are known. */
typedef struct hn_gpu_memory {
    bool known;
    uint64_t dedicated; /* a GPU's own */
    uint64_t shared;    /* the machine's, lent to a GPU */
} hn_gpu_memory;

/* For one thread at a time. It lives as long as `arena`. */
typedef struct hn_gpu_meter hn_gpu_meter;

/* NULL if the system has no such counters. */
hn_gpu_meter *hn_gpu_meter_open(hn_arena *arena);

/* `meter` may be NULL. Reading is too slow for the inside of a timed step. */
hn_gpu_memory hn_gpu_meter_read(hn_gpu_meter *meter);

/* What has shrunk counts as 0. */
hn_gpu_memory hn_gpu_growth_since(hn_gpu_meter *meter, hn_gpu_memory before);

hn_gpu_memory hn_gpu_sum(hn_gpu_memory a, hn_gpu_memory b);

#endif
