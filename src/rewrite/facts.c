#include "rewrite/facts.h"

#include <math.h>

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

bool hn_has_output_from(const hn_node *node, int first)
{
    for (int i = first; i < node->output_count; i++)
        if (node->outputs[i])
            return true;
    return false;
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

bool hn_moves_only_ones(hn_patch *p, const hn_node *transpose)
{
    const hn_value *x = hn_input(transpose, 0);
    hn_ints perm = hn_permutation(p, transpose);
    int64_t last = -1;
    for (int i = 0; i < perm.count; i++) {
        if (hn_rank(x) == perm.count && hn_dim_is(hn_dim_at(x, (int)perm.items[i]), 1))
            continue;
        if (perm.items[i] < last)
            return false;
        last = perm.items[i];
    }
    return perm.count > 0 || hn_rank(x) == 0;
}

int hn_first_reduced_axis(const hn_node *reduce)
{
    int rank = hn_rank(hn_input(reduce, 0));
    hn_ints axes;
    if (!hn_node_ints(reduce, "axes", &axes) || axes.count == 0 || axes.count > rank ||
        !hn_attr_int(reduce, "keepdims"))
        return 0;
    for (int i = 0; i < axes.count; i++) {
        int axis = hn_axis_within(axes.items[i], rank);
        if (axis < rank - axes.count)
            return 0;
        for (int k = 0; k < i; k++)
            if (hn_axis_within(axes.items[k], rank) == axis)
                return 0;
    }
    return -axes.count;
}

bool hn_lists_every_position(const hn_tensor *indices, const hn_value *data)
{
    int depth = indices->rank - 1;
    if (depth < 1 || indices->dims[depth] != depth || depth > hn_rank(data))
        return false;
    for (int axis = 0; axis < depth; axis++)
        if (!hn_dim_is(hn_dim_at(data, axis), indices->dims[axis]))
            return false;
    for (size_t row = 0; row < indices->count / (size_t)depth; row++) {
        size_t rest = row;
        for (int axis = depth; axis-- > 0; rest /= (size_t)indices->dims[axis])
            if (hn_tensor_int(indices, row * (size_t)depth + (size_t)axis) !=
                (int64_t)(rest % (size_t)indices->dims[axis]))
                return false;
    }
    return true;
}

/* The binary digits that a plain type keeps of a whole number. */
static int digits(hn_dtype dtype)
{
    if (hn_dtype_is_real(dtype))
        return 1 - ilogb(hn_dtype_epsilon(dtype));
    return dtype == HN_BOOL ? 1 : hn_dtype_bits(dtype) - hn_dtype_is_signed(dtype);
}

bool hn_dtype_holds(hn_dtype wide, hn_dtype narrow)
{
    if (digits(wide) < digits(narrow))
        return false;
    if (hn_dtype_is_real(narrow))
        return hn_dtype_is_real(wide) && hn_dtype_largest(wide) >= hn_dtype_largest(narrow);
    return hn_dtype_is_real(wide) || hn_dtype_is_signed(wide) || !hn_dtype_is_signed(narrow);
}

const int64_t *hn_fixed_dims(hn_patch *p, hn_shape shape)
{
    int64_t *dims = HN_ARRAY(hn_scratch(p), int64_t, shape.rank + 1);
    for (int i = 0; i < shape.rank; i++) {
        if (!hn_dim_is_const(shape.dims[i]))
            return NULL;
        dims[i] = shape.dims[i].constant;
    }
    return shape.ranked ? dims : NULL;
}

bool hn_all_are(hn_ints list, int64_t value)
{
    for (int i = 0; i < list.count; i++)
        if (list.items[i] != value)
            return false;
    return true;
}

/* Ranges */

static bool is_nonnegative(const hn_value *value, int depth)
{
    double number;
    if (hn_uniform_number(value, &number))
        return number >= 0;
    const hn_node *node = depth > 0 ? value->producer : NULL;
    hn_clamp clamp;
    if (hn_clamp_of(node, &clamp))
        return clamp.low >= 0;
    switch (node ? node->op : HN_OP_UNKNOWN) {
    case HN_OP_Abs:
    case HN_OP_Exp:
    case HN_OP_ReduceL1:
    case HN_OP_ReduceL2:
    case HN_OP_ReduceSumSquare:
        return true;
    case HN_OP_Pow:
        return hn_uniform_number(hn_input(node, 1), &number) && number == 2;
    case HN_OP_ReduceMean:
    case HN_OP_ReduceSum:
        return is_nonnegative(hn_input(node, 0), depth - 1);
    case HN_OP_Add:
    case HN_OP_Mul:
        return (node->op == HN_OP_Mul && hn_input(node, 0) == hn_input(node, 1)) ||
               (is_nonnegative(hn_input(node, 0), depth - 1) &&
                is_nonnegative(hn_input(node, 1), depth - 1));
    default:
        return false;
    }
}

bool hn_is_nonnegative(const hn_value *value)
{
    const int deepest = 4;
    return hn_dtype_is_real(value->type->dtype) && is_nonnegative(value, deepest);
}

hn_magnitudes hn_magnitudes_of(const hn_tensor *tensor)
{
    hn_magnitudes range = {INFINITY, 0};
    for (size_t i = 0; i < tensor->count; i++) {
        double magnitude = fabs(hn_tensor_double(tensor, i));
        range = (hn_magnitudes){fmin(range.least, magnitude), fmax(range.most, magnitude)};
    }
    return range;
}

/* Leaves `bound` alone for an omitted value. */
static bool read_bound(const hn_value *value, double *bound)
{
    const hn_tensor *tensor = hn_constant(value);
    if (!tensor || tensor->count != 1 || !hn_dtype_is_plain(tensor->dtype))
        return !value;
    *bound = hn_tensor_double(tensor, 0);
    return hn_dtype_is_real(tensor->dtype) || fabs(*bound) < 0x1p53;
}

static bool read_clip(const hn_node *node, hn_clamp *clamp)
{
    hn_dtype dtype = node->outputs[0]->type->dtype;
    if (hn_dtype_is_real(dtype)) {
        clamp->high = hn_dtype_largest(dtype);
        clamp->low = -clamp->high;
    }
    if (hn_attr_find(node, "min"))
        clamp->low = hn_attr_float(node, "min");
    if (hn_attr_find(node, "max"))
        clamp->high = hn_attr_float(node, "max");
    return read_bound(hn_input(node, 1), &clamp->low) &&
           read_bound(hn_input(node, 2), &clamp->high);
}

static bool read_extremum(const hn_node *node, hn_clamp *clamp)
{
    if (node->input_count != 2)
        return false;
    clamp->input_index = hn_constant(hn_input(node, 0)) ? 1 : 0;
    clamp->input = hn_input(node, clamp->input_index);
    const hn_value *bound = hn_input(node, 1 - clamp->input_index);
    return bound && read_bound(bound, node->op == HN_OP_Max ? &clamp->low : &clamp->high) &&
           (hn_rank(bound) == 0 || hn_rank(bound) <= hn_rank(clamp->input));
}

bool hn_clamp_of(const hn_node *node, hn_clamp *clamp)
{
    if (!node)
        return false;
    *clamp = (hn_clamp){hn_input(node, 0), 0, node->op == HN_OP_Relu ? 0 : -INFINITY, INFINITY};
    bool known = node->op == HN_OP_Relu || (node->op == HN_OP_Clip && read_clip(node, clamp)) ||
                 ((node->op == HN_OP_Min || node->op == HN_OP_Max) && read_extremum(node, clamp));
    return known && clamp->low <= clamp->high; /* which a NaN fails too */
}
