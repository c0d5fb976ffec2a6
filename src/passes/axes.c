#include "passes/axes.h"

hn_value *hn_new_with_list(hn_patch *p, hn_op op, hn_value *operand, const char *name,
                           const int64_t *list, int count)
{
    hn_node *node = hn_begin_node(p, op, 1);
    hn_node_set_input(node, 0, operand);
    hn_set_ints(p, node, name, list, count);
    return hn_finish_node(p, node);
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
    return hn_new_with_list(p, HN_OP_Reshape, value, "shape", target, shape.rank);
}

/* The axis that a Reshape leaves to -1, or -1. */
static int inferred_axis(const hn_node *reshape)
{
    const hn_value *target = reshape->op == HN_OP_Reshape ? hn_input(reshape, 1) : NULL;
    int64_t count = target && target->elements ? hn_shape_count(target->type->shape) : 0;
    for (int i = 0; i < count; i++)
        if (hn_dim_is(target->elements[i], -1))
            return i;
    return -1;
}

/* The axes of size 1 that `longer` has beyond `shorter`. NULL if they differ in more. */
static const int64_t *extra_ones(hn_patch *p, hn_shape shorter, hn_shape longer)
{
    int64_t *axes = HN_ARRAY(hn_scratch(p), int64_t, longer.rank);
    int matched = 0;
    for (int i = 0; i < longer.rank; i++) {
        if (matched < shorter.rank && hn_dim_same(longer.dims[i], shorter.dims[matched]))
            matched++;
        else if (hn_dim_is(longer.dims[i], 1))
            axes[i - matched] = i;
        else
            return NULL;
    }
    return matched == shorter.rank ? axes : NULL;
}

static hn_value *change_ones(hn_patch *p, hn_value *value, hn_shape to)
{
    hn_shape from = hn_shape_of(value);
    if (!from.ranked || from.rank == to.rank)
        return NULL;
    bool adds = to.rank > from.rank;
    const int64_t *axes = adds ? extra_ones(p, from, to) : extra_ones(p, to, from);
    return axes ? hn_new_with_list(p, adds ? HN_OP_Unsqueeze : HN_OP_Squeeze, value, "axes", axes,
                                   adds ? to.rank - from.rank : from.rank - to.rank)
                : NULL;
}

static hn_value *flatten_to(hn_patch *p, hn_value *value, hn_shape to)
{
    hn_shape from = hn_shape_of(value);
    if (to.rank != 2 || !hn_dtype_is_real(value->type->dtype))
        return NULL;
    for (int axis = 1; axis < from.rank; axis++) {
        if (hn_dim_same(hn_dim_product(p->dims, from.dims, axis), to.dims[0]) &&
            hn_dim_same(hn_dim_product(p->dims, from.dims + axis, from.rank - axis), to.dims[1])) {
            hn_let(p, "unflattened", value);
            hn_let_number(p, "flattened_at", axis);
            return hn_emit(p, "Flatten<axis = flattened_at>(unflattened)");
        }
    }
    return NULL;
}

/* The axis of the value that it, or the Reshape before it, leaves to -1. */
static int axis_left_open(const hn_value *value)
{
    const hn_node *node = value->producer;
    if (node->op == HN_OP_Reshape)
        return inferred_axis(node);
    const hn_value *before = hn_input(node, 0);
    int axis = hn_made_by(before, HN_OP_Reshape) ? inferred_axis(before->producer) : -1;
    if (axis < 0 || axis >= hn_rank(before) || hn_dim_is_const(hn_dim_at(before, axis)))
        return -1;
    for (int i = 0; i < hn_rank(value); i++)
        if (hn_dim_same(hn_dim_at(value, i), hn_dim_at(before, axis)))
            return i;
    return -1;
}

hn_value *hn_shaped_like(hn_patch *p, hn_value *value, const hn_value *like)
{
    hn_shape shape = hn_shape_of(like);
    if (!value || !shape.ranked)
        return NULL;
    hn_value *shaped = change_ones(p, value, shape);
    if (!shaped)
        shaped = hn_reshape_to(p, value, shape, axis_left_open(like));
    return shaped ? shaped : flatten_to(p, value, shape);
}

/* Whether each entry of a Reshape's target that may be 0 would copy the same size from `value`. */
static bool copies_alike(const hn_node *reshape, const hn_value *value)
{
    const hn_value *before = hn_input(reshape, 0), *target = hn_input(reshape, 1);
    if (hn_attr_int(reshape, "allowzero"))
        return true;
    if (!target || !target->elements)
        return false;
    for (int i = 0; i < hn_shape_count(hn_shape_of(target)); i++) {
        hn_dim entry = target->elements[i];
        bool same = i < hn_rank(before) && i < hn_rank(value) &&
                    hn_dim_same(hn_dim_at(before, i), hn_dim_at(value, i));
        if (!same && hn_dim_lowest(entry) <= 0 && hn_dim_highest(entry) >= 0)
            return false;
    }
    return true;
}

