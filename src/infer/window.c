/* Convolutions and pools. */
#include "infer/rule.h"

/* Where an operator keeps its operands. */
typedef struct {
    hn_shape x, w;
    int weights; /* the input that holds them, or 0 for a pool */
    int spatial, first_spatial;
    hn_ints kernel, strides, dilations, pads;
    bool same, valid;
} window;

static int64_t item_or(hn_ints list, int index, int64_t fallback)
{
    return index < list.count ? list.items[index] : fallback;
}

static hone_status check_list(hn_infer *in, const char *name, hn_ints list, int count,
                              int64_t least)
{
    if (list.count && list.count != count)
        return hn_invalid(in, "'%s' has %d entries, and needs %d", name, list.count, count);
    for (int i = 0; i < list.count; i++)
        if (list.items[i] < least)
            return hn_invalid(in, "'%s' has the entry %" PRId64, name, list.items[i]);
    return HONE_OK;
}

/* `spatial` stays 0 if nothing tells the rank. */
static hone_status read_window(hn_infer *in, int weights, window *w)
{
    const hn_node *node = in->node;
    const char *padding = hn_attr_string(node, "auto_pad");
    *w = (window){.x = hn_input_shape(in, 0),
                  .w = weights ? hn_input_shape(in, weights) : HN_UNRANKED,
                  .weights = weights,
                  .first_spatial = hn_attr_int(node, "channels_last") ? 1 : 2,
                  .kernel = hn_attr_ints(node, "kernel_shape"),
                  .strides = hn_attr_ints(node, "strides"),
                  .dilations = hn_attr_ints(node, "dilations"),
                  .pads = hn_attr_ints(node, "pads"),
                  .same = hn_starts_with(padding, "SAME"),
                  .valid = hn_streq(padding, "VALID")};
    HN_TRY(hn_require_rank(in, 0, 3, HN_MOST_RANK));
    int rank = w->x.ranked ? w->x.rank : w->w.ranked ? w->w.rank : w->kernel.count + 2;
    if (rank <= 2 || rank > HN_MOST_RANK)
        return HONE_OK;
    if (weights)
        HN_TRY(hn_require_rank(in, weights, rank, rank));
    w->spatial = rank - 2;
    HN_TRY(check_list(in, "kernel_shape", w->kernel, w->spatial, 1));
    HN_TRY(check_list(in, "strides", w->strides, w->spatial, 1));
    HN_TRY(check_list(in, "dilations", w->dilations, w->spatial, 1));
    return check_list(in, "pads", w->pads, 2 * w->spatial, INT64_MIN);
}

/* How far the dilated kernel reaches. */
static hn_dim extent(const hn_infer *in, const window *w, int i)
{
    hn_dim size = w->kernel.count ? hn_dim_const(w->kernel.items[i])
                  : w->weights    ? hn_input_dim(in, w->weights, 2 + i)
                                  : hn_open_dim(in, -1, i);
    size = hn_dim_times(in->pool, hn_dim_plus(in->pool, size, -1), item_or(w->dilations, i, 1));
    return hn_dim_plus(in->pool, size, 1);
}

static hn_dim padded(const hn_infer *in, const window *w, int i, hn_dim size)
{
    size = hn_dim_plus(in->pool, size, item_or(w->pads, i, 0));
    return hn_dim_plus(in->pool, size, item_or(w->pads, w->spatial + i, 0));
}

/* With automatic padding, runtimes differ on whether explicit pads count. */
static bool has_both_paddings(const window *w, int i)
{
    return (w->same || w->valid) && (item_or(w->pads, i, 0) || item_or(w->pads, w->spatial + i, 0));
}

/* A last window that would start in the padding is dropped by ONNX Runtime, and by the standard
 * only from opset 22 on. False where that matters, or where VALID leaves the rounding in doubt. */
