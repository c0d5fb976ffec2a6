/* What static quantization knows of operators, and of the values that it must not round. */
#ifndef HN_QUANT_ALGORITHMS_ROLES_H
#define HN_QUANT_ALGORITHMS_ROLES_H

#include "quant/scope.h"

typedef enum hn_role_kind {
    HN_ROLE_NONE,
    HN_ROLE_LAYER,   /* multiplies by input 1, if that is a constant, and adds input 2 */
    HN_ROLE_COMPUTE, /* its outputs have ranges of their own */
    HN_ROLE_MOVE,    /* its outputs are elements of input 0, and stay on that grid */
    HN_ROLE_CLAMP    /* Relu and Clip, which saturation can do */
} hn_role_kind;

#define HN_ALL_INPUTS (-1)

typedef struct hn_role {
    hn_role_kind kind;
    int operands;    /* how many leading inputs are data, or HN_ALL_INPUTS */
    bool has_kernel; /* ONNX Runtime's CPU provider can run it on integers */
} hn_role;

hn_role hn_role_of_op(hn_op op);
hn_role hn_role_of(const hn_node *node);

/* By value id: why a node that reads or makes the value must stay in float, or NULL. These are
 * masks, sizes, indices and what computes them. Statistics only add to them. */
const char *const *hn_find_exact_values(const hn_quant_job *job);

#endif
