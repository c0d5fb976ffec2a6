/* Operators that the target lacks, spelled out in simpler ones. The engine tries these rules only
 * at such an operator, and keeps a replacement only if the target has all of its parts. */
#include <math.h>

#include "passes/axes.h"

static void let_attribute(hn_patch *p, const char *name)
{
    hn_let_number(p, name, hn_attr_float(p->root, name));
}

static hn_value *expand_gelu(hn_patch *p)
{
    const hn_node *root = p->root;
    if (hn_input(root, 1)) {
        hn_let(p, "bias", hn_input(root, 1));
        hn_let(p, "x", hn_emit(p, "x + bias"));
    }
    bool tanh_form =
        root->op == HN_OP_MS_FastGelu || hn_streq(hn_attr_string(root, "approximate"), "tanh");
    if (root->op != HN_OP_Gelu && hn_can_make(p, HN_OP_Gelu))
        return hn_emit(p, tanh_form ? "Gelu<approximate = 'tanh'>(x)" : "Gelu(x)");
    if (!tanh_form && root->op != HN_OP_MS_Gelu && hn_can_make(p, HN_OP_MS_Gelu))
        return hn_emit(p, "ms.Gelu(x)");
    return hn_emit(p, tanh_form ? "0.5 * x * (1 + Tanh(0.7978845608 * (x + 0.044715 * x * x * x)))"
                                : "0.5 * x * (1 + Erf(x * 0.70710678119))");
}

static hn_value *clamp_to_unit(hn_patch *p, const char *line)
{
    hn_let(p, "line", hn_emit(p, line));
    return hn_emit(p, hn_can_make(p, HN_OP_Min) ? "Min(Relu(line), 1)" : "Clip(line, 0, 1)");
}

/* Each piece is computed where the other is not, so no Exp overflows. */
static hn_value *expand_activation(hn_patch *p)
{
    if (!hn_dtype_is_float(p->result->type->dtype))
        return NULL;
    let_attribute(p, "alpha");
    let_attribute(p, "beta");
    let_attribute(p, "gamma");
    switch (p->root->op) {
    case HN_OP_Swish:
    case HN_OP_MS_QuickGelu:
        return hn_emit(p, "x * Sigmoid(alpha * x)");
    case HN_OP_HardSwish:
        if (hn_can_make(p, HN_OP_HardSigmoid))
            return hn_emit(p, "x * HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)");
        hn_let(p, "gate", clamp_to_unit(p, "x / 6 + 0.5"));
        return hn_emit(p, "x * gate");
    case HN_OP_HardSigmoid:
        return clamp_to_unit(p, "alpha * x + beta");
    case HN_OP_Softplus:
        return hn_emit(p, "Relu(x) + Log(1 + Exp(Abs(x) * -1))");
    case HN_OP_Mish:
        return hn_emit(p, hn_can_make(p, HN_OP_Softplus)
                              ? "x * Tanh(Softplus(x))"
                              : "x * Tanh(Relu(x) + Log(1 + Exp(Abs(x) * -1)))");
    case HN_OP_Softsign:
        return hn_emit(p, "x / (1 + Abs(x))");
    case HN_OP_Elu:
        return hn_emit(p, "Relu(x) + alpha * (Exp(Min(x, 0)) - 1)");
    case HN_OP_Selu:
        return hn_emit(p, "gamma * (Relu(x) + alpha * (Exp(Min(x, 0)) - 1))");
    case HN_OP_Celu:
        return hn_attr_float(p->root, "alpha") > 0
                   ? hn_emit(p, "Relu(x) + alpha * (Exp(Min(x, 0) / alpha) - 1)")
                   : NULL;
    case HN_OP_LeakyRelu:
        return hn_emit(p, "Relu(x) + alpha * Min(x, 0)");
    default:
        return hn_emit(p, "Where(Greater(x, alpha), x, 0)");
    }
}

/* Of "x", over its axes from `first` on. */
static hn_value *normalize(hn_patch *p, int first, bool centres)
{
    const hn_value *x = hn_bound(p, "x");
    hn_dtype dtype = x ? x->type->dtype : HN_UNDEFINED;
    if (first < 0 || first >= hn_rank(x) || !hn_dtype_is_float(dtype))
        return NULL;
    int count = hn_rank(x) - first;
    int64_t *axes = HN_ARRAY(hn_scratch(p), int64_t, count);
    for (int i = 0; i < count; i++)
        axes[i] = first + i;
    hn_let_ints(p, "axes", axes, count);
    let_attribute(p, "epsilon");
    hn_let_number(p, "own_type", dtype);
    bool widens = hn_dtype_bits(dtype) < 32; /* squares overflow float16 */
    hn_let(p, "wide", hn_emit(p, widens ? "Cast<to = 1>(x)" : "x"));
    if (centres)
        hn_let(p, "wide", hn_emit(p, "wide - ReduceMean<axes = axes>(wide)"));
    hn_let(p, "wide", hn_emit(p, "wide / Sqrt(ReduceMean<axes = axes>(wide * wide) + epsilon)"));
    return hn_emit(p, widens ? "Cast<to = own_type>(wide)" : "wide");
}

