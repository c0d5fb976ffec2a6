/* Operators that read a shape, or give the same elements another one. */
#include "infer/rule.h"

static int clamp_axis(int64_t axis, int rank)
{
    if (axis < 0)
        return axis < -rank ? 0 : (int)axis + rank;
    return axis > rank ? rank : (int)axis;
}

static hone_status infer_shape(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return hn_set_rank(in, 0, 1);
    int start = clamp_axis(hn_attr_int(in->node, "start"), x.rank);
    int end = clamp_axis(hn_attr_int_or(in->node, "end", x.rank), x.rank);
    hn_elements elements = {0};
    for (int i = start; i < end; i++)
        hn_elements_put(&elements, i - start, x.dims[i]);
    return hn_set_elements(in, 0, HN_SHAPE(hn_dim_const(end > start ? end - start : 0)), &elements);
}

static hone_status infer_size(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_elements elements = {0};
    if (x.ranked)
        hn_elements_put(&elements, 0, hn_dim_product(in->pool, x.dims, x.rank));
    return hn_set_elements(in, 0, HN_SCALAR, &elements);
}

static bool is_among(hn_dim dim, hn_shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        if (hn_dim_same(dim, shape.dims[i]))
            return true;
    return false;
}

/* Reads the target into `axes`, with copied sizes filled in. *inferred is where the -1 is. */
static hone_status read_target(hn_infer *in, hn_list target, hn_axes *axes, int *inferred)
{
    hn_shape x = hn_input_shape(in, 0);
    bool copies = !hn_attr_int(in->node, "allowzero");
    for (int i = 0; i < target.count; i++) {
        hn_dim dim = hn_list_at(in, target, i);
        if (hn_dim_is(dim, -1)) {
            if (*inferred >= 0)
                return hn_invalid(in, "its target shape has -1 more than once");
            *inferred = i;
            dim = hn_dim_const(1);
        } else if (hn_dim_is(dim, 0) && copies) {
            if (x.ranked && i >= x.rank)
                return hn_invalid(in, "its target shape copies axis %d of a tensor of rank %d", i,
                                  x.rank);
            dim = hn_input_dim(in, 0, i);
        } else if (hn_dim_is_const(dim) && dim.constant < 0) {
            return hn_invalid(in, "its target shape has the size %" PRId64, dim.constant);
        }
        hn_axes_add(axes, dim);
    }
    return HONE_OK;
}

/* A size from elsewhere can be 0 while the tensor is not empty, and then copies a fixed axis. */
static bool may_copy_axis(const hn_infer *in, hn_dim dim, int axis, hn_dim total)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_dim rest;
    return !hn_attr_int(in->node, "allowzero") && hn_dim_lowest(dim) <= 0 && axis < x.rank &&
           hn_dim_is_const(x.dims[axis]) && !hn_dim_has_unknown(total) &&
           !hn_dim_divide(in->pool, total, dim, &rest);
}

/* A symbolic entry of the target stands for itself only if it is a size, and so not the -1 or the
 * 0 that ask for another. Makes unknowns of the rest, and returns the place of the only one. */
static int open_doubtful(const hn_infer *in, hn_axes *axes, hn_dim total, bool has_minus_one,
                         int *count)
{
    hn_shape x = hn_input_shape(in, 0);
    int place = -1;
    for (int i = 0; i < axes->rank; i++) {
        hn_dim dim = axes->dims[i], rest;
        bool of_sizes = hn_dim_magnitude(dim) < INT32_MAX;
        if (hn_dim_is_const(dim) || is_among(dim, x) ||
            (of_sizes && hn_dim_lowest(dim) >= 0 && !may_copy_axis(in, dim, i, total)))
            continue;
        /* There is no second -1, and a factor of the count is 0 only for an empty tensor. */
        if (has_minus_one && hn_dim_divide(in->pool, total, dim, &rest))
            continue;
        axes->dims[i] = hn_open_dim(in, 0, i);
        place = i;
        ++*count;
    }
    return place;
}

static hone_status infer_reshape(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list target = hn_named_list(in, "shape");
    if (!target.given || target.count < 0 || target.count > HN_MOST_RANK)
        return HONE_OK;
    hn_axes axes = {0};
    int inferred = -1, doubtful = 0;
    HN_TRY(read_target(in, target, &axes, &inferred));
    hn_dim total = hn_dim_product(in->pool, x.dims, x.rank);
    hn_dim stated = hn_dim_product(in->pool, axes.dims, axes.rank);
    if (x.ranked && inferred < 0) {
        if (hn_dim_same(total, stated) && (!hn_dim_is(total, 0) || hn_list_is_const(in, target)))
            return hn_set_reshaped(in, 0, hn_axes_shape(&axes));
        HN_TRY(hn_unify(in, "the element counts of its input and its target", &stated, total));
    }
    int place = open_doubtful(in, &axes, total, inferred >= 0, &doubtful);
    if (inferred < 0 && doubtful != 1)
        return hn_set_axes(in, 0, &axes);

    place = inferred >= 0 ? inferred : place;
    axes.dims[place] = hn_dim_const(1);
    hn_dim rest = hn_dim_product(in->pool, axes.dims, axes.rank);
    bool fixed = x.ranked && hn_dim_is_const(total) && hn_dim_is_const(rest);
    if (fixed && rest.constant > 0 && total.constant % rest.constant != 0)
        return hn_invalid(in, "%" PRId64 " elements cannot be split into parts of %" PRId64,
                          total.constant, rest.constant);
    bool solvable = x.ranked && !hn_dim_is(rest, 0) && (fixed || !hn_dim_is(total, 0));
    axes.dims[place] =
        solvable ? hn_dim_floor_div(in->pool, total, rest) : hn_open_dim(in, 0, place);
    return hn_set_reshaped(in, 0, hn_axes_shape(&axes));
}

