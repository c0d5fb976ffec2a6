/* Rounding tokens to 16 bits, within the norm that keeps their sums exact. */
#ifndef HK_MICRO_WORDS_H
#define HK_MICRO_WORDS_H

#include "compute/conv.h"
#include "micro/floats.h"

/* For tokens of words whose squares add up to that. It is NaN unless they are finite. */
HK_INLINE float step_for_words(float square)
{
    float step = sqrtf(square) * (1.0F / HK_WORD_TOKEN_NORM);
    return (step < HK_LEAST_STEP ? HK_LEAST_STEP : step) + square * 0;
}

/* These two take a tile's tokens side by side. */

HK_INLINE void measure_for_words(const float *const *from, size_t depth, float *steps)
{
    const float *tokens[ROWS];
    floats sums[ROWS];
    FOR_EACH (r, ROWS) {
        tokens[r] = from[r];
        sums[r] = splat(0);
    }
    size_t k = 0;
    for (; k + WIDTH <= depth; k += WIDTH)
        FOR_EACH (r, ROWS)
            sums[r] = multiply_add(load(tokens[r] + k), load(tokens[r] + k), sums[r]);
    FOR_EACH (r, ROWS) {
        floats rest = k < depth ? load_some(tokens[r] + k, depth - k) : splat(0);
        steps[r] = sum_of(k < depth ? multiply_add(rest, rest, sums[r]) : sums[r]);
    }
}

HK_INLINE void round_tile(const float *const *from, size_t depth, const float *inverses,
                          uint8_t *out, size_t stride)
{
    const float *tokens[ROWS];
    floats factors[ROWS];
    FOR_EACH (r, ROWS) {
        tokens[r] = from[r];
        factors[r] = splat(inverses[r]);
    }
    size_t k = 0;
    for (; k + COLUMNS <= depth; k += COLUMNS)
        FOR_EACH (r, ROWS)
            store_words((int16_t *)(void *)(out + r * stride) + k,
                        to_ints(multiply(load(tokens[r] + k), factors[r])),
                        to_ints(multiply(load(tokens[r] + k + WIDTH), factors[r])));
    if (k == depth)
        return;
    FOR_EACH (r, ROWS)
        store_words((int16_t *)(void *)(out + r * stride) + k,
                    to_ints(multiply(load_within(tokens[r], k, depth), factors[r])),
                    to_ints(multiply(load_within(tokens[r], k + WIDTH, depth), factors[r])));
}

/* Of whole tiles. Each step goes through all, so that their long waits overlap. */
HK_APART void round_to_words(const float *const *tokens, size_t count, size_t depth,
                             float *restrict steps, uint8_t *out, size_t stride)
{
    float inverses[HK_SHORT_TOKENS_TOGETHER];
    for (size_t i = 0; i < count; i += ROWS)
        measure_for_words(tokens + i, depth, steps + i);
    for (size_t i = 0; i < count; i++) {
        steps[i] = step_for_words(steps[i]);
        inverses[i] = 1 / steps[i];
    }
    for (size_t i = 0; i < count; i += ROWS)
        round_tile(tokens + i, depth, inverses + i, out + i * stride, stride);
}

#endif
