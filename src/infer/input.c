/* What a rule reads: shapes, axes and lists of integers. */
#include <limits.h>

#include "infer/rule.h"
#include "ops/traits.h"

/* Tensors of which nothing is known are tracked up to this size: enough for a shape, and few
 * enough that arithmetic on data does not fill the pool with unknowns. */
enum { MOST_UNKNOWN_ELEMENTS = 8 };

void hn_axes_add(hn_axes *axes, hn_dim dim)
{
    if (axes->rank < HN_MOST_RANK)
        axes->dims[axes->rank] = dim;
    axes->rank += axes->rank <= HN_MOST_RANK;
}

void hn_axes_add_range(hn_axes *axes, hn_shape shape, int first, int end)
{
    for (int i = first; i < end; i++)
        hn_axes_add(axes, shape.dims[i]);
}

hn_axes hn_axes_of(hn_shape ranked)
{
    hn_axes axes = {0};
    hn_axes_add_range(&axes, ranked, 0, ranked.rank);
    return axes;
}

hn_axes hn_axes_fixed(const int64_t *dims, int rank)
{
    hn_axes axes = {0};
    for (int i = 0; i < rank && i <= HN_MOST_RANK; i++)
        hn_axes_add(&axes, hn_dim_const(dims[i]));
    return axes;
}

hn_shape hn_axes_shape(const hn_axes *axes)
{
    return axes->rank > HN_MOST_RANK ? HN_UNRANKED : (hn_shape){true, axes->rank, axes->dims};
}

