/* Facts about operators that their schemas do not state. */
#ifndef HN_OPS_TRAITS_H
#define HN_OPS_TRAITS_H

#include <stdbool.h>

#include "ops/op.h"

typedef enum hn_trait {
    /* Each output element depends on the same element of input 0 alone; any other input is a
     * scalar parameter. */
    HN_TRAIT_UNARY = 1 << 0,
    /* Elementwise over all inputs, which broadcast against each other (from opset 7 on). */
    HN_TRAIT_BROADCAST = 1 << 1,
    HN_TRAIT_COMMUTATIVE = 1 << 2,
    /* Two runs may differ. For Dropout that also depends on its training_mode input. */
    HN_TRAIT_RANDOM = 1 << 3,
    /* The elements of input 0 in the same order, under another shape. */
    HN_TRAIT_RESHAPE = 1 << 4,
    /* Takes `axes` and `keepdims`. */
    HN_TRAIT_REDUCE = 1 << 5,
    /* Reads nothing of its input but the shape. */
    HN_TRAIT_SHAPE_ONLY = 1 << 6
} hn_trait;

/* Whether the operator has any of the traits. */
bool hn_op_has(hn_op op, unsigned traits);

/* Whether the operator is one of those that follow it. */
#define HN_OP_AMONG(op, ...) hn_op_among((op), (const hn_op[]){__VA_ARGS__, HN_OP_UNKNOWN})

bool hn_op_among(hn_op op, const hn_op *list); /* which ends at HN_OP_UNKNOWN */

#endif
