/* Operators that pick elements by position. */
#include "infer/rule.h"

typedef struct {
    hn_dim first, count;
} span;

static bool is_empty_unless_positive(hn_dims *pool, hn_dim size, hn_dim number)
{
    const int64_t any_factor = 1024;
    return hn_dim_at_most(pool, size, hn_dim_times(pool, number, any_factor)) == HN_YES;
}

/* A bound counted from the front. Sizes are below 2^31, so larger constants mean the ends. */
static hn_dim from_front(hn_dims *pool, hn_dim bound, hn_dim size)
{
    if (!hn_dim_is_const(size) && hn_dim_lowest(bound) >= HN_LARGEST_SIZE)
        return size;
    if (!hn_dim_is_const(size) && hn_dim_highest(bound) <= -HN_LARGEST_SIZE)
        return hn_dim_const(-1);
    if (hn_dim_is_const(bound))
        return bound.constant < 0 ? hn_dim_add(pool, bound, size) : bound;
    /* The sign of the bound on an empty axis does not matter, as in x[n - 1] and x[-n:]. */
    if (is_empty_unless_positive(pool, size, hn_dim_plus(pool, bound, 1)))
        return bound;
    if (is_empty_unless_positive(pool, size, hn_dim_times(pool, bound, -1)))
        return hn_dim_add(pool, bound, size);
    hn_dim below = hn_dim_max(pool, hn_dim_times(pool, bound, -1), hn_dim_const(0));
    hn_dim is_negative = hn_dim_min(pool, below, hn_dim_const(1));
    return hn_dim_add(pool, bound, hn_dim_mul(pool, is_negative, size));
}

/* Written so that x[1:] and x[:-1] come out as the same expression. */
static span slice_forward(hn_dims *pool, hn_dim start, hn_dim end, int64_t step, hn_dim size)
{
    hn_dim zero = hn_dim_const(0);
    end = hn_dim_min(pool, end, size);
    if (hn_dim_at_most(pool, end, start) == HN_YES)
        return (span){zero, zero};
    hn_dim length = end;
    if (hn_dim_highest(start) > 0)
        length = hn_dim_min(pool, hn_dim_sub(pool, end, start), end);
    length = hn_dim_ceil_div(pool, hn_dim_max(pool, length, zero), hn_dim_const(step));
    return (span){hn_dim_max(pool, start, zero), length};
}

static span slice_backward(hn_dims *pool, hn_dim start, hn_dim end, int64_t step, hn_dim size)
{
    hn_dim zero = hn_dim_const(0), stride = hn_dim_const(step == INT64_MIN ? INT64_MAX : -step);
    start = hn_dim_min(pool, hn_dim_max(pool, start, zero), hn_dim_plus(pool, size, -1));
    end = hn_dim_max(pool, end, hn_dim_const(-1));
    hn_dim length = hn_dim_max(pool, hn_dim_sub(pool, start, end), zero);
    return (span){start, hn_dim_ceil_div(pool, length, stride)};
}

/* False if the span cannot be known. */
static bool slice_axis(hn_dims *pool, hn_dim start, hn_dim end, hn_dim step, hn_dim size, span *out)
{
    if (!hn_dim_is_const(step))
        return false;
    /* Going backward, ONNX Runtime takes the largest integers to mean the front, and the standard
     * the back. */
    bool may_be_largest = hn_dim_is_const(end)
                              ? end.constant == INT32_MAX || end.constant == INT64_MAX
                              : hn_dim_magnitude(end) >= INT32_MAX;
    if (step.constant < 0 && may_be_largest)
        return false;
    *out = (step.constant > 0 ? slice_forward : slice_backward)(
        pool, from_front(pool, start, size), from_front(pool, end, size), step.constant, size);
    return true;
}

