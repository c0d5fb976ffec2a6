/* A tile of tokens times a panel of 4-bit weights, block by block. */
#ifndef HK_MICRO_NIBBLES_H
#define HK_MICRO_NIBBLES_H

#include "micro/bytes.h"

enum { NIBBLE_ROWS = 3, NIBBLE_BLOCK_BYTES = (HK_BLOCK / 2 + sizeof(float) + 1) * COLUMNS };

/* A lane of 16 bits holds the products of half a block: 16 * 15 * 127. */
#ifndef NARROW_SUMS
#define add_narrow_products add_byte_products
#define widen(sums) (sums)
#endif

HK_INLINE void sum_block(const uint8_t *weights, const hk_token_block *tokens, size_t rows,
                         ints (*sums)[2])
{
    HK_UNROLL
    for (size_t k = 0; k < HK_BLOCK; k += 8, weights += LINE_BYTES) {
        HK_UNROLL
        for (size_t i = 0; i < 2; i++) {
            ints both = load_ints(weights + i * VECTOR_BYTES);
            ints low = low_nibbles(both), high = high_nibbles(both);
            HK_UNROLL
            for (size_t r = 0; r < rows; r++) {
                ints sum = k ? sums[r][i] : zero_ints();
                sum = add_narrow_products(sum, low, repeat_lane(tokens[r].codes + k));
                sum = add_narrow_products(sum, high, repeat_lane(tokens[r].codes + k + 4));
                KEEP_IN_REGISTER(sum);
                sums[r][i] = sum;
            }
        }
    }
}

HK_INLINE void add_blocks(const hk_tile *t, size_t first, size_t rows, floats *y)
{
    const hk_token_block *tokens = (const hk_token_block *)(const void *)t->tokens + first;
    const uint8_t *weights = t->panel;
    /* Only the first rows wait for memory. */
    const uint8_t *next = t->next_step ? t->next : t->panel + t->ahead;
    size_t step = first ? 0 : t->next_step ? t->next_step : NIBBLE_BLOCK_BYTES;
    for (size_t left = t->layer->groups; left > 0; left--, tokens += ROWS) {
        next = fetch_group(next, step);
        ints sums[NIBBLE_ROWS][2];
        sum_block(weights, tokens, rows, sums);
        const float *scales = (const void *)(weights + (size_t)HK_BLOCK / 2 * COLUMNS);
        const uint8_t *zero_points = (const void *)(scales + COLUMNS);
        HK_UNROLL
        for (size_t i = 0; i < 2; i++) {
            floats zeros = subtract(splat(0), load_bytes_as_floats(zero_points + i * WIDTH));
            HK_UNROLL
            for (size_t r = 0; r < rows; r++) {
                floats sum =
                    multiply_add(zeros, splat(tokens[r].sum), to_floats(widen(sums[r][i])));
                y[2 * (first + r) + i] =
                    multiply_add(multiply(sum, splat(tokens[r].step)), load(scales + i * WIDTH),
                                 y[2 * (first + r) + i]);
            }
        }
        weights += NIBBLE_BLOCK_BYTES;
    }
}

static void multiply_nibbles(const hk_tile *t)
{
    floats y[2 * ROWS];
    fetch_results(t, t->rows, t->columns);
    for (size_t r = 0; r < t->rows; r++)
        for (size_t i = 0; i < 2; i++)
            y[2 * r + i] = load(t->layer->bias + t->packed_column + i * WIDTH);
    for (size_t first = 0; first < t->rows; first += NIBBLE_ROWS) {
        HK_UNROLL
        for (size_t rows = NIBBLE_ROWS; rows > 0; rows--)
            if (hk_least(t->rows - first, NIBBLE_ROWS) == rows)
                add_blocks(t, first, rows, y);
    }
    finish_tile(t, y);
}

#endif
