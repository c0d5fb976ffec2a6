/* Pooling, one row of outputs at a time. */
#ifndef HK_MICRO_POOL_H
#define HK_MICRO_POOL_H

#include "compute/pool.h"
#include "micro/floats.h"

/* A part of a picture. */
typedef struct area {
    const float *first;
    size_t rows, columns, row_stride, channels;
} area;

enum { POOLED_TOGETHER = 4 };

/* Each row is added up by itself, which keeps the sum of a large picture accurate. */
HK_INLINE void pool_vectors(area a, bool averages, float share, size_t at, size_t vectors,
                            size_t end, float *out)
{
    floats all[POOLED_TOGETHER], row[POOLED_TOGETHER];
    HK_UNROLL
    for (size_t i = 0; i < vectors; i++)
        all[i] = splat(averages ? 0 : -INFINITY);
    for (size_t y = 0; y < a.rows; y++) {
        const float *x = a.first + y * a.row_stride + at;
        HK_UNROLL
        for (size_t i = 0; i < vectors; i++)
            row[i] = averages ? splat(0) : all[i];
        for (size_t left = a.columns; left > 0; left--, x += a.channels) {
            HK_UNROLL
            for (size_t i = 0; i < vectors; i++) {
                floats v = load_within(x, i * WIDTH, end);
                row[i] = averages ? add(row[i], v) : larger(row[i], v);
            }
        }
        HK_UNROLL
        for (size_t i = 0; i < vectors; i++)
            all[i] = averages ? add(all[i], row[i]) : row[i];
    }
    HK_UNROLL
    for (size_t i = 0; i < vectors; i++)
        store_within(out + at, i * WIDTH, end, averages ? multiply(all[i], splat(share)) : all[i]);
}

HK_INLINE void pool_area(area a, bool averages, float share, float *out)
{
    const size_t together = (size_t)POOLED_TOGETHER * WIDTH;
    size_t at = 0;
    for (; at + together <= a.channels; at += together)
        pool_vectors(a, averages, share, at, POOLED_TOGETHER, together, out);
    for (; at < a.channels; at += WIDTH)
        pool_vectors(a, averages, share, at, 1, a.channels - at, out);
}

/* How many inputs lie under the window of that output, from *first on. */
HK_INLINE size_t inputs_under(const hk_axis *axis, size_t output, size_t *first)
{
    size_t start = output * axis->stride;
    *first = start > axis->before ? start - axis->before : 0;
    return hk_least(start + axis->taps - axis->before, axis->inputs) - *first;
}

static void pool_row(const hk_pool_call *call, size_t row)
{
    const hk_axis *down = &call->sweep.down, *across = &call->sweep.across;
    size_t top, left, channels = call->channels;
    area a = {.rows = inputs_under(down, row % down->outputs, &top),
              .row_stride = across->inputs * channels,
              .channels = channels};
    const float *x = call->x + (row / down->outputs * down->inputs + top) * a.row_stride;
    float *out = call->result + row * across->outputs * channels;
    for (size_t i = 0; i < across->outputs; i++, out += channels) {
        a.columns = inputs_under(across, i, &left);
        a.first = x + left * channels;
        size_t count = call->counts_padding ? down->taps * across->taps : a.rows * a.columns;
        if (call->averages)
            pool_area(a, true, 1 / (float)count, out);
        else
            pool_area(a, false, 1, out);
    }
}

#endif
