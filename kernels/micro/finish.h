/* What happens to a tile's products: bias, float inputs, activation, gate and residual. */
#ifndef HK_MICRO_FINISH_H
#define HK_MICRO_FINISH_H

#include "compute/linear.h"
#include "micro/floats.h"

/* The results are far apart, so they are fetched while the tile is multiplied. */
HK_INLINE void fetch_results(const hk_tile *t)
{
    enum { IN_A_LINE = HK_CACHE_LINE / sizeof(float) };
    for (size_t r = 0; r < t->rows; r++) {
        for (size_t i = (t->columns - 1) % IN_A_LINE; i < t->columns; i += IN_A_LINE) {
            HK_FETCH(t->out + r * t->stride + i);
            if (t->residual)
                HK_FETCH(t->residual + r * t->stride + i);
        }
    }
}

static void add_float_products(const hk_tile *t, floats (*y)[2])
{
    const hk_linear *layer = t->layer;
    size_t count = layer->is.float_count, stride = layer->panels * COLUMNS;
    for (size_t r = 0; r < t->rows; r++) {
        floats left = y[r][0], right = y[r][1];
        for (size_t k = 0; k < count; k++) {
            const float *weights = layer->float_weights + k * stride + t->packed_column;
            floats x = splat(t->float_inputs[r * count + k]);
            left = multiply_add(x, load(weights), left);
            right = multiply_add(x, load(weights + WIDTH), right);
        }
        y[r][0] = left;
        y[r][1] = right;
    }
}

/* A few at a time, since each is one long chain of operations. Rows past the last are 0. */
HK_INLINE void activate_as(hk_activation activation, float alpha, size_t rows, floats (*y)[2])
{
    for (size_t r = 0; r < rows; r += 2) {
        HK_UNROLL
        for (size_t i = 0; i < 4; i++) {
            floats *x = &y[r + i / 2][i % 2];
            *x = activation == HK_RELU        ? larger(splat(0), *x)
                 : activation == HK_GELU      ? gelu(*x, erf_tail, 6)
                 : activation == HK_GELU_TANH ? gelu(*x, tanh_tail, 7)
                                              : swish(*x, alpha);
        }
    }
}

static void activate(const hk_tile *t, floats (*y)[2])
{
    if (t->rows % 2)
        y[t->rows][0] = y[t->rows][1] = splat(0);
    hk_activation activation = t->layer->is.activation;
    if (activation == HK_RELU)
        activate_as(HK_RELU, 0, t->rows, y);
    else if (activation == HK_GELU)
        activate_as(HK_GELU, 0, t->rows, y);
    else if (activation == HK_GELU_TANH)
        activate_as(HK_GELU_TANH, 0, t->rows, y);
    else
        activate_as(HK_SWISH, t->layer->is.alpha, t->rows, y);
}

HK_INLINE void store_results(const hk_tile *t, size_t columns, floats (*y)[2])
{
    const float *factor = t->factor, *residual = t->residual;
    float *out = t->out;
    for (size_t r = 0, at = 0, rows = t->rows, stride = t->stride; r < rows; r++, at += stride) {
        HK_UNROLL
        for (size_t i = 0; i < 2; i++) {
            floats x = y[r][i];
            if (factor)
                x = multiply(x, load_within(factor + at, i * WIDTH, columns));
            if (residual)
                x = add(x, load_within(residual + at, i * WIDTH, columns));
            store_within(out + at, i * WIDTH, columns, x);
        }
    }
}

/* `y` has the products with their bias. */
static void finish_tile(const hk_tile *t, floats (*y)[2])
{
    if (t->layer->is.float_count)
        add_float_products(t, y);
    if (t->activates && t->layer->is.activation)
        activate(t, y);
    if (t->columns == COLUMNS)
        store_results(t, COLUMNS, y);
    else
        store_results(t, t->columns, y);
}

#endif
