/* Operators on series: spectra, recurrent layers and text. */
#include "infer/rule.h"

static hn_dim one_side(const hn_infer *in, hn_dim length)
{
    return hn_dim_plus(in->pool, hn_dim_floor_div(in->pool, length, hn_dim_const(2)), 1);
}

static hn_dim transformed_length(const hn_infer *in, hn_dim length, int axis)
{
    hn_list stated = hn_input_list(in, 1);
    bool onesided = hn_attr_int(in->node, "onesided"), inverse = hn_attr_int(in->node, "inverse");
    if (stated.given && stated.count != 1)
        return hn_open_dim(in, 0, axis);
    if (stated.given)
        length = hn_list_at(in, stated, 0);
    else if (onesided && inverse)
        length = hn_dim_times(in->pool, hn_dim_plus(in->pool, length, -1), 2);
    return onesided && !inverse ? one_side(in, length) : length;
}

static hone_status infer_dft(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 0, 2, HN_MOST_RANK));
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    bool onesided = hn_attr_int(in->node, "onesided");
    hn_list stated = hn_named_list(in, "axis");
    hn_axes axes = hn_axes_of(x);
    if (!stated.given || (stated.count == 1 && hn_list_is_const(in, stated))) {
        int64_t usual = in->node->schema->since < 20 ? 1 : -2;
        int axis;
        HN_TRY(
            hn_axis(in, stated.given ? hn_list_at(in, stated, 0).constant : usual, x.rank, &axis));
        axes.dims[axis] = transformed_length(in, x.dims[axis], axis);
    } else if (onesided || hn_input(in->node, 1)) {
        for (int i = 0; i < x.rank; i++)
            axes.dims[i] = hn_open_dim(in, 0, i);
    }
    axes.dims[x.rank - 1] = hn_dim_const(onesided && hn_attr_int(in->node, "inverse") ? 1 : 2);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_stft(hn_infer *in)
{
    hn_list step = hn_input_list(in, 1), stated = hn_input_list(in, 3);
    hn_dim length = stated.count == 1 ? hn_list_at(in, stated, 0) : hn_input_dim(in, 2, 0);
    hn_dim frames = hn_open_dim(in, 0, 1);
    hn_dim slack = hn_dim_sub(in->pool, hn_input_dim(in, 0, 1), length);
    if (step.count == 1 && hn_dim_highest(slack) >= 0)
        frames =
            hn_dim_plus(in->pool, hn_dim_floor_div(in->pool, slack, hn_list_at(in, step, 0)), 1);
    hn_dim bins = hn_attr_int(in->node, "onesided") ? one_side(in, length) : length;
    return hn_set_shape(in, 0, HN_SHAPE(hn_input_dim(in, 0, 0), frames, bins, hn_dim_const(2)));
}

static hone_status infer_window_function(hn_infer *in)
{
    return hn_set_shape(in, 0, HN_SHAPE(hn_list_single(in, hn_input_list(in, 0), 0)));
}

static hone_status infer_mel_weights(hn_infer *in)
{
    hn_list length = hn_input_list(in, 1);
    hn_dim bins =
        length.count == 1 ? one_side(in, hn_list_at(in, length, 0)) : hn_open_dim(in, 0, 0);
    return hn_set_shape(in, 0, HN_SHAPE(bins, hn_list_single(in, hn_input_list(in, 0), 1)));
}

static hone_status infer_recurrent(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 0, 3, 3));
    bool batch_first = hn_attr_int(in->node, "layout");
    bool both_ways = hn_streq(hn_attr_string(in->node, "direction"), "bidirectional");
    hn_dim steps = hn_input_dim(in, 0, batch_first), batch = hn_input_dim(in, 0, !batch_first);
    hn_dim ways = hn_dim_const(both_ways ? 2 : 1);
    hn_dim hidden = hn_input_dim(in, 2, in->node->op == HN_OP_MS_DynamicQuantizeLSTM ? 1 : 2);
    if (hn_attr_find(in->node, "hidden_size"))
        hidden = hn_dim_const(hn_attr_int(in->node, "hidden_size"));
    HN_TRY(hn_set_shape(in, 0,
                        batch_first ? HN_SHAPE(batch, steps, ways, hidden)
                                    : HN_SHAPE(steps, ways, batch, hidden)));
    for (int i = 1; i <= 2; i++)
        HN_TRY(hn_set_shape(
            in, i, batch_first ? HN_SHAPE(batch, ways, hidden) : HN_SHAPE(ways, batch, hidden)));
    return HONE_OK;
}

/* Both take one row or several, and change its length. */
static hone_status infer_text(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 0, 0, 2));
    hn_shape x = hn_input_shape(in, 0);
    if (x.rank == 0)
        return HONE_OK;
    hn_ints indexes = hn_attr_ints(in->node, "ngram_indexes");
    int64_t last = -1;
    for (int i = 0; i < indexes.count; i++)
        last = indexes.items[i] > last ? indexes.items[i] : last;
    hn_axes axes = hn_axes_of(x);
    axes.dims[x.rank - 1] =
        last >= 0 ? hn_dim_plus(in->pool, hn_dim_const(last), 1) : hn_open_dim(in, 0, x.rank - 1);
    return hn_set_axes(in, 0, &axes);
}

hn_infer_rules hn_signal_shapes = {
    [HN_OP_DFT] = infer_dft,
    [HN_OP_STFT] = infer_stft,
    [HN_OP_BlackmanWindow] = infer_window_function,
    [HN_OP_HammingWindow] = infer_window_function,
    [HN_OP_HannWindow] = infer_window_function,
    [HN_OP_MelWeightMatrix] = infer_mel_weights,
    [HN_OP_GRU] = infer_recurrent,
    [HN_OP_LSTM] = infer_recurrent,
    [HN_OP_RNN] = infer_recurrent,
    [HN_OP_MS_DynamicQuantizeLSTM] = infer_recurrent,
    [HN_OP_StringNormalizer] = infer_text,
    [HN_OP_TfIdfVectorizer] = infer_text,
};
