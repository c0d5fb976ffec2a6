/* Float weights as integers and as float16, computed with vector instructions and threads. */
#ifndef HN_QUANT_ALGORITHMS_ROUNDING_H
#define HN_QUANT_ALGORITHMS_ROUNDING_H

#include "tensor/tensor.h"

/* The weights from `depth` inputs to `width` outputs: [depth, width], or else transposed. */
typedef struct hn_matrix {
    const hn_tensor *tensor;
    bool transposed;
    size_t depth, width;
} hn_matrix;

hn_matrix hn_matrix_of(const hn_tensor *tensor, bool transposed);

/* For each input of a float32 matrix, the sum of its weights' squares. */
float *hn_input_energies(hn_arena *arena, hn_matrix matrix);

#define HN_NOT_FINITE "its weights hold an infinity or NaN"

typedef struct hn_int8_matrix {
    const hn_tensor *values; /* int8, laid out as the floats were, symmetric about 0 */
    const hn_tensor *scales; /* float [width], each above 0 */
    const char *problem;     /* in place of both, if the weights cannot be quantized */
} hn_int8_matrix;

/* Up to this depth no sum of 8-bit products passes 32 bits. */
#define HN_SAFE_DEPTH (INT32_MAX / UINT8_MAX / INT8_MAX)

/* Quantizes a float32 matrix with a scale for each output. `gains`, unless NULL, first multiplies
 * each input's weights.
 *
 * x86 without VNNI adds the products of inputs 2k and 2k+1 in 16 bits, with saturation. With
 * `reduce_range` the scales keep such neighbours' sum within 128, so 255 times it still fits.
 * That costs normal weights less than half a bit, where halving the range costs a whole one. */
hn_int8_matrix hn_matrix_to_int8(hn_arena *arena, hn_matrix matrix, const float *gains,
                                 bool reduce_range);

typedef struct hn_int4_request {
    size_t block_size, blocks; /* for each output; what lies past the depth counts as 0 */
    const float *importance;   /* of each input's errors, from 0 to 1; NULL if all count alike */
    const float *gains;        /* that first multiply each input's weights, or NULL */
} hn_int4_request;

/* As MatMulNBits takes it: two values to a byte, the first in the low bits. */
typedef struct hn_int4_matrix {
    const hn_tensor *values;      /* uint8 [width, blocks, block_size / 2] */
    const hn_tensor *scales;      /* [width, blocks], of the matrix's type */
    const hn_tensor *zero_points; /* uint8 [width, (blocks + 1) / 2] */
    const char *problem;          /* in place of them all */
} hn_int4_matrix;

/* Searches each block of a float32 or float16 matrix for the scale and zero point with the least
 * squared error. */
hn_int4_matrix hn_matrix_to_int4(hn_arena *arena, hn_matrix matrix, hn_int4_request request);

/* Of a float32 tensor: the largest finite magnitude, or 0. */
float hn_largest_finite(const hn_tensor *tensor);

/* A float32 tensor, rounded to nearest with ties to even. */
const hn_tensor *hn_tensor_to_float16(hn_arena *arena, const hn_tensor *tensor);

#endif