static hone_status infer_slice(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list starts = hn_named_list(in, "starts"), ends = hn_named_list(in, "ends");
    hn_list list = hn_named_list(in, "axes"), steps = hn_named_list(in, "steps");
    int count = list.count > 0 ? list.count : starts.count;
    if (!x.ranked || count < 0 || count > x.rank || !hn_list_is_const(in, list))
        return hn_set_rank(in, 0, x.ranked ? x.rank : -1);
    bool readable = starts.count == count && ends.count == count;
    readable &= steps.count == count || steps.count == 0;
    bool tracked = hn_list_is_tracked(hn_input_list(in, 0));
    hn_view view = tracked ? hn_view_of(x) : (hn_view){0};
    hn_axes axes = hn_axes_of(x);
    uint64_t seen = 0;
    for (int i = 0; i < count; i++) {
        int axis;
        HN_TRY(hn_axis(in, list.count ? hn_list_at(in, list, i).constant : i, x.rank, &axis));
        hn_dim step = readable && steps.count ? hn_list_at(in, steps, i) : hn_dim_const(1);
        if (hn_dim_is(step, 0))
            return hn_invalid(in, "its step on axis %d is 0", axis);
        span s;
        if (!readable || seen >> axis & 1 ||
            !slice_axis(in->pool, hn_list_at(in, starts, i), hn_list_at(in, ends, i), step,
                        x.dims[axis], &s))
            s.first = s.count = hn_open_dim(in, 0, axis);
        seen |= UINT64_C(1) << axis;
        axes.dims[axis] = s.count;
        tracked &= hn_dim_is_const(s.first) && hn_dim_is_const(s.count) && s.count.constant > 0;
        if (tracked) {
            view.offset += s.first.constant * view.strides[axis];
            view.strides[axis] *= s.count.constant > 1 ? step.constant : 0;
        }
    }
    return hn_set_view(in, 0, hn_axes_shape(&axes), tracked ? &view : NULL);
}

static hone_status set_gathered(hn_infer *in, hn_shape shape, int axis)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list data = hn_input_list(in, 0), indices = hn_input_list(in, 1);
    int count = hn_tracked_count(in, 0, shape);
    if (count == 0 || !hn_list_is_tracked(data) || !hn_list_is_tracked(indices))
        return hn_set_shape(in, 0, shape);
    int64_t size = x.dims[axis].constant, inner = hn_shape_count_from(x, axis + 1);
    hn_elements elements = {0};
    for (int i = 0; i < count; i++) {
        hn_dim index = hn_list_at(in, indices, i / inner % indices.count);
        if (!hn_dim_is_const(index) || index.constant < -size || index.constant >= size)
            continue;
        int64_t row = i / inner / indices.count * size + (index.constant + size) % size;
        hn_elements_put(&elements, i, hn_list_at(in, data, row * inner + i % inner));
    }
    return hn_set_elements(in, 0, shape, &elements);
}

static hone_status infer_gather(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0), indices = hn_input_shape(in, 1);
    if (!x.ranked || !indices.ranked)
        return HONE_OK;
    bool quantized = in->node->op == HN_OP_MS_GatherBlockQuantized;
    int axis;
    HN_TRY(hn_axis(in, hn_attr_int(in->node, quantized ? "gather_axis" : "axis"), x.rank, &axis));
    hn_axes axes = {0};
    hn_axes_add_range(&axes, x, 0, axis);
    hn_axes_add_range(&axes, indices, 0, indices.rank);
    hn_axes_add_range(&axes, x, axis + 1, x.rank);
    if (!quantized)
        return set_gathered(in, hn_axes_shape(&axes), axis);
    /* Bytes hold several codes along the last axis. */
    hn_dtype stored = hn_input_type(in, 0)->dtype;
    int64_t bits = stored == HN_UINT8 ? hn_attr_int_or(in->node, "bits", 4) : 8;
    if (!stored || bits < 1 || bits > 8 || (bits < 8 && axis == x.rank - 1))
        return HONE_OK;
    if (bits < 8 && axes.rank <= HN_MOST_RANK)
        axes.dims[axes.rank - 1] = hn_dim_times(in->pool, axes.dims[axes.rank - 1], 8 / bits);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_gather_elements(hn_infer *in)
{
    return hn_set_shape(in, 0, hn_input_shape(in, 1));
}

