/* Sequences and optionals. A size in a sequence's type that has an unknown may differ from one
 * element to the next. */
#include "infer/merge.h"

static const hn_type *element_type(const hn_infer *in)
{
    const hn_type *type = hn_input_type(in, 0);
    return type->kind == HN_TYPE_SEQUENCE ? type->inner : &hn_unknown_type;
}

static hone_status infer_empty(hn_infer *in)
{
    int64_t dtype = hn_attr_int_or(in->node, "dtype", HN_FLOAT);
    hn_type each = {.kind = HN_TYPE_TENSOR};
    each.dtype = dtype > 0 && dtype < HN_DTYPE_COUNT ? (hn_dtype)dtype : HN_UNDEFINED;
    hn_set_container(in, 0, HN_TYPE_SEQUENCE, &each);
    return HONE_OK;
}

/* A sequence of tensors of the type `first` and of those of the inputs in [1, end). */
static hone_status set_gathering(hn_infer *in, const hn_type *first, int end)
{
    const hn_value *sequence = hn_output(in->node, 0);
    hn_type each = *first;
    hn_dtype dtype = first->dtype;
    hn_axes room;
    for (int i = 1; sequence && i < end; i++) {
        dtype = dtype ? dtype : hn_input_type(in, i)->dtype;
        if (each.kind == HN_TYPE_TENSOR)
            each = hn_type_merge(in, sequence, &each, hn_input_type(in, i), HN_TRUST_NAMED, &room);
    }
    each = (hn_type){HN_TYPE_TENSOR, dtype, .shape = each.shape};
    hn_set_container(in, 0, HN_TYPE_SEQUENCE, &each);
    return HONE_OK;
}

static hone_status infer_construct(hn_infer *in)
{
    return set_gathering(in, hn_input_type(in, 0), in->node->input_count);
}

static hone_status infer_insert(hn_infer *in)
{
    bool was_empty = hn_made_by(hn_input(in->node, 0), HN_OP_SequenceEmpty);
    return set_gathering(in, was_empty ? hn_input_type(in, 1) : element_type(in), 2);
}

static hone_status infer_erase(hn_infer *in)
{
    hn_set_container(in, 0, HN_TYPE_SEQUENCE, element_type(in));
    return HONE_OK;
}

static hone_status infer_at(hn_infer *in)
{
    if (element_type(in)->kind == HN_TYPE_TENSOR)
        hn_set_trusted(in, 0, element_type(in), HN_TRUST_NAMED);
    return HONE_OK;
}

static hone_status infer_scalar(hn_infer *in)
{
    return hn_set_shape(in, 0, HN_SCALAR);
}

/* The size that all parts share, if they do. */
static hn_dim common_size(const hn_infer *in, hn_dim length, int axis)
{
    hn_list sizes = hn_input_list(in, 1);
    if (!sizes.given)
        return hn_dim_const(1);
    if (sizes.count <= 0 || !hn_list_is_const(in, sizes))
        return hn_open_dim(in, 0, axis);
    hn_dim size = hn_list_at(in, sizes, 0), parts;
    bool shared = hn_input_shape(in, 1).rank > 0 || hn_dim_divide(in->pool, length, size, &parts);
    for (int i = 1; i < sizes.count; i++)
        shared &= hn_dim_same(hn_list_at(in, sizes, i), size);
    return shared ? size : hn_open_dim(in, 0, axis);
}

static hone_status infer_split_to_sequence(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_type each = {HN_TYPE_TENSOR, hn_input_type(in, 0)->dtype, .shape = HN_UNRANKED};
    hn_axes axes = {0};
    bool keep = hn_attr_int(in->node, "keepdims");
    /* With a scalar size the standard ignores keepdims, and ONNX Runtime may not. */
    if (x.ranked && (keep || !hn_input(in->node, 1) || hn_input_shape(in, 1).rank > 0)) {
        int axis;
        HN_TRY(hn_axis_attr(in, x.rank, &axis));
        hn_axes_add_range(&axes, x, 0, axis);
        if (keep || hn_input(in->node, 1))
            hn_axes_add(&axes, common_size(in, x.dims[axis], axis));
        hn_axes_add_range(&axes, x, axis + 1, x.rank);
        each.shape = hn_axes_shape(&axes);
    }
    hn_set_container(in, 0, HN_TYPE_SEQUENCE, &each);
    return HONE_OK;
}

static hone_status infer_concat_from_sequence(hn_infer *in)
{
    hn_shape each = element_type(in)->shape;
    if (!each.ranked)
        return HONE_OK;
    int added = hn_attr_int(in->node, "new_axis") != 0, axis;
    HN_TRY(hn_axis_attr(in, each.rank + added, &axis));
    hn_axes axes = {0};
    for (int i = 0; i < each.rank + added; i++) {
        const hn_dim *dim = i == axis ? NULL : &each.dims[i - (i > axis ? added : 0)];
        hn_axes_add(&axes, dim && !hn_dim_has_unknown(*dim) ? *dim : hn_open_dim(in, 0, i));
    }
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_optional(hn_infer *in)
{
    const hn_attr *stated = hn_attr_find(in->node, "type");
    if (hn_input(in->node, 0)) {
        hn_set_container(in, 0, HN_TYPE_OPTIONAL, hn_input_type(in, 0));
    } else if (stated && stated->count) {
        hn_type type = {.kind = HN_TYPE_OPTIONAL, .inner = stated->types[0]};
        hn_set_trusted(in, 0, &type, HN_TRUST_FIXED);
    }
    return HONE_OK;
}

static hone_status infer_get_element(hn_infer *in)
{
    const hn_type *type = hn_input_type(in, 0);
    hn_set_type(in, 0, type->kind == HN_TYPE_OPTIONAL ? type->inner : type, NULL);
    return HONE_OK;
}

hn_infer_rules hn_sequence_shapes = {
    [HN_OP_ConcatFromSequence] = infer_concat_from_sequence,
    [HN_OP_Optional] = infer_optional,
    [HN_OP_OptionalGetElement] = infer_get_element,
    [HN_OP_OptionalHasElement] = infer_scalar,
    [HN_OP_SequenceAt] = infer_at,
    [HN_OP_SequenceConstruct] = infer_construct,
    [HN_OP_SequenceEmpty] = infer_empty,
    [HN_OP_SequenceErase] = infer_erase,
    [HN_OP_SequenceInsert] = infer_insert,
    [HN_OP_SequenceLength] = infer_scalar,
    [HN_OP_SplitToSequence] = infer_split_to_sequence,
};
