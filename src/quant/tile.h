/* The innermost piece of a matrix product, small enough that its sums stay in registers. */
#ifndef HN_QUANT_TILE_H
#define HN_QUANT_TILE_H

#include <string.h>

#include "tensor/vector.h"

enum { HN_TILE_ROWS = 4, HN_TILE_COLUMNS = 16 };

/* Element (i, j) lies at data[i * row + j * column]. */
typedef struct hn_strided {
    const float *data;
    size_t row, column;
} hn_strided;

/* Left to itself, GCC vectorizes the loop below along the depth, which is 20 times slower. */
#ifdef __GNUC__
typedef float hn_lanes __attribute__((vector_size(32)));
#else
typedef float hn_lanes;
#endif

/* out = a @ b, where a has `depth` columns. The rows of b lie `stride` apart. */
HN_KERNEL void hn_multiply_tile(hn_strided a, const float *b, size_t stride, size_t depth,
                                float out[HN_TILE_ROWS][HN_TILE_COLUMNS])
{
    enum { LANES = sizeof(hn_lanes) / sizeof(float), PARTS = HN_TILE_COLUMNS / LANES };
    hn_lanes sums[HN_TILE_ROWS][PARTS] = {0};
    for (size_t k = 0; k < depth; k++) {
        for (size_t j = 0; j < PARTS; j++) {
            hn_lanes part;
            memcpy(&part, b + k * stride + j * LANES, sizeof part);
            for (size_t i = 0; i < HN_TILE_ROWS; i++)
                sums[i][j] += a.data[i * a.row + k * a.column] * part;
        }
    }
    for (size_t i = 0; i < HN_TILE_ROWS; i++)
        for (size_t j = 0; j < PARTS; j++)
            memcpy(&out[i][j * LANES], &sums[i][j], sizeof(hn_lanes));
}

#endif