/* Whether a Reshape's target is the shape of its result, with nothing to copy or to infer. */
static bool states_its_result(const hn_node *reshape)
{
    const hn_value *target = hn_input(reshape, 1), *result = reshape->outputs[0];
    return target && target->elements && hn_shape_count(hn_shape_of(target)) == hn_rank(result) &&
           hn_shape_same(hn_shape_of(result), (hn_shape){true, hn_rank(result), target->elements});
}

hn_value *hn_shaped_as_result(hn_patch *p, hn_value *value)
{
    hn_value *shaped = hn_shaped_like(p, value, p->result);
    if (shaped || !value || p->root->op != HN_OP_Reshape)
        return shaped;
    bool alike = copies_alike(p->root, value);
    if (!alike && !(hn_schema_attr(p->root->schema, "allowzero") && states_its_result(p->root)))
        return NULL;
    hn_node *reshape = hn_begin_copy(p, p->root);
    hn_node_set_input(reshape, 0, value);
    if (!alike)
        hn_attr_set_int(reshape, "allowzero", 1);
    return hn_finish_node(p, reshape);
}

hn_value *hn_merge_into_reshape(hn_patch *p)
{
    return hn_shaped_as_result(p, hn_bound(p, "x"));
}

hn_value *hn_reshape_to_result(hn_patch *p)
{
    return hn_reshape_to(p, hn_bound(p, "x"), hn_shape_of(p->result), inferred_axis(p->root));
}

bool hn_broadcasts(const hn_node *node)
{
    return hn_op_has(node->op, HN_TRAIT_BROADCAST) &&
           node->schema->since >= (node->schema->inputs[0].presence == HN_VARIADIC ? 8 : 7);
}

bool hn_is_identity(hn_ints perm)
{
    for (int i = 0; i < perm.count; i++)
        if (perm.items[i] != i)
            return false;
    return true;
}

hn_ints hn_compose(hn_patch *p, hn_ints first, hn_ints second)
{
    int64_t *items = HN_ARRAY(hn_scratch(p), int64_t, second.count);
    for (int i = 0; i < second.count; i++)
        items[i] = first.items[second.items[i]];
    return (hn_ints){items, second.count};
}

hn_value *hn_new_transpose(hn_patch *p, hn_value *value, hn_ints perm)
{
    if (!value || hn_is_identity(perm))
        return value;
    return hn_new_with_list(p, HN_OP_Transpose, value, "perm", perm.items, perm.count);
}

int hn_permuted_axes(hn_patch *p, const hn_node *node, hn_ints perm, int64_t **axes)
{
    hn_ints given;
    if (!hn_node_ints(node, "axes", &given))
        return 0;
    *axes = HN_ARRAY(hn_scratch(p), int64_t, given.count);
    for (int i = 0; i < given.count; i++) {
        int axis = hn_axis_within(given.items[i], perm.count);
        if (axis < 0)
            return 0;
        (*axes)[i] = perm.items[axis];
    }
    return given.count;
}

/* Where a bound of a forward Slice falls. False if its sign is not known. */
static bool clamp_bound(hn_dims *pool, hn_dim bound, hn_dim size, hn_dim *place)
{
    if (hn_dim_lowest(bound) >= HN_LARGEST_SIZE && !hn_dim_is_const(size))
        *place = size;
    else if (hn_dim_lowest(bound) >= 0)
        *place = hn_dim_min(pool, bound, size);
    else if (hn_dim_highest(bound) < 0)
        *place = hn_dim_max(pool, hn_dim_add(pool, bound, size), hn_dim_const(0));
    else
        return false;
    return true;
}

static bool slice_bound(const hn_node *slice, int input, int index, hn_dim *bound)
{
    const hn_value *list = hn_input(slice, input);
    hn_ints fixed = hn_attr_ints(slice, input == 1 ? "starts" : "ends");
    if (index < fixed.count)
        *bound = hn_dim_const(fixed.items[index]);
    else if (list && list->elements && index < hn_shape_count(hn_shape_of(list)))
        *bound = list->elements[index];
    else
        return false;
    return true;
}

