/* What a rule states. An unknown is named after the size or element that it stands for, so
 * inferring a node again gives the same one, and allocates nothing unless something has changed. */
#include <assert.h>

#include "infer/rule.h"

int hn_scope_of(const hn_infer *in, const hn_graph *graph)
{
    return (in->call ? in->call->scope : 0) + hn_graph_depth(graph);
}

hn_dim hn_value_dim(const hn_infer *in, const hn_value *value, int axis)
{
    return hn_dim_variable(in->pool, value, axis, hn_scope_of(in, value->graph), 0,
                           HN_LARGEST_SIZE);
}

hn_dim hn_open_dim(const hn_infer *in, int output, int axis)
{
    const hn_value *value = output >= 0 ? hn_output(in->node, output) : NULL;
    if (value)
        return hn_value_dim(in, value, axis);
    int64_t slot = (int64_t)output * 4 * HN_MOST_RANK + axis;
    return hn_dim_variable(in->pool, (const void *)in->node->outputs, slot,
                           hn_scope_of(in, in->node->graph), 0, HN_LARGEST_SIZE);
}

static int64_t highest_of(hn_dtype dtype)
{
    if (dtype == HN_BOOL)
        return 1;
    int bits = hn_dtype_bits(dtype) - hn_dtype_is_signed(dtype);
    return hn_dtype_is_integer(dtype) && bits < 63 ? (INT64_C(1) << bits) - 1 : INT64_MAX;
}

static int64_t lowest_of(hn_dtype dtype)
{
    return hn_dtype_is_tracked(dtype) && !hn_dtype_is_signed(dtype) ? 0 : -highest_of(dtype) - 1;
}

hn_dim hn_value_element(const hn_infer *in, const hn_value *value, hn_dtype dtype, int64_t index)
{
    /* The range keeps it apart from the size in the same slot. */
    return hn_dim_variable(in->pool, value, index, hn_scope_of(in, value->graph), lowest_of(dtype),
                           highest_of(dtype));
}

/* Whether the type holds the number without wrapping. Modest expressions over sizes are taken to
 * fit in 32 bits, as the sizes themselves are. */
static bool holds(hn_dtype dtype, hn_dim dim)
{
    if (hn_dim_is_const(dim))
        return dim.constant >= lowest_of(dtype) && dim.constant <= highest_of(dtype);
    if (dtype == HN_INT64 || dtype == HN_UINT64)
        return hn_dim_lowest(dim) >= lowest_of(dtype) && hn_dim_magnitude(dim) < INT64_C(1) << 48;
    if (hn_dim_lowest(dim) >= lowest_of(dtype) && hn_dim_highest(dim) <= highest_of(dtype))
        return true;
    return dtype == HN_INT32 && hn_dim_magnitude(dim) < 1 << 16;
}

static bool same_elements(const hn_dim *a, const hn_dim *b, int64_t count)
{
    for (int64_t i = 0; a && b && i < count; i++)
        if (!hn_dim_same(a[i], b[i]))
            return false;
    return !a == !b;
}

void hn_value_learn(hn_arena *arena, hn_value *value, const hn_type *type, const hn_dim *elements)
{
    int64_t count = elements ? hn_shape_count(type->shape) : 0;
    bool same_type = hn_type_identical(value->type, type);
    if (same_type && same_elements(value->elements, elements, count))
        return;
    if (type->kind == HN_TYPE_UNKNOWN) {
        value->type = &hn_unknown_type;
    } else if (!same_type) {
        hn_type *copy = HN_NEW(arena, hn_type);
        *copy = (hn_type){type->kind, type->dtype, type->shape, .inner = type->inner};
        copy->shape.dims = HN_COPY(arena, hn_dim, type->shape.dims, type->shape.rank);
        value->type = copy;
    }
    static const hn_dim none[1];
    value->elements = count ? HN_COPY(arena, hn_dim, elements, count) : elements ? none : NULL;
    value->changed_at = hn_model_tick(value->graph->model);
}

void hn_skip_outputs(hn_infer *in, int end)
{
    for (; in->next_output < end; in->next_output++) {
        hn_value *value = hn_output(in->node, in->next_output);
        if (!value)
            continue;
        const hn_schema *schema = in->node->schema;
        hn_type type = hn_unknown_type;
        if (schema) {
            type.dtype = hn_output_dtype(in, in->next_output);
            if (type.dtype || !hn_schema_output(schema, in->next_output)->containers)
                type.kind = HN_TYPE_TENSOR;
        }
        hn_value_learn(in->arena, value, &type, NULL);
    }
}

void hn_set_type(hn_infer *in, int output, const hn_type *type, const hn_dim *elements)
{
    hn_value *value = hn_output(in->node, output);
    if (!value)
        return;
    assert(output >= in->next_output);
    hn_skip_outputs(in, output);
    in->next_output = output + 1;
    /* Most outputs have the type of the first input, and can share it. */
    const hn_type *first = hn_input_type(in, 0);
    if (!elements && !hn_type_identical(value->type, type) && hn_type_identical(first, type)) {
        value->type = first;
        value->elements = NULL;
        value->changed_at = hn_model_tick(value->graph->model);
        return;
    }
    hn_value_learn(in->arena, value, type, elements);
}