hone_status hn_axis(hn_infer *in, int64_t axis, int rank, int *out)
{
    if (axis < -rank || axis >= rank)
        return hn_invalid(in, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    *out = (int)(axis < 0 ? axis + rank : axis);
    return HONE_OK;
}

hone_status hn_axis_attr(hn_infer *in, int rank, int *out)
{
    return hn_axis(in, hn_attr_int(in->node, "axis"), rank, out);
}

hone_status hn_unify(hn_infer *in, const char *what, hn_dim *known, hn_dim other)
{
    if (hn_dim_is_const(*known) && hn_dim_is_const(other) && known->constant != other.constant)
        return hn_invalid(in, "%s differ: %" PRId64 " and %" PRId64, what, known->constant,
                          other.constant);
    if (hn_dim_is_const(other) || (hn_dim_has_unknown(*known) && !hn_dim_has_unknown(other)))
        *known = other;
    return HONE_OK;
}

hone_status hn_broadcast(hn_infer *in, hn_axes *axes, hn_shape shape)
{
    int added = shape.rank > axes->rank ? shape.rank - axes->rank : 0;
    memmove(axes->dims + added, axes->dims, (size_t)axes->rank * sizeof(hn_dim));
    for (int i = 0; i < added; i++)
        axes->dims[i] = hn_dim_const(1);
    axes->rank += added;
    for (int i = 0; i < shape.rank; i++) {
        hn_dim *a = &axes->dims[axes->rank - shape.rank + i], b = shape.dims[i];
        bool fixed = hn_dim_is_const(*a) && hn_dim_is_const(b);
        if (fixed && a->constant != b.constant && a->constant != 1 && b.constant != 1)
            return hn_invalid(in, "sizes %" PRId64 " and %" PRId64 " do not broadcast", a->constant,
                              b.constant);
        *a = hn_dim_broadcast(in->pool, *a, b);
    }
    return HONE_OK;
}

const hn_type *hn_input_type(const hn_infer *in, int index)
{
    const hn_value *value = hn_input(in->node, index);
    return value ? value->type : &hn_unknown_type;
}

hn_shape hn_input_shape(const hn_infer *in, int index)
{
    hn_shape shape = hn_input_type(in, index)->shape;
    return shape.rank > HN_MOST_RANK ? HN_UNRANKED : shape;
}

hone_status hn_require_rank(hn_infer *in, int index, int least, int most)
{
    hn_shape shape = hn_input_shape(in, index);
    if (!shape.ranked || (shape.rank >= least && shape.rank <= most))
        return HONE_OK;
    bool low = shape.rank < least;
    const char *bound = least == most ? "" : low ? "at least " : "at most ";
    return hn_invalid(in, "its input '%s' has rank %d, and needs %s%d",
                      hn_schema_input(in->node->schema, index)->name, shape.rank, bound,
                      low ? least : most);
}

hn_dim hn_input_dim(const hn_infer *in, int index, int axis)
{
    hn_shape shape = hn_input_shape(in, index);
    if (axis >= -shape.rank && axis < shape.rank)
        return shape.dims[axis < 0 ? axis + shape.rank : axis];
    const hn_value *value = hn_input(in->node, index);
    return value ? hn_value_dim(in, value, axis) : hn_open_dim(in, -1, axis);
}

bool hn_input_real(const hn_infer *in, int index, size_t at, double *out)
{
    const hn_value *value = hn_input(in->node, index);
    const hn_tensor *tensor = hn_constant(value);
    if (tensor && hn_dtype_is_real(tensor->dtype) && at < tensor->count) {
        *out = hn_tensor_double(tensor, at);
        return true;
    }
    const hn_node *constant = hn_made_by(value, HN_OP_Constant);
    const hn_attr *attr = constant && constant->attr_count == 1 ? constant->attrs : NULL;
    if (!attr || attr->reference || at >= attr->count ||
        (attr->kind != HN_ATTR_FLOAT && attr->kind != HN_ATTR_FLOATS))
        return false;
    *out = attr->floats[at];
    return true;
}

hn_list hn_input_list(const hn_infer *in, int index)
{
    const hn_value *value = hn_input(in->node, index);
    if (!value)
        return (hn_list){0};
    int64_t count = hn_shape_count(hn_input_shape(in, index));
    return (hn_list){.given = true, .count = count > INT_MAX ? -1 : (int)count, .value = value};
}

hn_list hn_named_list(const hn_infer *in, const char *name)
{
    const hn_schema *schema = in->node->schema;
    for (int i = 0; i < schema->input_count; i++)
        if (hn_input(in->node, i) && hn_streq(schema->inputs[i].name, name))
            return hn_input_list(in, i);
    const hn_attr *attr = hn_attr_find(in->node, name);
    if (!attr || (attr->kind != HN_ATTR_INTS && attr->kind != HN_ATTR_INT))
        return (hn_list){0};
    return (hn_list){.given = true, .count = (int)attr->count, .ints = attr->ints};
}

/* A constant's data, if its elements can be read as int64. */
static const hn_tensor *readable_data(const hn_value *value)
{
    const hn_tensor *tensor = hn_constant(value);
    return tensor && hn_dtype_is_plain(tensor->dtype) && tensor->dtype != HN_UINT64 ? tensor : NULL;
}

hn_dim hn_list_at(const hn_infer *in, hn_list list, int64_t index)
{
    if (!list.value)
        return hn_dim_const(list.ints[index]);
    if (list.value->elements)
        return list.value->elements[index];
    const hn_tensor *tensor = readable_data(list.value);
    if (tensor && (size_t)index < tensor->count)
        return hn_dim_const(hn_tensor_int(tensor, (size_t)index));
    return hn_value_element(in, list.value, list.value->type->dtype, index);
}

bool hn_list_is_const(const hn_infer *in, hn_list list)
{
    if (list.count <= 0 || !list.value || readable_data(list.value))
        return list.count >= 0;
    if (!list.value->elements)
        return false;
    for (int i = 0; i < list.count; i++)
        if (!hn_dim_is_const(hn_list_at(in, list, i)))
            return false;
    return true;
}

hn_dim hn_list_single(const hn_infer *in, hn_list list, int axis)
{
    return list.count == 1 ? hn_list_at(in, list, 0) : hn_open_dim(in, 0, axis);
}

hone_status hn_list_axes(hn_infer *in, hn_list list, int rank, uint64_t *set)
{
    *set = 0;
    for (int i = 0; i < list.count; i++) {
        int axis;
        HN_TRY(hn_axis(in, hn_list_at(in, list, i).constant, rank, &axis));
        *set |= UINT64_C(1) << axis;
    }
    return HONE_OK;
}

bool hn_list_is_tracked(hn_list list)
{
    if (!list.value || list.count <= 0 || !hn_dtype_is_tracked(list.value->type->dtype))
        return false;
    if (list.value->elements || readable_data(list.value))
        return true;
    /* Where arithmetic has lost track of a vector, starting over would only do so again. */
    const hn_node *producer = list.value->producer;
    if (list.count > 1 && producer && hn_op_has(producer->op, HN_TRAIT_UNARY | HN_TRAIT_BROADCAST))
        return false;
    /* An unknown uint64 may be out of an int64's range. */
    return list.count <= MOST_UNKNOWN_ELEMENTS && list.value->type->dtype != HN_UINT64;
}