/* [B, S, 768] at axis 2 gives [B*S, 768]; a later Reshape can divide S back out. */
static hone_status infer_flatten(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    int64_t axis = hn_attr_int(in->node, "axis");
    if (!x.ranked)
        return hn_set_rank(in, 0, 2);
    if (axis < -x.rank || axis > x.rank)
        return hn_invalid(in, "axis %" PRId64 " is out of range for rank %d", axis, x.rank);
    int split = clamp_axis(axis, x.rank);
    hn_axes axes = hn_axes_of(x);
    hn_dim rows = hn_dim_product(in->pool, axes.dims, split);
    hn_dim columns = hn_dim_product(in->pool, axes.dims + split, x.rank - split);
    return hn_set_reshaped(in, 0, HN_SHAPE(rows, columns));
}

/* False if that depends on a symbol. */
static bool find_ones(const hn_infer *in, hn_shape x, uint64_t *ones)
{
    for (int i = 0; i < x.rank; i++) {
        hn_truth one = hn_dim_equal(in->pool, x.dims[i], hn_dim_const(1));
        if (one == HN_MAYBE)
            return false;
        *ones |= (uint64_t)(one == HN_YES) << i;
    }
    return true;
}

static hone_status infer_squeeze(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list list = hn_named_list(in, "axes");
    if (!x.ranked)
        return HONE_OK;
    if (!hn_list_is_const(in, list))
        return hn_set_rank(in, 0, list.count == 1 ? x.rank - 1 : -1);
    uint64_t dropped;
    HN_TRY(hn_list_axes(in, list, x.rank, &dropped));
    /* An empty list drops no axis by the standard, and every 1 in ONNX Runtime. */
    if (list.count == 0 && (!find_ones(in, x, &dropped) || (list.given && dropped)))
        return HONE_OK;
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++) {
        if (!(dropped >> i & 1))
            hn_axes_add(&axes, x.dims[i]);
        else if (hn_dim_is_const(x.dims[i]) && x.dims[i].constant != 1)
            return hn_invalid(in, "axis %d has size %" PRId64 ", not 1", i, x.dims[i].constant);
    }
    return hn_set_reshaped(in, 0, hn_axes_shape(&axes));
}

static hone_status infer_unsqueeze(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list list = hn_named_list(in, in->node->op == HN_OP_Unsqueeze ? "axes" : "axis");
    if (!x.ranked || list.count < 0 || list.count > HN_MOST_RANK - x.rank)
        return HONE_OK;
    int rank = x.rank + list.count, taken = 0;
    if (!hn_list_is_const(in, list))
        return hn_set_rank(in, 0, rank);
    uint64_t added;
    HN_TRY(hn_list_axes(in, list, rank, &added));
    hn_axes axes = {0};
    for (int i = 0; i < rank; i++) {
        if (!(added >> i & 1) && taken == x.rank)
            return hn_invalid(in, "it names an axis twice");
        hn_axes_add(&axes, added >> i & 1 ? hn_dim_const(1) : x.dims[taken++]);
    }
    return hn_set_reshaped(in, 0, hn_axes_shape(&axes));
}

static hone_status infer_expand(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list list = hn_input_list(in, 1);
    if (!x.ranked || list.count < 0 || list.count > HN_MOST_RANK)
        return HONE_OK;
    hn_axes axes = hn_axes_of(x), target = {0};
    for (int i = 0; i < list.count; i++) {
        hn_dim dim = hn_list_at(in, list, i);
        if (hn_dim_is_const(dim) && dim.constant < 0)
            return hn_invalid(in, "its target shape has the size %" PRId64, dim.constant);
        hn_axes_add(&target, dim);
    }
    HN_TRY(hn_broadcast(in, &axes, hn_axes_shape(&target)));
    if (!hn_list_is_tracked(hn_input_list(in, 0)))
        return hn_set_axes(in, 0, &axes);
    hn_view view = hn_view_broadcast(x, axes.rank);
    return hn_set_view(in, 0, hn_axes_shape(&axes), &view);
}

hn_infer_rules hn_reshape_shapes = {
    [HN_OP_Expand] = infer_expand,       [HN_OP_Flatten] = infer_flatten,
    [HN_OP_Reshape] = infer_reshape,     [HN_OP_Shape] = infer_shape,
    [HN_OP_Size] = infer_size,           [HN_OP_Squeeze] = infer_squeeze,
    [HN_OP_Unsqueeze] = infer_unsqueeze, [HN_OP_MS_ExpandDims] = infer_unsqueeze,
};
