/* Grids of integers, and the QuantizeLinear and DequantizeLinear nodes that hold one. */
#ifndef HN_QUANT_GRID_H
#define HN_QUANT_GRID_H

#include "measure/lookup.h"

/* Finite, with low <= 0 <= high. Both are 0 for a value that held nothing else. */
typedef struct hn_range {
    float low, high;
} hn_range;

/* Code q stands for (q - zero_point) * scale. */
typedef struct hn_grid {
    hn_dtype dtype;
    float scale; /* above 0 */
    int32_t zero_point;
} hn_grid;

/* Of an integer type of 8 or 16 bits. */
int32_t hn_lowest_code(hn_dtype dtype);
int32_t hn_highest_code(hn_dtype dtype);

/* The finest grid that spans the range and holds 0 exactly. */
hn_grid hn_grid_over(hn_range range, hn_dtype dtype, bool symmetric);

/* Of a grid of 8 bits: one of 16 that holds each of its numbers exactly. */
hn_grid hn_grid_widened(hn_grid grid);

/* The type of 16 bits with the same signedness. */
hn_dtype hn_wide_type(hn_dtype dtype);

/* The grid of a QuantizeLinear or DequantizeLinear, if it has a single, constant one. */
bool hn_grid_of_node(const hn_node *node, hn_grid *grid);

/* Of a float32 tensor, widened to hold 0. Both ends are NaN if an element is. */
hn_range hn_tensor_range(const hn_tensor *tensor);

/* The codes of a float32 tensor. */
hn_tensor *hn_grid_encode(hn_arena *arena, hn_grid grid, const hn_tensor *tensor);

#endif
