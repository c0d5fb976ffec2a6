/* There are no counters that hold for every driver. */
#include "os/gpu_memory.h"

hn_gpu_meter *hn_gpu_meter_open(hn_arena *arena)
{
    (void)arena;
    return NULL;
}

hn_gpu_memory hn_gpu_meter_read(hn_gpu_meter *meter)
{
    (void)meter;
    return (hn_gpu_memory){0};
}