int hn_tracked_count(const hn_infer *in, int output, hn_shape shape)
{
    int64_t count = hn_shape_count(shape);
    if (count <= 0 || count > HN_MOST_ELEMENTS || !hn_output(in->node, output))
        return 0;
    return hn_dtype_is_tracked(hn_output_dtype(in, output)) ? (int)count : 0;
}

/* False if none is known. */
static bool complete_elements(const hn_infer *in, const hn_value *value, hn_dtype dtype, int count,
                              const hn_elements *elements, hn_dim *out)
{
    uint64_t known = elements ? elements->known : 0;
    for (int i = 0; i < count; i++)
        if (known >> i & 1 && !holds(dtype, elements->at[i]))
            known &= ~(UINT64_C(1) << i);
    for (int i = 0; known && i < count; i++)
        out[i] = known >> i & 1 ? elements->at[i] : hn_value_element(in, value, dtype, i);
    return known || count == 0;
}

hone_status hn_set_elements(hn_infer *in, int output, hn_shape shape, const hn_elements *elements)
{
    const hn_value *value = hn_output(in->node, output);
    if (!value)
        return HONE_OK;
    for (int i = 0; i < shape.rank; i++)
        if (hn_dim_is_const(shape.dims[i]) && shape.dims[i].constant < 0)
            return hn_invalid(in, "axis %d of its output would have size %" PRId64, i,
                              shape.dims[i].constant);
    hn_type type = {HN_TYPE_TENSOR, hn_output_dtype(in, output), .shape = shape};
    int64_t count = hn_dtype_is_tracked(type.dtype) ? hn_shape_count(shape) : -1;
    hn_dim all[HN_MOST_ELEMENTS];
    bool tracked = count >= 0 && count <= HN_MOST_ELEMENTS &&
                   complete_elements(in, value, type.dtype, (int)count, elements, all);
    hn_set_type(in, output, &type, tracked ? all : NULL);
    return HONE_OK;
}

hone_status hn_set_shape(hn_infer *in, int output, hn_shape shape)
{
    return hn_set_elements(in, output, shape, NULL);
}

hone_status hn_set_axes(hn_infer *in, int output, const hn_axes *axes)
{
    return hn_set_shape(in, output, hn_axes_shape(axes));
}

hone_status hn_set_rank(hn_infer *in, int output, int64_t rank)
{
    if (rank < 0 || rank > HN_MOST_RANK)
        return HONE_OK;
    hn_axes axes = {0};
    for (int i = 0; i < rank; i++)
        hn_axes_add(&axes, hn_open_dim(in, output, i));
    return hn_set_axes(in, output, &axes);
}

hone_status hn_set_reshaped(hn_infer *in, int output, hn_shape shape)
{
    int count = hn_tracked_count(in, output, shape);
    hn_list source = hn_input_list(in, 0);
    if (count == 0 || source.count != count || !hn_list_is_tracked(source))
        return hn_set_shape(in, output, shape);
    hn_elements elements = {0};
    for (int i = 0; i < count; i++)
        hn_elements_put(&elements, i, hn_list_at(in, source, i));
    return hn_set_elements(in, output, shape, &elements);
}

hn_view hn_view_broadcast(hn_shape shape, int rank)
{
    hn_view view = {0};
    int64_t stride = 1;
    for (int i = shape.rank - 1; i >= 0; i--) {
        view.strides[rank - shape.rank + i] = hn_dim_is(shape.dims[i], 1) ? 0 : stride;
        stride *= shape.dims[i].constant;
    }
    return view;
}

hn_view hn_view_of(hn_shape shape)
{
    return hn_view_broadcast(shape, shape.rank);
}

int64_t hn_view_index(const hn_view *view, hn_shape output, int64_t position)
{
    int64_t index = view->offset;
    for (int i = output.rank - 1; i >= 0; i--) {
        index += position % output.dims[i].constant * view->strides[i];
        position /= output.dims[i].constant;
    }
    return index;
}

hone_status hn_set_view(hn_infer *in, int output, hn_shape shape, const hn_view *view)
{
    int count = view ? hn_tracked_count(in, output, shape) : 0;
    hn_list source = hn_input_list(in, 0);
    hn_elements elements = {0};
    for (int i = 0; i < count; i++)
        hn_elements_put(&elements, i, hn_list_at(in, source, hn_view_index(view, shape, i)));
    return hn_set_elements(in, output, shape, &elements);
}

hone_status hn_infer_same_shape(hn_infer *in)
{
    return hn_set_shape(in, 0, hn_input_type(in, 0)->shape);
}

hone_status hn_infer_same_shapes(hn_infer *in)
{
    for (int i = 0; i < in->node->output_count; i++)
        HN_TRY(hn_set_shape(in, i, hn_input_type(in, 0)->shape));
    return HONE_OK;
}

bool hn_tensor_elements(const hn_tensor *tensor, hn_dim out[HN_MOST_ELEMENTS])
{
    if (!hn_dtype_is_tracked(tensor->dtype) || tensor->count > HN_MOST_ELEMENTS)
        return false;
    for (size_t i = 0; i < tensor->count; i++) {
        int64_t element = hn_tensor_int(tensor, i);
        if (tensor->dtype == HN_UINT64 && (element < 0 || element == INT64_MAX))
            return false;
        out[i] = hn_dim_const(tensor->dtype == HN_BOOL ? element != 0 : element);
    }
    return true;
}