static hn_value *scale_and_shift(hn_patch *p, hn_value *normal)
{
    if (!normal)
        return NULL;
    hn_let(p, "normal", normal);
    return hn_emit(p, hn_bound(p, "shift") ? "normal * scale + shift" : "normal * scale");
}

static hn_value *expand_layer_norm(hn_patch *p)
{
    int axis = hn_axis_within(hn_attr_int_or(p->root, "axis", -1), hn_rank(hn_bound(p, "x")));
    return scale_and_shift(p, normalize(p, axis, p->root->op == HN_OP_LayerNormalization));
}

static hn_value *expand_skip_norm(hn_patch *p)
{
    bool centres = p->root->op == HN_OP_MS_SkipLayerNormalization;
    hn_value *bias = hn_input(p->root, centres ? 4 : 3);
    hn_let(p, "shift", centres ? hn_input(p->root, 3) : NULL);
    hn_let(p, "bias", bias);
    hn_value *sum = hn_emit(p, bias ? "x + skip + bias" : "x + skip");
    hn_let(p, "x", sum);
    if (sum && hn_output(p->root, 3))
        hn_replace(p, hn_output(p->root, 3), sum);
    let_attribute(p, "epsilon");
    if (centres && hn_can_make(p, HN_OP_LayerNormalization))
        return hn_emit(p, "LayerNormalization<epsilon = epsilon>(x, scale, shift)");
    return scale_and_shift(p, normalize(p, hn_rank(sum) - 1, centres));
}

/* Lines vectors of a number for each channel up with "x". */
static bool let_along_channels(hn_patch *p, const char *const *names, size_t count)
{
    int rank = hn_rank(hn_bound(p, "x"));
    if (rank < 2)
        return false;
    int64_t *shape = HN_ARRAY(hn_scratch(p), int64_t, rank - 1);
    for (int i = 0; i < rank - 1; i++)
        shape[i] = i ? 1 : -1;
    hn_let_ints(p, "column", shape, rank - 1);
    for (size_t i = 0; i < count; i++) {
        hn_let(p, "vector", hn_bound(p, names[i]));
        hn_let(p, names[i], hn_emit(p, "Reshape(vector, column)"));
    }
    return true;
}

static hn_value *expand_instance_norm(hn_patch *p)
{
    static const char *const vectors[] = {"scale", "shift"};
    return let_along_channels(p, vectors, 2) ? scale_and_shift(p, normalize(p, 2, true)) : NULL;
}

static hn_value *expand_batch_norm(hn_patch *p)
{
    static const char *const vectors[] = {"scale", "shift", "mean", "var"};
    if (p->root->output_count > 1 || hn_attr_int(p->root, "training_mode") ||
        p->root->schema->since < 9 || !let_along_channels(p, vectors, 4))
        return NULL;
    let_attribute(p, "epsilon");
    return hn_emit(p, "(x - mean) * (scale / Sqrt(var + epsilon)) + shift");
}

/* Before opset 13 the axis meant something else. */
static hn_value *expand_softmax(hn_patch *p)
{
    int64_t axis = hn_axis_of(p->root);
    if (axis < 0 || (p->root->schema->since < 13 && axis != hn_rank(p->result) - 1))
        return NULL;
    hn_let_ints(p, "axes", &axis, 1);
    hn_let(p, "low", hn_emit(p, "x - ReduceMax<axes = axes>(x)"));
    hn_let(p, "powers", hn_emit(p, "Exp(low)"));
    return hn_emit(p, p->root->op == HN_OP_Softmax ? "powers / ReduceSum<axes = axes>(powers)"
                                                   : "low - Log(ReduceSum<axes = axes>(powers))");
}

static hn_value *expand_reduction(hn_patch *p)
{
    hn_op op = p->root->op;
    hn_ints axes;
    if (!hn_node_ints(p->root, "axes", &axes) || hn_attr_int(p->root, "noop_with_empty_axes") ||
        !hn_dtype_is_float(p->result->type->dtype))
        return NULL;
    hn_node *sum = hn_begin_node(p, HN_OP_ReduceSum, 1);
    hn_node_set_input(sum, 0,
                      hn_emit(p, op == HN_OP_ReduceL1       ? "Abs(x)"
                                 : op == HN_OP_ReduceLogSum ? "x"
                                                            : "x * x"));
    if (axes.count)
        hn_set_ints(p, sum, "axes", axes.items, axes.count);
    hn_attr_set_int(sum, "keepdims", hn_attr_int(p->root, "keepdims"));
    hn_let(p, "sum", hn_finish_node(p, sum));
    return hn_emit(p, op == HN_OP_ReduceL2       ? "Sqrt(sum)"
                      : op == HN_OP_ReduceLogSum ? "Log(sum)"
                                                 : "sum");
}

