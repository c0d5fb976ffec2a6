/* What static quantization knows of providers and of operators. */
#ifndef HN_QUANT_ALGORITHMS_ROLES_H
#define HN_QUANT_ALGORITHMS_ROLES_H

#include "ir/model.h"
#include "quant/recipe.h"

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

static inline int hn_operand_count(const hn_node *node, hn_role role)
{
    return role.operands == HN_ALL_INPUTS ? node->input_count : role.operands;
}

#endif
