/* A softmax that sees its scores a stretch at a time. */
#ifndef HK_MICRO_SOFTMAX_H
#define HK_MICRO_SOFTMAX_H

#include "compute/attention.h"
#include "micro/floats.h"

/* No score can make up for a mask below this. */
#define HIDDEN (-1e30F)

/* One query's sums so far. They are of exp(score - peak). */
typedef struct mixture {
    float values[HK_LARGEST_HEAD];
    float peak, total;
} mixture;

HK_INLINE void begin_mixture(mixture *m, size_t value_size)
{
    m->peak = -FLT_MAX;
    m->total = 0;
    for (size_t i = 0; i < value_size; i += COLUMNS) {
        store(m->values + i, splat(0));
        store(m->values + i + WIDTH, splat(0));
    }
}

/* How many keys count, up to the last that the mask shows. If it shows none, all weigh alike. */
static size_t keys_shown(const float *mask, size_t keys)
{
    size_t end = keys;
    while (end >= COLUMNS) {
        floats a = load(mask + end - COLUMNS), b = load(mask + end - WIDTH);
        if (!(largest_of(larger(a, b)) < HIDDEN))
            break;
        end -= COLUMNS;
    }
    for (size_t i = end; i > 0; i--)
        if (!(mask[i - 1] < HIDDEN))
            return end;
    return keys;
}

/* Before the weights of scores up to `peak` are added. */
HK_INLINE void raise_peak(mixture *m, float peak, size_t value_size)
{
    if (!(peak > m->peak))
        return;
    if (m->total != 0) {
        floats factor = exponential(splat(m->peak - peak));
        for (size_t i = 0; i < value_size; i += WIDTH)
            store(m->values + i, multiply(load(m->values + i), factor));
        m->total *= largest_of(factor);
    }
    m->peak = peak;
}

/* Masks the last scores, and pads them to a whole tile. Returns their peaks. */
HK_INLINE floats finish_scores(float *scores, const float *mask, size_t first, size_t count)
{
    floats peaks = splat(-FLT_MAX);
    size_t end = hk_round_up(count, COLUMNS);
    for (size_t k = first; k < end; k++)
        scores[k] = k >= count ? -INFINITY : mask ? scores[k] + mask[k] : scores[k];
    for (size_t k = first; k < end; k += WIDTH)
        peaks = larger(load(scores + k), peaks);
    return peaks;
}

HK_INLINE void end_mixture(const mixture *m, size_t value_size, float *result)
{
    floats factor = splat(1 / m->total);
    for (size_t i = 0; i < value_size; i += WIDTH)
        store_within(result, i, value_size, multiply(load(m->values + i), factor));
}

#endif
