/* Operators that rearrange, join, split or pad. */
#include "base/checked.h"
#include "infer/rule.h"

static hone_status infer_transpose(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_ints perm = hn_attr_ints(in->node, "perm");
    if (!x.ranked && perm.count > HN_MOST_RANK)
        return hn_invalid(in, "perm has %d entries", perm.count);
    if (x.ranked && perm.count && perm.count != x.rank)
        return hn_invalid(in, "perm has %d entries for rank %d", perm.count, x.rank);
    uint64_t seen = 0;
    for (int i = 0; i < perm.count; i++) {
        if (perm.items[i] < 0 || perm.items[i] >= perm.count || seen >> perm.items[i] & 1)
            return hn_invalid(in, "perm is not a permutation of %d axes", perm.count);
        seen |= UINT64_C(1) << perm.items[i];
    }
    if (!x.ranked)
        return hn_set_rank(in, 0, perm.count ? perm.count : -1);

    bool tracked = hn_list_is_tracked(hn_input_list(in, 0));
    hn_view whole = tracked ? hn_view_of(x) : (hn_view){0}, view = {0};
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++) {
        int64_t axis = perm.count ? perm.items[i] : x.rank - 1 - i;
        hn_axes_add(&axes, x.dims[axis]);
        view.strides[i] = whole.strides[axis];
    }
    return hn_set_view(in, 0, hn_axes_shape(&axes), tracked ? &view : NULL);
}

static hone_status set_concatenated(hn_infer *in, hn_shape shape, int axis)
{
    if (hn_tracked_count(in, 0, shape) == 0 || in->node->op != HN_OP_Concat)
        return hn_set_shape(in, 0, shape);
    hn_elements elements = {0};
    int64_t row = hn_shape_count_from(shape, axis), offset = 0;
    for (int k = 0; k < in->node->input_count; k++) {
        hn_list part = hn_input_list(in, k);
        int64_t width = hn_input_dim(in, k, axis).constant * hn_shape_count_from(shape, axis + 1);
        for (int i = 0; width > 0 && hn_list_is_tracked(part) && i < part.count; i++)
            hn_elements_put(&elements, i / width * row + offset + i % width,
                            hn_list_at(in, part, i));
        offset += width;
    }
    return hn_set_elements(in, 0, shape, &elements);
}

static hone_status join_shape(hn_infer *in, hn_axes *axes, int axis, hn_shape part)
{
    if (part.rank != axes->rank)
        return hn_invalid(in, "its inputs have ranks %d and %d", axes->rank, part.rank);
    for (int i = 0; i < part.rank; i++)
        if (i != axis)
            HN_TRY(hn_unify(in, "the sizes of its inputs", &axes->dims[i], part.dims[i]));
    return HONE_OK;
}

static hone_status infer_concat(hn_infer *in)
{
    bool quantized = in->node->op == HN_OP_MS_QLinearConcat;
    int first = quantized ? 2 : 0, step = quantized ? 3 : 1, end = in->node->input_count, axis;
    hn_shape model = HN_UNRANKED;
    bool any_empty = false;
    for (int k = first; k < end; k += step) {
        model = model.ranked ? model : hn_input_shape(in, k);
        any_empty |= hn_shape_count(hn_input_shape(in, k)) == 0;
    }
    if (!model.ranked)
        return HONE_OK;
    hn_axes axes = hn_axes_of(model);
    hn_dim length = hn_dim_const(0);
    hone_status status = hn_axis(in, hn_attr_int_or(in->node, "axis", 1), model.rank, &axis);
    for (int k = first; k < end && status == HONE_OK; k += step) {
        if (hn_input_shape(in, k).ranked)
            status = join_shape(in, &axes, axis, hn_input_shape(in, k));
        length = hn_dim_add(in->pool, length, hn_input_dim(in, k, axis));
    }
    if (status != HONE_OK) /* ONNX Runtime overlooks the shape of an empty input */
        return any_empty ? HONE_OK : status;
    axes.dims[axis] = length;
    return set_concatenated(in, hn_axes_shape(&axes), axis);
}

