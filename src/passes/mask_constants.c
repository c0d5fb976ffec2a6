/* Clamps the huge numbers that stand for "never", which ruin float16 and calibration. The rule
 * starts from the nodes that read them, so it also meets the constants that folding makes. */
#include <math.h>

#include "passes/rules.h"
#include "tensor/arith.h"

static const double limit = 1000;

static double clamped(double number)
{
    return fabs(number) > limit ? copysign(limit, number) : number;
}

static double made_finite(double number)
{
    return isinf(number) ? clamped(number) : number;
}

static bool is_complement(const hn_value *value)
{
    const hn_node *sub = hn_made_by(value, HN_OP_Sub);
    double one;
    return sub && hn_uniform_number(hn_input(sub, 0), &one) && one == 1;
}

/* Whether the node writes that input into the places that something else selects. */
static bool is_fill(const hn_node *node, int index)
{
    if (node->op == HN_OP_Mul)
        return is_complement(hn_input(node, 1 - index));
    return HN_OP_AMONG(node->op, HN_OP_ConstantOfShape, HN_OP_Expand, HN_OP_Pad, HN_OP_Trilu,
                       HN_OP_Where);
}

/* A mask holds only zeros and huge numbers. Outside of a fill a positive one must be vast, or it
 * could be a scale such as 32768. Returns NULL if nothing is to change. */
static const hn_tensor *tamed(hn_patch *p, const hn_tensor *tensor, bool fill)
{
    if (!tensor || !hn_dtype_is_real(tensor->dtype))
        return NULL;
    double vast = fill ? limit : fmin(1e8, hn_dtype_largest(tensor->dtype) / 2);
    bool is_mask = true, has_huge = false;
    for (size_t i = 0; i < tensor->count && is_mask; i++) {
        double number = hn_tensor_double(tensor, i);
        is_mask = number == 0 || number < -limit || number > vast;
        has_huge |= number != 0;
    }
    if (is_mask)
        return has_huge ? hn_tensor_map(p->model->arena, clamped, tensor, tensor->dtype) : NULL;
    if (hn_tensor_is_finite(tensor))
        return NULL;
    const hn_tensor *finite = hn_tensor_map(p->model->arena, made_finite, tensor, tensor->dtype);
    return hn_tensor_is_finite(finite) ? finite : NULL;
}

static hn_value *clamp_constants(hn_patch *p)
{
    const hn_node *node = p->root;
    hn_node *copy = NULL;
    for (int i = 0; i < node->input_count; i++) {
        bool fills = node->op == HN_OP_ConstantOfShape;
        const hn_tensor *old =
            fills ? hn_attr_tensor(node, "value") : hn_constant(hn_input(node, i));
        const hn_tensor *tensor = tamed(p, old, is_fill(node, i));
        if (!tensor)
            continue;
        copy = copy ? copy : hn_begin_copy(p, node);
        if (fills)
            hn_attr_set_tensor(copy, "value", tensor);
        else
            hn_node_set_input(copy, i, hn_new_constant(p, tensor));
    }
    hn_value *result = copy ? hn_finish_node(p, copy) : NULL;
    for (int i = 1; result && i < node->output_count; i++)
        if (node->outputs[i])
            hn_replace(p, node->outputs[i], copy->outputs[i]);
    return result;
}

const hn_rule hn_mask_constant_rules[] = {
    {.name = "clamp-mask",
     .capability = HN_CAP_CLAMP_CONSTANT_VALUES,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "Any(...)",
     .build = clamp_constants},
    {0},
};
