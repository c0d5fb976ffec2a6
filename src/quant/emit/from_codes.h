/* Between the floats and the integers of a weight that the file holds in only one of those forms.
 */
#ifndef HN_QUANT_EMIT_FROM_CODES_H
#define HN_QUANT_EMIT_FROM_CODES_H

#include "quant/emit/nodes.h"

/* The codes and the scaling are constants of the value's graph. */
typedef struct hn_rounded_constant {
    hn_value *value, *codes;
    hn_scaling scaling;
    const hn_weight *weight; /* whose gains the codes hold, or NULL */
    bool transposed;         /* the codes, against the value */
} hn_rounded_constant;

/* Makes the value's remaining readers, if it has any, read what the codes stand for. */
void hn_compute_from_codes(hn_rounded_constant constant);

/* Applies `op`, a Mul or a Div, with each kind of gains that the weight has. `floats` lie as its
 * codes do. A weight with gains must be a matrix. */
hn_value *hn_insert_gains(hn_place place, hn_op op, const hn_weight *weight, hn_value *floats);

#endif
