/* Rounding that makes up for its own error (GPTQ, in the form that QuIP calls LDLQ).
 *
 * Where inputs vary together, the error of one weight can be cancelled by changing a later one.
 * With the inputs' second moments H = V D V', where V is upper triangular with ones on its
 * diagonal, the weight of input k is moved by the sum of V[j][k] * error[j] over the inputs j
 * before it. What is left of the error of rounding it then counts D[k] times. */
#ifndef HN_QUANT_ALGORITHMS_GPTQ_H
#define HN_QUANT_ALGORITHMS_GPTQ_H

#include "quant/layer.h"

/* For one span of a weight's inputs, which is padded to whole tiles. */
typedef struct hn_gptq_span {
    size_t stride;
    float *carries;    /* V[j][k] at k * stride + j */
    float *importance; /* D, at most 1 */
} hn_gptq_span;

/* One for each span of the moments in the weight's profile, for the inputs as its products read
 * them. NULL if it has no moments, or they are not finite. */
const hn_gptq_span *hn_gptq_spans(hn_arena *arena, const hn_weight *weight);

#endif
