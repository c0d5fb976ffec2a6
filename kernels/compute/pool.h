/* The largest or the mean of each channel under a window. */
#ifndef HK_COMPUTE_POOL_H
#define HK_COMPUTE_POOL_H

#include "compute/variant.h"
#include "compute/window.h"

typedef struct hk_pool_call {
    hk_sweep sweep; /* without dilation, and every window holds some input */
    size_t channels;
    bool averages, counts_padding;
    const float *x;
    float *result;
} hk_pool_call;

void hk_pool_run(const hk_variant *variant, const hk_pool_call *call, const hk_host *host);

#endif
