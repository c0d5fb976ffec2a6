/* What happens to a tile's products: bias, float inputs, activation, gate and residual. */
#ifndef HK_MICRO_FINISH_H
#define HK_MICRO_FINISH_H

#include "compute/linear.h"
#include "micro/floats.h"

/* The results are far apart, so they are fetched while the tile is multiplied. */
HK_INLINE void fetch_results(const hk_tile *t, size_t rows, size_t columns)
{
    enum { IN_A_LINE = HK_CACHE_LINE / sizeof(float) };
    const float *residual = t->residual ? t->residual : t->out;
    for (size_t r = 0; r < rows; r++) {
        for (size_t i = (columns - 1) % IN_A_LINE; i < columns; i += IN_A_LINE) {
            HK_FETCH(t->out + r * t->stride + i);
            HK_FETCH(residual + r * t->stride + i);
        }
    }
}

/* In these functions `y` is the tile's vectors, row by row. */

HK_INLINE void add_float_products(const hk_tile *t, size_t rows, floats *y)
{
    const hk_linear *layer = t->layer;
    size_t count = layer->is.float_count, stride = layer->panels * COLUMNS;
    for (size_t k = 0; k < count; k++) {
        const float *weights = layer->float_weights + k * stride + t->packed_column;
        HK_UNROLL
        for (size_t i = 0; i < 2 * rows; i++)
            y[i] = multiply_add(splat(t->float_inputs[i / 2 * count + k]),
                                load(weights + i % 2 * WIDTH), y[i]);
    }
}

/* Each step goes through several vectors, so that their long chains of operations overlap. */
enum { TOGETHER = 4 };

HK_INLINE void activate_as(hk_activation activation, float alpha, floats *y)
{
    if (activation == HK_GELU) {
        gelu(y, TOGETHER, erf_tail, sizeof erf_tail / sizeof(float));
    } else if (activation == HK_GELU_TANH) {
        gelu(y, TOGETHER, tanh_tail, sizeof tanh_tail / sizeof(float));
    } else if (activation == HK_SIGMOID) {
        FOR_EACH (i, TOGETHER)
            y[i] = divide(splat(1), one_plus_exponential(y[i], -1));
    } else {
        HK_UNROLL
        for (size_t i = 0; i < TOGETHER; i++)
            y[i] = activation == HK_RELU ? larger(splat(0), y[i]) : swish(y[i], alpha);
    }
}

HK_INLINE void store_results(const hk_tile *t, size_t rows, size_t columns, floats *y)
{
    const float *factor = t->factor, *residual = t->residual;
    float *out = t->out;
    size_t stride = t->stride;
    if (factor) {
        HK_UNROLL
        for (size_t i = 0; i < 2 * rows; i++)
            y[i] = multiply(y[i], load_within(factor + i / 2 * stride, i % 2 * WIDTH, columns));
    }
    if (residual) {
        HK_UNROLL
        for (size_t i = 0; i < 2 * rows; i++)
            y[i] = add(y[i], load_within(residual + i / 2 * stride, i % 2 * WIDTH, columns));
    }
    HK_UNROLL
    for (size_t i = 0; i < 2 * rows; i++)
        store_within(out + i / 2 * stride, i % 2 * WIDTH, columns, y[i]);
}

/* `y` has the products with their bias. Its count of rows is made even with zeros. */
HK_INLINE void finish_rows(const hk_tile *t, size_t rows, size_t columns, floats *y)
{
    add_float_products(t, rows, y);
    hk_activation activation = t->activates ? t->layer->is.activation : HK_NO_ACTIVATION;
    if (activation && rows % 2)
        y[2 * rows] = y[2 * rows + 1] = splat(0);
    for (size_t i = 0; activation && i < 2 * rows; i += TOGETHER)
        activate_as(activation, t->layer->is.alpha, y + i);
    store_results(t, rows, columns, y);
}

/* For a tile of any size. */
static void finish_tile(const hk_tile *t, floats *y)
{
    if (t->columns == COLUMNS)
        finish_rows(t, t->rows, COLUMNS, y);
    else
        finish_rows(t, t->rows, t->columns, y);
}

#endif