static hn_value *expand_sum(hn_patch *p)
{
    hn_let(p, "sum", hn_input(p->root, 0));
    for (int i = 1; i < p->root->input_count; i++) {
        hn_let(p, "term", hn_input(p->root, i));
        hn_let(p, "sum", hn_emit(p, "Add(sum, term)"));
    }
    hn_let_number(p, "count", p->root->input_count);
    return hn_emit(p, p->root->op == HN_OP_Mean ? "sum / count" : "sum");
}

static hn_value *expand_elementwise(hn_patch *p)
{
    hn_let(p, "y", hn_input(p->root, 1));
    switch (p->root->op) {
    case HN_OP_Neg:
        return hn_emit(p, "Mul(x, -1)");
    case HN_OP_Reciprocal:
        return hn_emit(p, "Div(1, x)");
    case HN_OP_IsNaN:
        return hn_emit(p, "Not(Equal(x, x))");
    case HN_OP_GreaterOrEqual:
        return hn_emit(p, "Or(Greater(x, y), Equal(x, y))");
    case HN_OP_LessOrEqual:
        return hn_emit(p, "Or(Less(x, y), Equal(x, y))");
    case HN_OP_Xor:
        return hn_emit(p, "Not(Equal(x, y))");
    case HN_OP_PRelu:
        return hn_emit(p, "Relu(x) + y * Min(x, 0)");
    default:
        return NULL;
    }
}

static hn_value *expand_clip(hn_patch *p)
{
    if (p->root->schema->since < 11)
        return NULL;
    if (hn_bound(p, "low"))
        hn_let(p, "x", hn_emit(p, "Max(x, low)"));
    return hn_emit(p, hn_bound(p, "high") ? "Min(x, high)" : "x");
}

static hn_value *expand_flatten(hn_patch *p)
{
    return hn_reshape_to(p, hn_bound(p, "x"), p->result->type->shape, -1);
}

