#include "passes/rules.h"

bool hn_uniform_number(const hn_value *value, double *number)
{
    const hn_tensor *tensor = hn_constant(value);
    if (!tensor || !hn_tensor_is_uniform(tensor))
        return false;
    *number = hn_tensor_double(tensor, 0);
    return true;
}

bool hn_is_fusible_float(const hn_value *value)
{
    return value->type->dtype == HN_FLOAT || value->type->dtype == HN_FLOAT16;
}

bool hn_is_dequantized(const hn_value *value)
{
    const hn_node *node = value->producer;
    while (node && (node->op == HN_OP_Transpose || hn_op_has(node->op, HN_TRAIT_RESHAPE)))
        node = hn_input(node, 0)->producer;
    return node && hn_streq(node->op_type, "DequantizeLinear"); /* of either domain */
}

bool hn_rewrite_weight(hn_patch *p, const hn_value *weight)
{
    return weight->use_count <= 1 || hn_grow(p, (int64_t)hn_constant(weight)->size);
}

bool hn_awaits_outer_concat(const hn_node *node)
{
    const int64_t cheap_to_copy = 1024;
    const hn_node *outer = node->op == HN_OP_Concat ? hn_sole_reader(node->outputs[0]) : NULL;
    return outer && outer->op == HN_OP_Concat && outer->graph == node->graph &&
           hn_attr_int(outer, "axis") == hn_attr_int(node, "axis") &&
           hn_shape_count(node->outputs[0]->type->shape) > cheap_to_copy;
}

bool hn_is_random(const hn_node *node)
{
    if (node->op != HN_OP_Dropout)
        return hn_op_has(node->op, HN_TRAIT_RANDOM);
    if (node->schema->since < 7)
        return hn_attr_int(node, "is_test") == 0;
    double training = 0;
    return hn_input(node, 2) && (!hn_uniform_number(hn_input(node, 2), &training) || training != 0);
}

hn_ints hn_permutation(hn_patch *p, const hn_node *transpose)
{
    int rank = hn_rank(hn_input(transpose, 0));
    if (hn_attr_find(transpose, "perm") || rank < 0)
        return hn_attr_ints(transpose, "perm");
    int64_t *reversed = HN_ARRAY(hn_scratch(p), int64_t, rank);
    for (int i = 0; i < rank; i++)
        reversed[i] = rank - 1 - i;
    return (hn_ints){reversed, rank};
}

static bool others_are_positive(hn_shape shape, int axis)
{
    for (int i = 0; i < shape.rank; i++)
        if (i != axis && hn_dim_lowest(shape.dims[i]) < 1)
            return false;
    return true;
}

hn_value *hn_reshape_to(hn_patch *p, hn_value *value, hn_shape shape, int inferred)
{
    if (!value || !shape.ranked)
        return NULL;
    if (hn_shape_same(value->type->shape, shape))
        return value;
    int64_t *target = HN_ARRAY(hn_scratch(p), int64_t, shape.rank);
    bool has_inferred = false;
    for (int i = 0; i < shape.rank; i++) {
        hn_dim dim = shape.dims[i];
        if (hn_dim_is_const(dim) && dim.constant > 0) {
            target[i] = dim.constant;
        } else if (i < hn_rank(value) && hn_dim_same(hn_dim_at(value, i), dim)) {
            target[i] = 0;
        } else if (!has_inferred && (i == inferred || others_are_positive(shape, i))) {
            target[i] = -1;
            has_inferred = true;
        } else {
            return NULL;
        }
    }
    hn_node *node = hn_begin_node(p, HN_OP_Reshape, 1);
    hn_node_set_input(node, 0, value);
    hn_set_ints(p, node, "shape", target, shape.rank);
    return hn_finish_node(p, node);
}

int hn_inferred_axis(const hn_node *reshape)
{
    const hn_value *target = reshape->op == HN_OP_Reshape ? hn_input(reshape, 1) : NULL;
    int64_t count = target && target->elements ? hn_shape_count(target->type->shape) : 0;
    for (int i = 0; i < count; i++)
        if (hn_dim_is(target->elements[i], -1))
            return i;
    return -1;
}
