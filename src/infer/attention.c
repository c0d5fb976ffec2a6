/* Attention, in the standard's form and in ONNX Runtime's. */
#include "infer/rule.h"

/* A query, key or value, whether its heads are packed into the last axis or have their own. */
typedef struct {
    hn_dim batch, count, length, size;
} heads;

static hn_dim attr_dim(const hn_infer *in, const char *name)
{
    return hn_dim_const(hn_attr_int(in->node, name));
}

static heads heads_of(const hn_infer *in, int input, hn_dim count)
{
    hn_dim batch = hn_input_dim(in, input, 0), second = hn_input_dim(in, input, 1);
    if (hn_input_shape(in, input).rank == 4)
        return (heads){batch, second, hn_input_dim(in, input, 2), hn_input_dim(in, input, 3)};
    return (heads){batch, count, second,
                   hn_dim_floor_div(in->pool, hn_input_dim(in, input, 2), count)};
}

static bool has_heads(const hn_infer *in, int input, hn_dim count)
{
    int rank = hn_input_shape(in, input).rank;
    return rank == 4 || (rank == 3 && count.constant > 0);
}

static hn_dim with_past(const hn_infer *in, hn_dim length, int past, int axis)
{
    if (!hn_input(in->node, past))
        return length;
    return hn_dim_add(in->pool, hn_input_dim(in, past, axis), length);
}

static hone_status set_cache(hn_infer *in, int output, heads h, int past)
{
    return hn_set_shape(in, output,
                        HN_SHAPE(h.batch, h.count, with_past(in, h.length, past, 2), h.size));
}

static hone_status set_packed(hn_infer *in, heads query, hn_dim size)
{
    hn_dim hidden = hn_dim_mul(in->pool, query.count, size);
    return hn_set_shape(in, 0, HN_SHAPE(query.batch, query.length, hidden));
}

static hone_status infer_attention(hn_infer *in)
{
    hn_dim q_count = attr_dim(in, "q_num_heads"), kv_count = attr_dim(in, "kv_num_heads");
    HN_TRY(hn_require_rank(in, 0, 3, 4));
    if (!has_heads(in, 0, q_count) || !has_heads(in, 1, kv_count) || !has_heads(in, 2, kv_count))
        return HONE_OK;
    heads q = heads_of(in, 0, q_count), k = heads_of(in, 1, kv_count),
          v = heads_of(in, 2, kv_count);
    if (hn_input_shape(in, 0).rank == 4)
        HN_TRY(hn_set_shape(in, 0, HN_SHAPE(q.batch, q.count, q.length, v.size)));
    else if (hn_input_shape(in, 2).rank == 3 && hn_dim_same(q_count, kv_count))
        HN_TRY(hn_set_shape(in, 0, HN_SHAPE(q.batch, q.length, hn_input_dim(in, 2, 2))));
    else
        HN_TRY(set_packed(in, q, v.size));
    HN_TRY(set_cache(in, 1, k, 4));
    HN_TRY(set_cache(in, 2, v, 5));
    return hn_set_shape(in, 3, HN_SHAPE(q.batch, q.count, q.length, with_past(in, k.length, 4, 2)));
}

static hone_status infer_linear_attention(hn_infer *in)
{
    hn_dim q_count = attr_dim(in, "q_num_heads"), kv_count = attr_dim(in, "kv_num_heads");
    hn_dim v_count = attr_dim(in, "v_num_heads");
    if (q_count.constant <= 0 || kv_count.constant <= 0)
        return HONE_OK;
    heads q = heads_of(in, 0, q_count),
          v = heads_of(in, 2, v_count.constant > 0 ? v_count : kv_count);
    hn_dim key_size = q.size;
    q.count = v_count.constant > 0 ? v_count : q_count;
    HN_TRY(set_packed(in, q, v.size));
    HN_TRY(hn_set_shape(in, 1, HN_SHAPE(q.batch, v.count, key_size, v.size)));
    return hn_set_shape(in, 2, HN_SHAPE(q.batch, q.length, v.count, key_size, v.size));
}

