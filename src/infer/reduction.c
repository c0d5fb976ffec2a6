/* Reductions, normalizations and losses. */
#include "infer/rule.h"

static hn_axes reduced(hn_shape x, uint64_t set, bool keep)
{
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++)
        if (keep || !(set >> i & 1))
            hn_axes_add(&axes, set >> i & 1 ? hn_dim_const(1) : x.dims[i]);
    return axes;
}

/* Follows the reduction of a whole small tensor, such as the product of a shape. */
static hone_status set_reduced(hn_infer *in, hn_shape shape)
{
    hn_op op = in->node->op;
    hn_dim (*combine)(hn_dims *, hn_dim, hn_dim) = op == HN_OP_ReduceProd  ? hn_dim_mul
                                                   : op == HN_OP_ReduceSum ? hn_dim_add
                                                   : op == HN_OP_ReduceMin ? hn_dim_min
                                                   : op == HN_OP_ReduceMax ? hn_dim_max
                                                                           : NULL;
    hn_list source = hn_input_list(in, 0);
    if (!combine || !hn_list_is_tracked(source) || source.count > HN_MOST_ELEMENTS ||
        hn_tracked_count(in, 0, shape) != 1)
        return hn_set_shape(in, 0, shape);
    hn_dim result = hn_list_at(in, source, 0);
    for (int i = 1; i < source.count; i++)
        result = combine(in->pool, result, hn_list_at(in, source, i));
    hn_elements elements = {0};
    if (hn_dim_magnitude(result) < INT64_C(1) << 53) /* runtimes may go through doubles */
        hn_elements_put(&elements, 0, result);
    return hn_set_elements(in, 0, shape, &elements);
}

/* Which axes go is not known, but a 1 stays a 1. */
static hone_status reduce_unknown_axes(hn_infer *in, hn_shape x, hn_list list, bool keep)
{
    if (!keep)
        return hn_set_rank(in, 0, list.count == 1 ? x.rank - 1 : -1);
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++)
        hn_axes_add(&axes, hn_dim_is(x.dims[i], 1) ? x.dims[i] : hn_open_dim(in, 0, i));
    return hn_set_axes(in, 0, &axes);
}

hone_status hn_infer_reduce(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_list list = hn_named_list(in, "axes");
    bool keep = hn_attr_int_or(in->node, "keepdims", 1);
    if (list.count == 0 && hn_attr_int(in->node, "noop_with_empty_axes"))
        return hn_infer_same_shape(in);
    if (!x.ranked)
        return list.count == 0 && !keep ? hn_set_shape(in, 0, HN_SCALAR) : HONE_OK;
    if (!hn_list_is_const(in, list))
        return reduce_unknown_axes(in, x, list, keep);
    uint64_t set = UINT64_MAX;
    if (list.count > 0 && x.rank > 0)
        HN_TRY(hn_list_axes(in, list, x.rank, &set));
    hn_axes axes = reduced(x, set, keep);
    return set_reduced(in, hn_axes_shape(&axes));
}

static hone_status infer_arg_extreme(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (x.rank == 0)
        return HONE_OK;
    int axis;
    HN_TRY(hn_axis_attr(in, x.rank, &axis));
    hn_axes axes = reduced(x, UINT64_C(1) << axis, hn_attr_int(in->node, "keepdims"));
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_batch_normalization(hn_infer *in)
{
    HN_TRY(hn_infer_same_shape(in));
    for (int i = 1; i < in->node->output_count; i++)
        HN_TRY(hn_set_shape(in, i, hn_input_shape(in, 3)));
    return HONE_OK;
}

/* The further outputs are statistics over the axes from `axis` on. */
static hone_status infer_layer_normalization(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    int axis;
    HN_TRY(hn_axis_attr(in, x.rank, &axis));
    HN_TRY(hn_infer_same_shape(in));
    hn_axes statistics = reduced(x, UINT64_MAX << axis, true);
    for (int i = 1; i < in->node->output_count; i++)
        HN_TRY(hn_set_axes(in, i, &statistics));
    return HONE_OK;
}

static hone_status infer_skip_normalization(hn_infer *in)
{
    HN_TRY(hn_infer_same_shape(in));
    return hn_set_shape(in, 3, hn_input_shape(in, 0));
}

static hone_status infer_embed_normalization(hn_infer *in)
{
    hn_dim batch = hn_input_dim(in, 0, 0);
    hn_shape embedded = HN_SHAPE(batch, hn_input_dim(in, 0, 1), hn_input_dim(in, 2, 1));
    HN_TRY(hn_set_shape(in, 0, embedded));
    HN_TRY(hn_set_shape(in, 1, HN_SHAPE(batch)));
    return hn_set_shape(in, 2, embedded);
}

static hone_status infer_loss(hn_infer *in)
{
    bool each = hn_streq(hn_attr_string(in->node, "reduction"), "none");
    HN_TRY(hn_set_shape(in, 0, each ? hn_input_shape(in, 1) : HN_SCALAR));
    return hn_set_shape(in, 1, hn_input_shape(in, 0));
}

/* An operator with a trait needs a row only if it differs from the rest: see rule_for(). */
hn_infer_rules hn_reduction_shapes = {
    [HN_OP_MS_QLinearReduceMean] = hn_infer_reduce,
    [HN_OP_MS_ReduceSumInteger] = hn_infer_reduce,
    [HN_OP_ArgMax] = infer_arg_extreme,
    [HN_OP_ArgMin] = infer_arg_extreme,
    [HN_OP_BatchNormalization] = infer_batch_normalization,
    [HN_OP_LayerNormalization] = infer_layer_normalization,
    [HN_OP_RMSNormalization] = infer_layer_normalization,
    [HN_OP_SimplifiedLayerNormalization] = infer_layer_normalization,
    [HN_OP_MS_SkipLayerNormalization] = infer_skip_normalization,
    [HN_OP_MS_SkipSimplifiedLayerNormalization] = infer_skip_normalization,
    [HN_OP_MS_EmbedLayerNormalization] = infer_embed_normalization,
    [HN_OP_MS_QEmbedLayerNormalization] = infer_embed_normalization,
    [HN_OP_NegativeLogLikelihoodLoss] = infer_loss,
    [HN_OP_SoftmaxCrossEntropyLoss] = infer_loss,
    [HN_OP_CumProd] = hn_infer_same_shape,
    [HN_OP_CumSum] = hn_infer_same_shape,
    [HN_OP_GroupNormalization] = hn_infer_same_shape,
    [HN_OP_Hardmax] = hn_infer_same_shape,
    [HN_OP_InstanceNormalization] = hn_infer_same_shape,
    [HN_OP_LRN] = hn_infer_same_shape,
    [HN_OP_LogCumSumExp] = hn_infer_same_shape,
    [HN_OP_LogSoftmax] = hn_infer_same_shape,
    [HN_OP_LpNormalization] = hn_infer_same_shape,
    [HN_OP_MeanVarianceNormalization] = hn_infer_same_shape,
    [HN_OP_Softmax] = hn_infer_same_shape,
    [HN_OP_MS_BiasSoftmax] = hn_infer_same_shape,
    [HN_OP_MS_GroupNorm] = hn_infer_same_shape,
    [HN_OP_MS_QLinearSoftmax] = hn_infer_same_shape,
};
