/* Operators that make a tensor from attributes or a few numbers. */
#include <math.h>

#include "infer/rule.h"

static hone_status infer_constant(hn_infer *in)
{
    if (in->node->attr_count != 1)
        return hn_invalid(in, "it has %d values, and needs one", in->node->attr_count);
    const hn_attr *attr = in->node->attrs;
    hn_axes axes = {0};
    hn_elements elements = {0};
    if (attr->kind == HN_ATTR_INTS || attr->kind == HN_ATTR_FLOATS ||
        attr->kind == HN_ATTR_STRINGS) {
        hn_axes_add(&axes, hn_dim_const((int64_t)attr->count));
    } else if (attr->kind == HN_ATTR_TENSOR && attr->count) {
        axes = hn_axes_fixed(attr->tensors[0]->dims, attr->tensors[0]->rank);
        elements.known = hn_tensor_elements(attr->tensors[0], elements.at) ? UINT64_MAX : 0;
    } else if (attr->kind == HN_ATTR_SPARSE && attr->count) {
        axes = hn_axes_fixed(attr->sparses[0]->dims, attr->sparses[0]->rank);
    }
    bool integers = attr->kind == HN_ATTR_INT || attr->kind == HN_ATTR_INTS;
    for (size_t i = 0; integers && i < attr->count && i < HN_MOST_ELEMENTS; i++)
        hn_elements_put(&elements, (int64_t)i, hn_dim_const(attr->ints[i]));
    return hn_set_elements(in, 0, hn_axes_shape(&axes), &elements);
}

static hone_status infer_constant_of_shape(hn_infer *in)
{
    hn_list sizes = hn_input_list(in, 0);
    if (sizes.count < 0 || sizes.count > HN_MOST_RANK)
        return HONE_OK;
    hn_axes axes = {0};
    for (int i = 0; i < sizes.count; i++)
        hn_axes_add(&axes, hn_list_at(in, sizes, i));
    const hn_tensor *value = hn_attr_tensor(in->node, "value");
    hn_elements elements = {0};
    if (value && value->count == 1 && hn_tensor_elements(value, elements.at))
        for (int i = 0; i < HN_MOST_ELEMENTS; i++)
            hn_elements_put(&elements, i, elements.at[0]);
    return hn_set_elements(in, 0, hn_axes_shape(&axes), &elements);
}

/* Runtimes round differently, so the length counts only where they agree. */
static hone_status infer_real_range(hn_infer *in)
{
    double start, limit, delta;
    if (!hn_input_real(in, 0, 0, &start) || !hn_input_real(in, 1, 0, &limit) ||
        !hn_input_real(in, 2, 0, &delta) || delta == 0)
        return hn_set_rank(in, 0, 1);
    double length = ceil((limit - start) / delta);
    bool agreed = fabs(length) <= HN_LARGEST_SIZE;
    if (agreed && hn_output_dtype(in, 0) != HN_DOUBLE) {
        float distance = (float)limit - (float)start;
        agreed = ceil(distance / delta) == length && ceilf(distance / (float)delta) == length;
    }
    if (!agreed)
        return hn_set_rank(in, 0, 1);
    return hn_set_shape(in, 0, HN_SHAPE(hn_dim_const(length > 0 ? (int64_t)length : 0)));
}

static hone_status infer_range(hn_infer *in)
{
    if (!hn_dtype_is_integer(hn_output_dtype(in, 0)))
        return infer_real_range(in);
    hn_dim given[3];
    for (int i = 0; i < 3; i++) {
        if (hn_input_list(in, i).count != 1)
            return hn_set_rank(in, 0, 1);
        given[i] = hn_list_at(in, hn_input_list(in, i), 0);
    }
    hn_dim start = given[0], distance = hn_dim_sub(in->pool, given[1], start), delta = given[2];
    if (hn_dim_is(delta, 0))
        return hn_invalid(in, "its delta is 0");
    hn_dim length =
        hn_dim_max(in->pool, hn_dim_ceil_div(in->pool, distance, delta), hn_dim_const(0));
    hn_elements elements = {0};
    for (int i = hn_tracked_count(in, 0, HN_SHAPE(length)); i-- > 0;)
        hn_elements_put(&elements, i,
                        hn_dim_add(in->pool, start, hn_dim_times(in->pool, delta, i)));
    return hn_set_elements(in, 0, HN_SHAPE(length), &elements);
}

static hone_status infer_from_shape_attr(hn_infer *in)
{
    hn_ints shape = hn_attr_ints(in->node, "shape");
    hn_axes axes = hn_axes_fixed(shape.items, shape.count);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_multinomial(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 0, 2, 2));
    hn_dim samples = hn_dim_const(hn_attr_int(in->node, "sample_size"));
    return hn_set_shape(in, 0, HN_SHAPE(hn_input_dim(in, 0, 0), samples));
}

hn_infer_rules hn_generator_shapes = {
    [HN_OP_Constant] = infer_constant,
    [HN_OP_ConstantOfShape] = infer_constant_of_shape,
    [HN_OP_DequantizePacked] = infer_from_shape_attr,
    [HN_OP_EyeLike] = hn_infer_same_shape,
    [HN_OP_Multinomial] = infer_multinomial,
    [HN_OP_RandomNormal] = infer_from_shape_attr,
    [HN_OP_RandomNormalLike] = hn_infer_same_shape,
    [HN_OP_RandomUniform] = infer_from_shape_attr,
    [HN_OP_RandomUniformLike] = hn_infer_same_shape,
    [HN_OP_Range] = infer_range,
};