static bool round_up(const hn_infer *in, const window *w, int i, hn_dim slack, hn_dim *steps)
{
    hn_dim stride = hn_dim_const(item_or(w->strides, i, 1));
    hn_dim up = hn_dim_ceil_div(in->pool, slack, stride);
    if (w->valid)
        return hn_dim_same(up, *steps);
    hn_dim before =
        hn_dim_plus(in->pool, hn_input_dim(in, 0, w->first_spatial + i), item_or(w->pads, i, 0));
    hn_dim last = hn_dim_floor_div(in->pool, hn_dim_plus(in->pool, before, -1), stride);
    *steps = hn_dim_min(in->pool, up, last);
    hn_dim reach = hn_dim_add(in->pool, slack, stride);
    if (hn_dim_at_most(in->pool, reach, before) == HN_YES)
        *steps = up;
    return hn_dim_same(*steps, up) || in->node->schema->since >= 22;
}

static bool slide(const hn_infer *in, const window *w, int i, hn_dim *out)
{
    hn_dim size = hn_input_dim(in, 0, w->first_spatial + i);
    hn_dim stride = hn_dim_const(item_or(w->strides, i, 1));
    if (has_both_paddings(w, i))
        return false;
    if (w->same) {
        *out = hn_dim_ceil_div(in->pool, size, stride);
        /* ONNX Runtime pads a pool as if it were not dilated. */
        return w->weights || item_or(w->dilations, i, 1) == 1;
    }
    hn_dim slack = hn_dim_sub(in->pool, padded(in, w, i, size), extent(in, w, i));
    hn_dim steps = hn_dim_floor_div(in->pool, slack, stride);
    if (hn_attr_int(in->node, "ceil_mode")) {
        if (!round_up(in, w, i, slack, &steps))
            return false;
    } else if (hn_dim_highest(slack) < 0) { /* some runtimes round toward zero */
        return false;
    }
    *out = hn_dim_plus(in->pool, steps, 1);
    return hn_dim_highest(*out) >= 0;
}

static bool spread(const hn_infer *in, const window *w, int i, hn_dim *out)
{
    hn_ints stated = hn_attr_ints(in->node, "output_shape");
    if (stated.count) {
        int leading = stated.count - w->spatial; /* some files list the batch and channels too */
        *out = hn_dim_const(leading < 0 ? -1 : stated.items[leading + i]);
        return out->constant >= 0;
    }
    hn_dim size = hn_input_dim(in, 0, 2 + i);
    int64_t stride = item_or(w->strides, i, 1);
    int64_t extra = item_or(hn_attr_ints(in->node, "output_padding"), i, 0);
    hn_dim full = hn_dim_times(in->pool, hn_dim_plus(in->pool, size, -1), stride);
    full = hn_dim_plus(in->pool, hn_dim_add(in->pool, full, extent(in, w, i)), extra);
    if (w->same) { /* runtimes differ unless the padding comes out as the standard assumes */
        *out = hn_dim_times(in->pool, size, stride);
        return extra == 0 && hn_dim_at_most(in->pool, *out, full) == HN_YES;
    }
    *out = hn_dim_sub(in->pool, full, padded(in, w, i, hn_dim_const(0)));
    return !has_both_paddings(w, i);
}

typedef bool axis_rule(const hn_infer *in, const window *w, int i, hn_dim *out);

/* A MaxPool's indices have the shape of its values. */
static hone_status set_windowed(hn_infer *in, const window *w, hn_dim channels, axis_rule *rule)
{
    if (w->spatial == 0)
        return HONE_OK;
    hn_axes axes = {.rank = w->spatial + 2, .dims = {hn_input_dim(in, 0, 0)}};
    axes.dims[w->first_spatial == 1 ? w->spatial + 1 : 1] = channels;
    for (int i = 0; i < w->spatial; i++)
        if (!rule(in, w, i, &axes.dims[w->first_spatial + i]))
            axes.dims[w->first_spatial + i] = hn_open_dim(in, 0, w->first_spatial + i);
    HN_TRY(hn_set_axes(in, 0, &axes));
    return hn_set_axes(in, 1, &axes);
}

