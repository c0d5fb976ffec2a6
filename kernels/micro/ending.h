/* What happens to a convolution's sums once they have their bias: residual, activation, and the
 * scale and shift of the result. */
#ifndef HK_MICRO_ENDING_H
#define HK_MICRO_ENDING_H

#include "compute/conv.h"
#include "micro/finish.h"

/* Where the results of some consecutive pixels go. */
typedef struct target {
    const hk_conv *layer;
    float *out;
    const float *residual; /* may be NULL */
    size_t filter;         /* the first */
} target;

HK_INLINE target target_at(const hk_block *block, size_t pixel, size_t filter)
{
    size_t at = pixel * block->layer->is.filters + filter;
    const float *residual = block->call->residual;
    return (target){block->layer, block->call->result + at, residual ? residual + at : NULL,
                    filter};
}

HK_INLINE target later_pixel(target t, size_t pixels)
{
    size_t offset = pixels * t.layer->is.filters;
    return (target){t.layer, t.out + offset, t.residual ? t.residual + offset : NULL, t.filter};
}

HK_INLINE target later_filter(target t, size_t filters)
{
    return (target){t.layer, t.out + filters, t.residual ? t.residual + filters : NULL,
                    t.filter + filters};
}

enum { MOST_ENDED = 2 * ROWS > 2 * HK_STRIP ? 2 * ROWS : 2 * HK_STRIP };

/* Those that need more registers than a tile leaves. It pads `y` to whole fours. */
HK_APART void activate_in_memory(const hk_conv_settings *is, size_t count, floats *y)
{
    for (size_t i = count; i % TOGETHER; i++)
        y[i] = splat(0);
    for (size_t i = 0; i < count; i += TOGETHER)
        activate_as(is->activation, is->alpha, y + i);
}

HK_INLINE void activate(const hk_conv_settings *is, size_t count, floats *y)
{
    floats alpha = splat(is->alpha), beta = splat(is->beta), zero = splat(0), one = splat(1);
    if (is->activation == HK_RELU) {
        FOR_EACH (i, count)
            y[i] = larger(zero, y[i]);
    } else if (is->activation == HK_CLIP) {
        FOR_EACH (i, count)
            y[i] = smaller(beta, larger(alpha, y[i]));
    } else if (is->activation == HK_HARD_SWISH) {
        FOR_EACH (i, count)
            y[i] = multiply(y[i], within_unit(multiply_add(y[i], alpha, beta)));
    } else if (is->activation == HK_HARD_SIGMOID) {
        FOR_EACH (i, count)
            y[i] = smaller(one, larger(zero, multiply_add(y[i], alpha, beta)));
    } else if (is->activation == HK_LEAKY_RELU) {
        FOR_EACH (i, count)
            y[i] = multiply_add(smaller(zero, y[i]), alpha, larger(zero, y[i]));
    } else if (is->activation) {
        floats copy[MOST_ENDED];
        FOR_EACH (i, count)
            copy[i] = y[i];
        activate_in_memory(is, count, copy);
        FOR_EACH (i, count)
            y[i] = copy[i];
    }
}

/* `y` has `vectors` for each pixel in turn, of which `columns` elements count. */
HK_INLINE void end_pixels(target t, size_t pixels, size_t vectors, size_t columns, floats *y)
{
    const hk_conv *layer = t.layer;
    size_t stride = layer->is.filters, count = pixels * vectors;
    for (int stage = 0; stage < 2; stage++) {
        if (t.residual && layer->is.residual_first == (stage == 0)) {
            FOR_EACH (i, count)
                y[i] = add(y[i], load_within(t.residual + i / vectors * stride, i % vectors * WIDTH,
                                             columns));
        }
        if (stage == 0)
            activate(&layer->is, count, y);
        if (stage == 0 && layer->result_scale) {
            FOR_EACH (i, count)
                y[i] =
                    multiply_add(y[i], load(layer->result_scale + t.filter + i % vectors * WIDTH),
                                 load(layer->result_shift + t.filter + i % vectors * WIDTH));
        }
    }
    FOR_EACH (i, count)
        store_within(t.out + i / vectors * stride, i % vectors * WIDTH, columns, y[i]);
}

/* The same at an edge, where `y` is in memory and has `step` vectors for each pixel. */
HK_APART void end_any_pixels(target t, size_t pixels, size_t step, size_t columns, const floats *y)
{
    for (size_t i = 0; i < pixels; i++, y += step, t = later_pixel(t, 1)) {
        floats own[2] = {y[0], y[step - 1]};
        if (columns > WIDTH)
            end_pixels(t, 1, 2, columns, own);
        else
            end_pixels(t, 1, 1, columns, own);
    }
}

#endif