/* It projects its input itself, and keeps keys and values in one cache. */
static hone_status infer_projecting_attention(hn_infer *in)
{
    hn_ints sizes = hn_attr_ints(in->node, "qkv_hidden_sizes");
    hn_dim batch = hn_input_dim(in, 0, 0), length = hn_input_dim(in, 0, 1);
    hn_dim hidden = sizes.count == 3
                        ? hn_dim_const(sizes.items[2])
                        : hn_dim_floor_div(in->pool, hn_input_dim(in, 1, 1), hn_dim_const(3));
    HN_TRY(hn_set_shape(in, 0, HN_SHAPE(batch, length, hidden)));
    int past = in->node->op == HN_OP_MS_QAttention ? 8 : 4;
    if (hn_attr_int(in->node, "past_present_share_buffer"))
        return hn_set_shape(in, 1, hn_input_shape(in, past));
    hn_dim count = attr_dim(in, "num_heads");
    return hn_set_shape(in, 1,
                        HN_SHAPE(hn_dim_const(2), batch, count, with_past(in, length, past, 3),
                                 hn_dim_floor_div(in->pool, hidden, count)));
}

static hone_status infer_multi_head_attention(hn_infer *in)
{
    hn_dim count = attr_dim(in, "num_heads");
    int query_rank = hn_input_shape(in, 0).rank, value_rank = hn_input_shape(in, 2).rank;
    hn_dim hidden = hn_open_dim(in, 0, 2);
    if (value_rank == 3)
        hidden = hn_input_dim(in, 2, 2);
    else if (value_rank == 4)
        hidden = hn_dim_mul(in->pool, hn_input_dim(in, 2, 1), hn_input_dim(in, 2, 3));
    else if (query_rank == 5) /* [batch, length, heads, 3, size] */
        hidden = hn_dim_mul(in->pool, hn_input_dim(in, 0, 2), hn_input_dim(in, 0, 4));
    else if (query_rank == 3 && hn_input_shape(in, 1).rank == 5)
        hidden = hn_input_dim(in, 0, 2);
    HN_TRY(hn_set_shape(in, 0, HN_SHAPE(hn_input_dim(in, 0, 0), hn_input_dim(in, 0, 1), hidden)));
    bool shares_buffer = hn_input(in->node, 8);
    for (int i = 1; i <= 2; i++) {
        if (hn_input_shape(in, i).rank == 3 && !shares_buffer)
            HN_TRY(set_cache(in, i, heads_of(in, i, count), 5 + i));
        else if (hn_output(in->node, i))
            HN_TRY(hn_set_rank(in, i, 4));
    }
    return HONE_OK;
}

static hone_status infer_group_query_attention(hn_infer *in)
{
    hn_dim count = attr_dim(in, "num_heads"), kv_count = attr_dim(in, "kv_num_heads");
    bool packed = !hn_input(in->node, 1);
    hn_dim all = hn_dim_add(in->pool, count, hn_dim_times(in->pool, kv_count, packed ? 2 : 0));
    heads q = heads_of(in, 0, all);
    q.count = count;
    HN_TRY(packed ? set_packed(in, q, q.size) : hn_infer_same_shape(in));
    /* The cache's length depends on an input's value, and on whether its buffer is shared. */
    for (int i = 1; i <= 2; i++) {
        hn_dim size = hn_input(in->node, 2 + i) ? hn_input_dim(in, 2 + i, 3) : q.size;
        HN_TRY(hn_set_shape(in, i, HN_SHAPE(q.batch, kv_count, hn_open_dim(in, i, 2), size)));
    }
    return HONE_OK;
}

hn_infer_rules hn_attention_shapes = {
    [HN_OP_Attention] = infer_attention,
    [HN_OP_LinearAttention] = infer_linear_attention,
    [HN_OP_RotaryEmbedding] = hn_infer_same_shape,
    [HN_OP_MS_RotaryEmbedding] = hn_infer_same_shape,
    [HN_OP_MS_Attention] = infer_projecting_attention,
    [HN_OP_MS_QAttention] = infer_projecting_attention,
    [HN_OP_MS_GroupQueryAttention] = infer_group_query_attention,
    [HN_OP_MS_MultiHeadAttention] = infer_multi_head_attention,
};
