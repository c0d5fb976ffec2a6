/* Matrix products. */
#include "infer/rule.h"

static hone_status multiply(hn_infer *in, hn_shape a, hn_shape b)
{
    if (!a.ranked || !b.ranked)
        return HONE_OK;
    if (a.rank == 0 || b.rank == 0)
        return hn_invalid(in, "it cannot multiply a scalar");
    hn_dim inner = a.dims[a.rank - 1];
    HN_TRY(hn_unify(in, "the inner sizes of its matrices", &inner,
                    b.dims[b.rank > 1 ? b.rank - 2 : 0]));
    hn_axes axes = {0};
    hn_axes_add_range(&axes, a, 0, a.rank - 2);
    HN_TRY(hn_broadcast(in, &axes, (hn_shape){true, b.rank > 2 ? b.rank - 2 : 0, b.dims}));
    if (a.rank > 1)
        hn_axes_add(&axes, a.dims[a.rank - 2]);
    if (b.rank > 1)
        hn_axes_add(&axes, b.dims[b.rank - 1]);
    return hn_set_axes(in, 0, &axes);
}

/* Quantized operators have the scale and zero point of the first operand before the second. */
static int second_operand(const hn_infer *in)
{
    return in->node->op == HN_OP_QLinearMatMul || in->node->op == HN_OP_MS_QGemm ? 3 : 1;
}

static hone_status infer_matmul(hn_infer *in)
{
    return multiply(in, hn_input_shape(in, 0), hn_input_shape(in, second_operand(in)));
}

/* With `batch`, the first axis holds the rows, and those after it the batch. */
static hn_shape transposed(hn_shape x, bool batch, bool matrix, hn_axes *room)
{
    if (x.rank < 2)
        return x;
    hn_dim rows = x.dims[batch ? 0 : x.rank - 2], columns = x.dims[x.rank - 1];
    hn_axes_add_range(room, x, batch, x.rank - 2 + batch);
    hn_axes_add(room, matrix ? columns : rows);
    hn_axes_add(room, matrix ? rows : columns);
    return hn_axes_shape(room);
}

static hone_status infer_transposing_matmul(hn_infer *in)
{
    const hn_node *node = in->node;
    hn_axes a = {0}, b = {0};
    return multiply(in,
                    transposed(hn_input_shape(in, 0), hn_attr_int(node, "transBatchA"),
                               hn_attr_int(node, "transA"), &a),
                    transposed(hn_input_shape(in, 1), hn_attr_int(node, "transBatchB"),
                               hn_attr_int(node, "transB"), &b));
}

static hone_status infer_gemm(hn_infer *in)
{
    int b = second_operand(in);
    bool flip_a = hn_attr_int(in->node, "transA"), flip_b = hn_attr_int(in->node, "transB");
    HN_TRY(hn_require_rank(in, b, 2, 2));
    hn_shape weights = HN_SHAPE(hn_input_dim(in, b, flip_b), hn_input_dim(in, b, !flip_b));
    if (in->node->schema->since >= 29) { /* the first operand may have any rank */
        hn_axes room = {0};
        return multiply(in, transposed(hn_input_shape(in, 0), false, flip_a, &room), weights);
    }
    if (hn_input_shape(in, 0).rank == 1) /* ONNX Runtime's kernel takes it for a row */
        return hn_set_rank(in, 0, 2);
    HN_TRY(hn_require_rank(in, 0, 2, 2));
    return multiply(in, HN_SHAPE(hn_input_dim(in, 0, flip_a), hn_input_dim(in, 0, !flip_a)),
                    weights);
}

static hone_status infer_packed_matmul(hn_infer *in)
{
    hn_dim k = hn_dim_const(hn_attr_int(in->node, "K"));
    return multiply(in, hn_input_shape(in, 0),
                    HN_SHAPE(k, hn_dim_const(hn_attr_int(in->node, "N"))));
}

static hone_status infer_grouped_matmul(hn_infer *in)
{
    hn_dim columns = hn_input_dim(in, 1, hn_attr_int(in->node, "transB") ? 1 : 2);
    return hn_set_shape(in, 0, HN_SHAPE(hn_input_dim(in, 0, 0), hn_input_dim(in, 2, 1), columns));
}

static hone_status infer_det(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 0, 2, HN_MOST_RANK));
    hn_shape x = hn_input_shape(in, 0);
    return x.ranked ? hn_set_shape(in, 0, (hn_shape){true, x.rank - 2, x.dims}) : HONE_OK;
}

/* Einsum's labels so far, indexed by their ASCII letter. */
typedef struct {
    hn_dim sizes['z' + 1];
    int uses['z' + 1];
    hn_axes ellipsis;
} einsum;

