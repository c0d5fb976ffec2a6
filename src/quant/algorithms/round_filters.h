/* The weights and biases of layers as integers. */
#ifndef HN_QUANT_ALGORITHMS_ROUND_FILTERS_H
#define HN_QUANT_ALGORITHMS_ROUND_FILTERS_H

#include "quant/layer.h"

/* Scales and zero points are scalars, or have an element for each filter. */
typedef struct hn_codes {
    const hn_tensor *values, *scales, *zero_points;
} hn_codes;

/* For layers that read the same finite weights in the same way, and have their input grids. A
 * scale is widened if some layer's bias or sums would not fit in 32 bits. The layers' biases take
 * up their input shifts and, if the recipe says so, the mean error of the rounding.
 *
 * With `reduce_range`, int8 weights that x86 without VNNI adds in 16 bits sum to at most 128. */
hn_codes hn_encode_weights(hn_arena *arena, hn_qdq_layer *const *layers, size_t count,
                           const hn_quant_recipe *recipe);

/* As int32, in steps of the input's scale times the weights', which integer kernels assume. */
hn_codes hn_encode_bias(hn_arena *arena, const hn_qdq_layer *layer, const hn_tensor *weight_scales);

#endif