static hone_status check_split(hn_infer *in, hn_list sizes, hn_dim length)
{
    int parts = in->node->output_count;
    if (sizes.count > 0 && sizes.count != parts)
        return hn_invalid(in, "it has %d sizes for %d outputs", sizes.count, parts);
    if (sizes.count <= 0 || !hn_list_is_const(in, sizes))
        return HONE_OK;
    hn_dim total = hn_dim_const(0);
    for (int i = 0; i < parts; i++) {
        hn_dim size = hn_list_at(in, sizes, i);
        if (size.constant < 0)
            return hn_invalid(in, "it has the size %" PRId64, size.constant);
        total = hn_dim_add(in->pool, total, size);
    }
    return hn_unify(in, "the sum of its sizes and the axis", &total, length);
}

/* The last of equal parts is smaller if they do not fit. */
static hn_dim part_size(const hn_infer *in, hn_list sizes, hn_dim length, int part, int axis)
{
    int parts = in->node->output_count;
    if (sizes.count != 0)
        return sizes.count > 0 ? hn_list_at(in, sizes, part) : hn_open_dim(in, part, axis);
    if (in->node->schema->since < 18 && !hn_dim_is_const(length))
        return hn_dim_floor_div(in->pool, length, hn_dim_const(parts));
    if (hn_attr_int_or(in->node, "num_outputs", parts) != parts)
        return hn_open_dim(in, part, axis);
    hn_dim size = hn_dim_ceil_div(in->pool, length, hn_dim_const(parts));
    if (part < parts - 1)
        return size;
    return hn_dim_sub(in->pool, length, hn_dim_times(in->pool, size, parts - 1));
}

static hone_status infer_split(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    int axis;
    HN_TRY(hn_axis_attr(in, x.rank, &axis));
    hn_list sizes = hn_named_list(in, "split");
    HN_TRY(check_split(in, sizes, x.dims[axis]));
    bool tracked = hn_list_is_tracked(hn_input_list(in, 0)) && hn_list_is_const(in, sizes);
    hn_view view = tracked ? hn_view_of(x) : (hn_view){0};
    int64_t left = x.dims[axis].constant;
    hn_axes axes = hn_axes_of(x);
    for (int i = 0; i < in->node->output_count; i++) {
        hn_dim size = axes.dims[axis] = part_size(in, sizes, x.dims[axis], i, axis);
        tracked &= hn_dim_is_const(size) && size.constant <= left;
        HN_TRY(hn_set_view(in, i, hn_axes_shape(&axes), tracked ? &view : NULL));
        if (tracked) {
            view.offset += size.constant * view.strides[axis];
            left -= size.constant;
        }
    }
    return HONE_OK;
}

static hone_status infer_tile(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list repeats = hn_input_list(in, 1);
    if (in->node->schema->since < 6 || !x.ranked || repeats.count < 0)
        return hn_set_rank(in, 0, x.ranked ? x.rank : -1);
    if (repeats.count != x.rank)
        return hn_invalid(in, "it has %d repeats for rank %d", repeats.count, x.rank);
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++)
        hn_axes_add(&axes, hn_dim_mul(in->pool, x.dims[i], hn_list_at(in, repeats, i)));
    return hn_set_axes(in, 0, &axes);
}

/* Axis `index` of a list that names them all if it is not given. */
static hone_status listed_axis(hn_infer *in, hn_list list, int index, int rank, int *axis)
{
    return hn_axis(in, list.given ? hn_list_at(in, list, index).constant : index, rank, axis);
}