/* An operand's labels, with the ellipsis as one '.'. */
typedef struct {
    char labels[HN_MOST_RANK + 1];
    int count;
    bool has_ellipsis;
} subscript;

/* Stops at a comma, an arrow or the end. False for anything else that is not a label. */
static bool read_subscript(const char **text, subscript *out)
{
    *out = (subscript){0};
    for (char c; (c = **text) && c != ',' && c != '-'; ++*text) {
        if (c == ' ')
            continue;
        if (hn_starts_with(*text, "...") && !out->has_ellipsis) {
            out->has_ellipsis = true;
            *text += 2;
        } else if (!hn_is_letter(c)) {
            return false;
        }
        if (out->count > HN_MOST_RANK)
            return false;
        out->labels[out->count++] = c;
    }
    return true;
}

static hone_status bind_labels(hn_infer *in, einsum *e, const subscript *s, hn_shape x)
{
    int named = s->count - s->has_ellipsis, axis = 0;
    if (s->has_ellipsis ? x.rank < named : x.rank != named)
        return hn_invalid(in, "its equation has %d labels for an input of rank %d", named, x.rank);
    for (int i = 0; i < s->count; i++) {
        int label = (unsigned char)s->labels[i];
        if (label == '.') {
            if (x.rank > named)
                HN_TRY(hn_broadcast(in, &e->ellipsis,
                                    (hn_shape){true, x.rank - named, x.dims + axis}));
            axis += x.rank - named;
            continue;
        }
        hn_dim size = x.dims[axis++];
        e->sizes[label] =
            e->uses[label]++ ? hn_dim_broadcast(in->pool, e->sizes[label], size) : size;
    }
    return HONE_OK;
}

static hone_status set_einsum_output(hn_infer *in, const einsum *e, const char *text)
{
    hn_axes axes = {0};
    if (!*text) {
        axes = e->ellipsis;
        for (int label = 'A'; label <= 'z'; label++)
            if (e->uses[label] == 1)
                hn_axes_add(&axes, e->sizes[label]);
        return hn_set_axes(in, 0, &axes);
    }
    subscript s;
    if (!hn_starts_with(text, "->"))
        return HONE_OK;
    text += 2;
    if (!read_subscript(&text, &s) || *text)
        return HONE_OK;
    for (int i = 0; i < s.count; i++) {
        int label = (unsigned char)s.labels[i];
        if (label == '.')
            hn_axes_add_range(&axes, hn_axes_shape(&e->ellipsis), 0, e->ellipsis.rank);
        else if (e->uses[label])
            hn_axes_add(&axes, e->sizes[label]);
        else
            return hn_invalid(in, "its equation has '%c' in the output alone", label);
    }
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_einsum(hn_infer *in)
{
    const char *text = hn_attr_string(in->node, "equation");
    einsum e = {0};
    for (int i = 0; i < in->node->input_count; i++) {
        subscript s;
        if ((i > 0 && *text++ != ',') || !read_subscript(&text, &s) ||
            !hn_input_shape(in, i).ranked)
            return HONE_OK;
        HN_TRY(bind_labels(in, &e, &s, hn_input_shape(in, i)));
    }
    return set_einsum_output(in, &e, text);
}

hn_infer_rules hn_matrix_shapes = {
    [HN_OP_Det] = infer_det,
    [HN_OP_Einsum] = infer_einsum,
    [HN_OP_GroupedMatMul] = infer_grouped_matmul,
    [HN_OP_Gemm] = infer_gemm,
    [HN_OP_MS_FusedGemm] = infer_gemm,
    [HN_OP_MS_QGemm] = infer_gemm,
    [HN_OP_MatMul] = infer_matmul,
    [HN_OP_MatMulInteger] = infer_matmul,
    [HN_OP_QLinearMatMul] = infer_matmul,
    [HN_OP_MS_DynamicQuantizeMatMul] = infer_matmul,
    [HN_OP_MS_GemmFastGelu] = infer_matmul,
    [HN_OP_MS_MatMulInteger16] = infer_matmul,
    [HN_OP_MS_MatMulIntegerToFloat] = infer_matmul,
    [HN_OP_MS_FusedMatMul] = infer_transposing_matmul,
    [HN_OP_MS_FusedMatMulActivation] = infer_transposing_matmul,
    [HN_OP_MS_TransposeMatMul] = infer_transposing_matmul,
    [HN_OP_MS_MatMulNBits] = infer_packed_matmul,
    [HN_OP_MS_Inverse] = hn_infer_same_shape,
};