static hn_value *swap_last_axes(hn_patch *p, hn_value *value)
{
    int rank = hn_rank(value);
    if (rank < 2)
        return hn_refuse(p, "the rank of what it transposes is not known");
    int64_t *perm = HN_ARRAY(hn_scratch(p), int64_t, rank);
    for (int i = 0; i < rank; i++)
        perm[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    return hn_new_transpose(p, value, (hn_ints){perm, rank});
}

static hn_value *expand_gemm(hn_patch *p)
{
    const hn_node *root = p->root;
    if (hn_attr_int(root, "transBatchA") || hn_attr_int(root, "transBatchB") ||
        !hn_dtype_is_float(p->result->type->dtype))
        return NULL;
    if (hn_attr_int(root, "transA"))
        hn_let(p, "a", swap_last_axes(p, hn_bound(p, "a")));
    if (hn_attr_int(root, "transB"))
        hn_let(p, "b", swap_last_axes(p, hn_bound(p, "b")));
    let_attribute(p, "alpha");
    let_attribute(p, "beta");
    hn_let(p, "product",
           hn_emit(p, hn_attr_float(root, "alpha") == 1 ? "MatMul(a, b)" : "MatMul(a, b) * alpha"));
    return hn_emit(p, hn_bound(p, "c") && hn_attr_float(root, "beta") != 0 ? "product + beta * c"
                                                                           : "product");
}

/* As [batch, heads, rows, size]. */
static hn_value *in_heads(hn_patch *p, const char *name, int64_t heads)
{
    hn_value *value = hn_bound(p, name);
    if (hn_rank(value) == 4)
        return value;
    if (hn_rank(value) != 3 || heads < 1 || !hn_dim_is_const(hn_dim_at(value, 2)))
        return hn_refuse(p, "the size of its heads is not known");
    hn_let(p, "joined", value);
    hn_let_ints(p, "split", (int64_t[]){0, 0, heads, hn_dim_at(value, 2).constant / heads}, 4);
    return hn_emit(p, "Transpose<perm = [0, 2, 1, 3]>(Reshape(joined, split))");
}

/* Plain attention with an additive bias, as the optimizer itself fuses it. */
static hn_value *expand_attention(hn_patch *p)
{
    const hn_node *root = p->root;
    bool standard = root->op == HN_OP_Attention;
    int bias_at = standard ? 3 : 5;
    hn_value *bias = hn_input(root, bias_at);
    for (int i = 3; i < root->input_count; i++)
        if (i != bias_at && hn_input(root, i))
            return hn_refuse(p, "it has a cache, a padding mask or a projection's bias");
    if (hn_attr_int(root, standard ? "is_causal" : "unidirectional") || root->schema->since > 24 ||
        hn_attr_float(root, "softcap") != 0 ||
        (bias && bias->type->dtype != p->result->type->dtype))
        return hn_refuse(p, "it is causal, capped or windowed, or its mask is not additive");
    int64_t heads = hn_attr_int(root, standard ? "q_num_heads" : "num_heads");
    int64_t shared = standard ? hn_attr_int(root, "kv_num_heads") : heads;
    hn_value *q = in_heads(p, "q", heads), *k = in_heads(p, "k", shared),
             *v = in_heads(p, "v", shared);
    if (!q || !k || !v || !hn_dim_same(hn_dim_at(q, 1), hn_dim_at(k, 1)) ||
        !hn_dim_is_const(hn_dim_at(q, 3)) || !hn_dim_is_const(hn_dim_at(v, 3)))
        return hn_refuse(p, "its keys have other heads than its queries");
    double scale = hn_attr_float(root, "scale");
    hn_let_number(p, "scale", scale != 0 ? scale : 1 / sqrt((double)hn_dim_at(q, 3).constant));
    hn_let(p, "q", q);
    hn_let(p, "k", swap_last_axes(p, k));
    hn_let(p, "v", v);
    hn_let(p, "bias", bias);
    hn_let(p, "scores", hn_emit(p, bias ? "MatMul(q, k) * scale + bias" : "MatMul(q, k) * scale"));
    hn_let(p, "mixed", hn_emit(p, "MatMul(Softmax<axis = 3>(scores), v)"));
    hn_let_ints(p, "joined", (int64_t[]){0, 0, heads * hn_dim_at(v, 3).constant}, 3);
    return hn_emit(p, hn_rank(hn_input(root, 0)) == 4
                          ? "mixed"
                          : "Reshape(Transpose<perm = [0, 2, 1, 3]>(mixed), joined)");
}

#define EXPANSION .capability = HN_CAP_OPERATOR_EXPANSION, .flags = HN_EXPANDS | HN_KEEPS_SHAPE

const hn_rule hn_expansion_rules[] = {
    {"expand-gelu", EXPANSION, .from = "Gelu|ms.Gelu|ms.FastGelu|ms.BiasGelu(x, ...)",
     .build = expand_gelu},
    {"expand-activation", EXPANSION,
     .from = "Swish|ms.QuickGelu|HardSwish|HardSigmoid|Softplus|Mish|Softsign(x) | "
             "Elu|Selu|Celu|LeakyRelu|ThresholdedRelu(x)",
     .build = expand_activation},
    {"expand-layer-norm", EXPANSION,
     .from = "LayerNormalization|RMSNormalization|SimplifiedLayerNormalization(x, scale, shift?)",
     .build = expand_layer_norm},
    {"expand-skip-norm", EXPANSION,
     .from = "ms.SkipLayerNormalization|ms.SkipSimplifiedLayerNormalization(x, skip, scale, ...)",
     .build = expand_skip_norm},
    {"expand-instance-norm", EXPANSION, .from = "InstanceNormalization(x, scale, shift)",
     .build = expand_instance_norm},
    {"expand-batch-norm", EXPANSION, .from = "BatchNormalization(x, scale, shift, mean, var)",
     .build = expand_batch_norm},
    {"expand-softmax", EXPANSION, .from = "Softmax|LogSoftmax(x)", .build = expand_softmax},
    {"expand-reduction", EXPANSION,
     .from = "ReduceL1|ReduceL2|ReduceSumSquare|ReduceLogSum(x, ...)", .build = expand_reduction},
    {"expand-sum", EXPANSION, .from = "Sum|Mean(...)", .build = expand_sum},
    {"expand-elementwise", EXPANSION,
     .from = "Neg|Reciprocal|IsNaN|GreaterOrEqual|LessOrEqual|Xor|PRelu(x, ...)",
     .build = expand_elementwise},
    {"expand-clip", EXPANSION, .from = "Clip(x, low?, high?)", .build = expand_clip},
    {"expand-flatten", EXPANSION, .from = "Flatten(x)", .build = expand_flatten},
    {"expand-gemm", EXPANSION, .from = "Gemm|ms.FusedMatMul(a, b, c?)", .build = expand_gemm},
    {"expand-attention", EXPANSION, .from = "Attention|ms.MultiHeadAttention(q, k, v, ...)",
     .build = expand_attention},
    {0},
};