static hone_status infer_pad(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    bool oldest = in->node->op == HN_OP_Pad && in->node->schema->since < 2;
    hn_list pads = hn_named_list(in, oldest ? "paddings" : "pads");
    hn_list list = hn_named_list(in, "axes");
    if (!x.ranked)
        return hn_set_rank(in, 0, !list.given && pads.count > 0 ? pads.count / 2 : -1);
    if (!hn_list_is_const(in, list) || list.count > x.rank)
        return hn_set_rank(in, 0, x.rank);
    int count = list.given ? list.count : x.rank;
    if (pads.count >= 0 && pads.count != 2 * count)
        return hn_invalid(in, "it has %d pads for %d axes", pads.count, count);
    hn_axes axes = hn_axes_of(x);
    for (int i = 0; i < count; i++) {
        int axis;
        HN_TRY(listed_axis(in, list, i, x.rank, &axis));
        if (pads.count < 0) {
            axes.dims[axis] = hn_open_dim(in, 0, axis);
            continue;
        }
        hn_dim both =
            hn_dim_add(in->pool, hn_list_at(in, pads, i), hn_list_at(in, pads, count + i));
        axes.dims[axis] = hn_dim_add(in->pool, x.dims[axis], both);
    }
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_center_crop_pad(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list sizes = hn_input_list(in, 1), list = hn_named_list(in, "axes");
    if (!x.ranked)
        return HONE_OK;
    int count = list.given ? list.count : x.rank;
    if (sizes.count >= 0 && sizes.count != count)
        return hn_invalid(in, "it has %d sizes for %d axes", sizes.count, count);
    hn_axes axes = hn_axes_of(x);
    for (int i = 0; i < count; i++) {
        int axis;
        HN_TRY(listed_axis(in, list, i, x.rank, &axis));
        axes.dims[axis] = sizes.count < 0 ? hn_open_dim(in, 0, axis) : hn_list_at(in, sizes, i);
    }
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_depth_and_space(hn_infer *in)
{
    hn_dim block = hn_dim_const(hn_attr_int(in->node, "blocksize"));
    if (block.constant <= 0)
        return hn_invalid(in, "its blocksize is %" PRId64, block.constant);
    HN_TRY(hn_require_rank(in, 0, 4, 4));
    bool to_space = in->node->op == HN_OP_DepthToSpace;
    hn_dim (*depth)(hn_dims *, hn_dim, hn_dim) = to_space ? hn_dim_floor_div : hn_dim_mul;
    hn_dim (*space)(hn_dims *, hn_dim, hn_dim) = to_space ? hn_dim_mul : hn_dim_floor_div;
    hn_dim channels = depth(in->pool, hn_input_dim(in, 0, 1), hn_dim_mul(in->pool, block, block));
    hn_dim height = space(in->pool, hn_input_dim(in, 0, 2), block);
    hn_dim width = space(in->pool, hn_input_dim(in, 0, 3), block);
    return hn_set_shape(in, 0, HN_SHAPE(hn_input_dim(in, 0, 0), channels, height, width));
}

/* The bits that a group of codes takes, or 0 if the attributes make no sense. */
static int64_t group_width(const hn_node *node)
{
    int64_t radix = hn_attr_int(node, "radix"), group = hn_attr_int(node, "group_size");
    if (hn_attr_find(node, "bits"))
        return radix || group ? 0 : hn_attr_int(node, "bits");
    int64_t codes = 1, width = 0;
    for (int64_t i = 0; i < group; i++)
        if (radix < 2 || !hn_checked_mul(codes, radix, &codes))
            return 0;
    for (codes--; codes > 0; codes >>= 1)
        width++;
    return width;
}

static hn_dim packed_length(const hn_infer *in, hn_dim codes, int axis)
{
    int64_t width = group_width(in->node), word = hn_dtype_bits(hn_output_dtype(in, 0));
    int64_t group = hn_attr_find(in->node, "bits") ? 1 : hn_attr_int(in->node, "group_size");
    if (width <= 0 || word == 0)
        return hn_open_dim(in, 0, axis);
    hn_dim groups = hn_dim_ceil_div(in->pool, codes, hn_dim_const(group));
    return hn_dim_ceil_div(in->pool, hn_dim_times(in->pool, groups, width), hn_dim_const(word));
}

static hone_status infer_packing(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    int axis;
    HN_TRY(hn_axis_attr(in, x.rank, &axis));
    hn_axes axes = hn_axes_of(x);
    axes.dims[axis] = in->node->op == HN_OP_Pack ? packed_length(in, x.dims[axis], axis)
                                                 : hn_list_single(in, hn_input_list(in, 1), axis);
    return hn_set_axes(in, 0, &axes);
}

hn_infer_rules hn_layout_shapes = {
    [HN_OP_CenterCropPad] = infer_center_crop_pad,
    [HN_OP_Concat] = infer_concat,
    [HN_OP_DepthToSpace] = infer_depth_and_space,
    [HN_OP_Pack] = infer_packing,
    [HN_OP_Pad] = infer_pad,
    [HN_OP_ReverseSequence] = hn_infer_same_shape,
    [HN_OP_SpaceToDepth] = infer_depth_and_space,
    [HN_OP_Split] = infer_split,
    [HN_OP_Tile] = infer_tile,
    [HN_OP_Transpose] = infer_transpose,
    [HN_OP_Trilu] = hn_infer_same_shape,
    [HN_OP_Unpack] = infer_packing,
    [HN_OP_MS_Pad] = infer_pad,
    [HN_OP_MS_QLinearConcat] = infer_concat,
    [HN_OP_MS_Trilu] = hn_infer_same_shape,
};