static hone_status infer_gather_nd(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 1, 1, HN_MOST_RANK));
    hn_shape x = hn_input_shape(in, 0), indices = hn_input_shape(in, 1);
    if (!x.ranked || !indices.ranked || !hn_dim_is_const(indices.dims[indices.rank - 1]))
        return HONE_OK;
    int64_t batch = hn_attr_int(in->node, "batch_dims");
    int64_t depth = indices.dims[indices.rank - 1].constant;
    if (batch < 0 || batch > x.rank || depth > x.rank - batch)
        return hn_invalid(
            in, "%" PRId64 " batch axes and indices of length %" PRId64 " do not fit rank %d",
            batch, depth, x.rank);
    hn_axes axes = {0};
    hn_axes_add_range(&axes, indices, 0, indices.rank - 1);
    hn_axes_add_range(&axes, x, (int)(batch + depth), x.rank);
    return hn_set_axes(in, 0, &axes);
}

/* A scalar has no coordinates by the standard, and one in ONNX Runtime. */
static hone_status infer_non_zero(hn_infer *in)
{
    int rank = hn_input_shape(in, 0).rank;
    hn_dim coordinates = rank > 0 ? hn_dim_const(rank) : hn_open_dim(in, 0, 0);
    return hn_set_shape(in, 0, HN_SHAPE(coordinates, hn_open_dim(in, 0, 1)));
}

/* Compress and TopK keep some entries of one axis. Only TopK says how many. */
static hone_status infer_selection(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (in->node->op == HN_OP_Compress && !hn_attr_find(in->node, "axis"))
        return hn_set_rank(in, 0, 1);
    if (!x.ranked)
        return HONE_OK;
    int axis;
    HN_TRY(hn_axis_attr(in, x.rank, &axis));
    hn_axes axes = hn_axes_of(x);
    hn_list k = hn_named_list(in, in->node->schema->since < 10 ? "k" : "K");
    axes.dims[axis] = hn_list_single(in, k, axis);
    HN_TRY(hn_set_axes(in, 0, &axes));
    return hn_set_axes(in, 1, &axes);
}

static hone_status infer_unique(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    bool flattened = !hn_attr_find(in->node, "axis");
    int axis = 0;
    if (x.ranked && !flattened)
        HN_TRY(hn_axis_attr(in, x.rank, &axis));
    hn_dim distinct = hn_open_dim(in, -1, 0), all = hn_open_dim(in, 2, 0);
    if (x.ranked)
        all = flattened ? hn_dim_product(in->pool, x.dims, x.rank) : x.dims[axis];
    hn_axes axes = flattened ? (hn_axes){.rank = 1} : hn_axes_of(x);
    axes.dims[axis] = distinct;
    if (x.ranked || flattened)
        HN_TRY(hn_set_axes(in, 0, &axes));
    for (int i = 1; i <= 3; i++)
        HN_TRY(hn_set_shape(in, i, HN_SHAPE(i == 2 ? all : distinct)));
    return HONE_OK;
}

static hone_status infer_one_hot(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    int axis;
    HN_TRY(hn_axis_attr(in, x.rank + 1, &axis));
    hn_axes axes = {0};
    hn_axes_add_range(&axes, x, 0, axis);
    hn_axes_add(&axes, hn_list_single(in, hn_input_list(in, 1), axis));
    hn_axes_add_range(&axes, x, axis, x.rank);
    return hn_set_axes(in, 0, &axes);
}

hn_infer_rules hn_indexing_shapes = {
    [HN_OP_Compress] = infer_selection,
    [HN_OP_Gather] = infer_gather,
    [HN_OP_GatherElements] = infer_gather_elements,
    [HN_OP_GatherND] = infer_gather_nd,
    [HN_OP_NonZero] = infer_non_zero,
    [HN_OP_OneHot] = infer_one_hot,
    [HN_OP_Scatter] = hn_infer_same_shape,
    [HN_OP_ScatterElements] = hn_infer_same_shape,
    [HN_OP_ScatterND] = hn_infer_same_shape,
    [HN_OP_Slice] = infer_slice,
    [HN_OP_TensorScatter] = hn_infer_same_shape,
    [HN_OP_TopK] = infer_selection,
    [HN_OP_Unique] = infer_unique,
    [HN_OP_MS_GatherBlockQuantized] = infer_gather,
    [HN_OP_MS_GatherND] = infer_gather_nd,
};