static hn_dim input_channels(const hn_infer *in, const window *w)
{
    return hn_input_dim(in, 0, w->first_spatial == 1 ? -1 : 1);
}

static hone_status infer_conv(hn_infer *in)
{
    hn_op op = in->node->op;
    window w;
    HN_TRY(read_window(in, op == HN_OP_QLinearConv || op == HN_OP_MS_QLinearConv ? 3 : 1, &w));
    if (w.x.ranked && w.w.ranked) {
        hn_dim taken = hn_dim_times(in->pool, w.w.dims[1], hn_attr_int_or(in->node, "group", 1));
        HN_TRY(hn_unify(in, "the channels of its weight and its input", &taken,
                        input_channels(in, &w)));
    }
    return set_windowed(in, &w, hn_input_dim(in, w.weights, 0), slide);
}

static hone_status infer_conv_transpose(hn_infer *in)
{
    window w;
    HN_TRY(read_window(in, 1, &w));
    hn_dim channels =
        hn_dim_times(in->pool, hn_input_dim(in, 1, 1), hn_attr_int(in->node, "group"));
    return set_windowed(in, &w, channels, spread);
}

static hone_status infer_pool(hn_infer *in)
{
    window w;
    HN_TRY(read_window(in, 0, &w));
    return set_windowed(in, &w, input_channels(in, &w), slide);
}

static hone_status infer_max_unpool(hn_infer *in)
{
    window w;
    HN_TRY(read_window(in, 0, &w));
    hn_list stated = hn_input_list(in, 2);
    if (!stated.given)
        return set_windowed(in, &w, input_channels(in, &w), spread);
    if (stated.count != w.spatial + 2 || w.spatial == 0)
        return hn_set_rank(in, 0, w.spatial ? w.spatial + 2 : -1);
    hn_axes axes = {0};
    for (int i = 0; i < stated.count; i++)
        hn_axes_add(&axes, hn_list_at(in, stated, i));
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_global_pool(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 0, 2, HN_MOST_RANK));
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    int channels = hn_attr_int(in->node, "channels_last") ? x.rank - 1 : 1;
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++)
        hn_axes_add(&axes, i == 0 || i == channels ? x.dims[i] : hn_dim_const(1));
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_causal_conv(hn_infer *in)
{
    hn_dim history = hn_dim_plus(in->pool, hn_input_dim(in, 1, 2), -1);
    history = hn_dim_times(in->pool, history, hn_attr_int_or(in->node, "dilation", 1));
    HN_TRY(hn_infer_same_shape(in));
    return hn_set_shape(in, 1, HN_SHAPE(hn_input_dim(in, 0, 0), hn_input_dim(in, 0, 1), history));
}

hn_infer_rules hn_window_shapes = {
    [HN_OP_Conv] = infer_conv,
    [HN_OP_ConvInteger] = infer_conv,
    [HN_OP_DeformConv] = infer_conv,
    [HN_OP_QLinearConv] = infer_conv,
    [HN_OP_MS_FusedConv] = infer_conv,
    [HN_OP_MS_QLinearConv] = infer_conv,
    [HN_OP_ConvTranspose] = infer_conv_transpose,
    [HN_OP_CausalConvWithState] = infer_causal_conv,
    [HN_OP_AveragePool] = infer_pool,
    [HN_OP_LpPool] = infer_pool,
    [HN_OP_MaxPool] = infer_pool,
    [HN_OP_MS_QLinearAveragePool] = infer_pool,
    [HN_OP_MaxUnpool] = infer_max_unpool,
    [HN_OP_GlobalAveragePool] = infer_global_pool,
    [HN_OP_GlobalLpPool] = infer_global_pool,
    [HN_OP_GlobalMaxPool] = infer_global_pool,
    [HN_OP_MS_QLinearGlobalAveragePool] = infer_global_pool,
};
