/* How a window moves over pictures of [batch, height, width, channels]. A sequence is a picture of
 * height 1. */
#ifndef HK_COMPUTE_WINDOW_H
#define HK_COMPUTE_WINDOW_H

#include "compute/host.h"

typedef struct hk_axis {
    size_t taps, stride, dilation;
    size_t before, inputs, outputs; /* the first is the padding in front */
} hk_axis;

typedef struct hk_sweep {
    size_t batch;
    hk_axis down, across;
} hk_sweep;

/* The input that a tap of an output reads. In the padding that is `inputs` or more. */
static inline size_t hk_input_at(const hk_axis *axis, size_t output, size_t tap)
{
    return output * axis->stride + tap * axis->dilation - axis->before;
}

/* How many inputs lie under the windows of that many outputs, with the padding. */
static inline size_t hk_reach(const hk_axis *axis, size_t outputs)
{
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

#endif
