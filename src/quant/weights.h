/* Float weights as integers. */
#ifndef HN_QUANT_WEIGHTS_H
#define HN_QUANT_WEIGHTS_H

#include "tensor/tensor.h"

typedef struct hn_int8_matrix {
    const hn_tensor *values; /* int8 [K, N], symmetric about 0 */
    const hn_tensor *scales; /* float [N], each above 0 */
    const char *problem;     /* in place of both, if the weights cannot be quantized */
} hn_int8_matrix;

/* Quantizes each column of a float matrix that is [K, N], or [N, K] if `transposed`.
 *
 * x86 without VNNI adds the products of rows 2k and 2k+1 in 16 bits, with saturation. With
 * `reduce_range` the scales keep such neighbours' sum within 128, so 255 times it still fits.
 * That costs normal weights less than half a bit, where halving the range costs a whole one. */
hn_int8_matrix hn_quantize_columns(hn_arena *arena, const hn_tensor *weights, bool transposed,
                                   bool reduce_range);

/* Whether this machine needs `reduce_range`. */
bool hn_machine_saturates(void);

#endif
