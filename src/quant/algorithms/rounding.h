/* Choosing the integers and scales of weights, and their nearest float16, with vector instructions
 * and threads. A weight is multiplied by its gains first. Codes live in the model's arena. */
#ifndef HN_QUANT_ALGORITHMS_ROUNDING_H
#define HN_QUANT_ALGORITHMS_ROUNDING_H

#include "quant/layer.h"

/* For the shared weight of statically quantized layers that have their input grids. Scales are
 * scalars, or one for each filter, and wide enough that biases and sums fit in 32 bits. The biases
 * take up the input shifts and, if the recipe says so, the mean error of the rounding. */
void hn_round_static(hn_weight *weight, const hn_quant_recipe *recipe);

/* Up to this many inputs no sum of 8-bit products passes 32 bits. */
#define HN_SAFE_INPUTS (INT32_MAX / UINT8_MAX / INT8_MAX)

/* A float32 matrix in 8 bits, symmetric about one zero point, with a scale for each filter.
 * Returns why that cannot be done, or NULL. */
const char *hn_round_dynamic(hn_weight *weight, const hn_quant_recipe *recipe);

/* The same by the weight's own settings: by filter or in blocks, with GPTQ if its profile has
 * moments, and with its `bias_change`, which lives in `arena`. A matrix in blocks may be float16.
 * Blocks are as MatMulNBits takes them: values uint8 [filters, blocks, bytes], scales [filters,
 * blocks], and for 4 bits zero points uint8 [filters, (blocks + 1) / 2]. A byte holds its first
 * code in the low bits. */
const char *hn_round_matrix(hn_arena *arena, hn_weight *weight, const hn_quant_recipe *recipe);

/* Of a float32 tensor: the largest finite magnitude, or 0. */
float hn_largest_finite(const hn_tensor *tensor);

/* A float32 tensor, rounded to nearest with ties to even. */
const hn_tensor *hn_tensor_to_float16(hn_arena *arena, const hn_tensor *tensor);

#endif
