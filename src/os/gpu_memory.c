#include "os/gpu_memory.h"

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now > before ? now - before : 0;
}

hn_gpu_memory hn_gpu_growth_since(hn_gpu_meter *meter, hn_gpu_memory before)
{
    hn_gpu_memory now = hn_gpu_meter_read(meter);
    if (!before.known || !now.known)
        return (hn_gpu_memory){0};
    return (hn_gpu_memory){true, growth(before.dedicated, now.dedicated),
                           growth(before.shared, now.shared)};
}

hn_gpu_memory hn_gpu_sum(hn_gpu_memory a, hn_gpu_memory b)
{
    if (!a.known || !b.known)
        return (hn_gpu_memory){0};
    return (hn_gpu_memory){true, a.dedicated + b.dedicated, a.shared + b.shared};
}
