#include "rewrite/ranges.h"

#include <math.h>

#include "rewrite/facts.h"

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