static bool range_of_slice(hn_patch *p, const hn_node *slice, hn_cut *range)
{
    const hn_value *x = range->source, *result = slice->outputs[0];
    hn_ints axes, steps;
    if (!hn_node_ints(slice, "axes", &axes) || !hn_node_ints(slice, "steps", &steps) ||
        !hn_all_are(steps, 1) || hn_rank(result) != hn_rank(x))
        return false;
    for (int i = 0; i < hn_rank(x); i++) {
        if (hn_dim_same(hn_dim_at(x, i), hn_dim_at(result, i)))
            continue;
        if (range->axis >= 0)
            return false;
        range->axis = i;
    }
    int index = axes.count ? 0 : range->axis;
    while (index >= 0 && index < axes.count &&
           hn_axis_within(axes.items[index], hn_rank(x)) != range->axis)
        index++;
    hn_dim start, end;
    if (range->axis < 0 || !slice_bound(slice, 1, index, &start) ||
        !slice_bound(slice, 2, index, &end))
        return false;
    hn_dim size = hn_dim_at(x, range->axis);
    return clamp_bound(p->dims, start, size, &range->start) &&
           clamp_bound(p->dims, end, size, &range->end) &&
           (hn_dim_is(range->start, 0) || hn_dim_same(range->end, size) ||
            hn_dim_at_most(p->dims, range->start, range->end) == HN_YES);
}

static bool range_of_gather(hn_patch *p, const hn_node *gather, hn_cut *range)
{
    const hn_tensor *indices = hn_constant(hn_input(gather, 1));
    range->axis = hn_axis_of(gather);
    if (range->axis < 0 || !indices || indices->rank > 1 || indices->count == 0)
        return false;
    int64_t first = hn_tensor_int(indices, 0), count = (int64_t)indices->count;
    if (first < -HN_LARGEST_SIZE || first > HN_LARGEST_SIZE || (first < 0 && first + count > 0))
        return false;
    for (int64_t i = 1; i < count; i++)
        if (hn_tensor_int(indices, (size_t)i) != first + i)
            return false;
    hn_dim size = hn_dim_at(range->source, range->axis);
    range->start = first < 0 ? hn_dim_plus(p->dims, size, first) : hn_dim_const(first);
    range->end = hn_dim_plus(p->dims, range->start, count);
    range->drops_axis = indices->rank == 0;
    return hn_dim_highest(range->start) >= 0 && hn_dim_at_most(p->dims, range->end, size) != HN_NO;
}

bool hn_cut_of(hn_patch *p, const hn_node *node, hn_cut *range)
{
    if (!node || (node->op != HN_OP_Slice && node->op != HN_OP_Gather))
        return false;
    *range = (hn_cut){.source = hn_input(node, 0), .axis = -1};
    return (node->op == HN_OP_Slice ? range_of_slice : range_of_gather)(p, node, range);
}

hn_bounds *hn_whole_bounds(hn_patch *p, const hn_value *value)
{
    hn_bounds *bounds = HN_ARRAY(hn_scratch(p), hn_bounds, hn_rank(value));
    for (int i = 0; i < hn_rank(value); i++)
        bounds[i] = (hn_bounds){0, INT64_MAX, 1};
    return bounds;
}

hn_value *hn_new_slice(hn_patch *p, hn_value *value, const hn_bounds *bounds)
{
    static const char *const names[] = {"starts", "ends", "axes", "steps"};
    int64_t *lists[HN_COUNT(names)];
    for (size_t k = 0; k < HN_COUNT(names); k++)
        lists[k] = HN_ARRAY(hn_scratch(p), int64_t, hn_rank(value));
    int count = 0;
    bool strided = false;
    for (int axis = 0; axis < hn_rank(value); axis++) {
        hn_bounds b = bounds[axis];
        if (hn_is_whole(b))
            continue;
        const int64_t entry[] = {b.start, b.end, axis, b.step};
        for (size_t k = 0; k < HN_COUNT(names); k++)
            lists[k][count] = entry[k];
        count++;
        strided |= b.step != 1;
    }
    if (count == 0)
        return value;
    hn_node *slice = hn_begin_node(p, HN_OP_Slice, 1);
    hn_node_set_input(slice, 0, value);
    for (size_t k = 0; k < HN_COUNT(names) - !strided; k++)
        hn_set_ints(p, slice, names[k], lists[k], count);
    return hn_finish_node(p, slice);
}

hn_node *hn_new_split(hn_patch *p, hn_value *value, int axis, const int64_t *sizes, int count)
{
    hn_node *split = hn_begin_node(p, HN_OP_Split, count);
    hn_node_set_input(split, 0, value);
    hn_attr_set_int(split, "axis", axis);
    hn_set_ints(p, split, "split", sizes, count);
    return hn_finish_node(p, split) ? split : NULL;
}

hn_value *hn_new_concat(hn_patch *p, hn_value *const *parts, size_t count, int64_t axis)
{
    hn_node *concat = hn_begin_node(p, HN_OP_Concat, 1);
    hn_set_inputs(concat, parts, (int)count);
    hn_attr_set_int(concat, "axis", axis);
    return hn_finish_node(p, concat);
}
