/* Operators that the target lacks, spelled out in simpler ones. The engine tries these rules only
 * at such an operator, and keeps a replacement only if the target has all of its parts. */
#include <math.h>

#include "passes/axes.h"

#define IS_TANH_FORM "(root is ms.FastGelu || root.approximate == 'tanh')"
#define CLAMPED_LINE "(if can_make(Min) then Min(Relu(line), 1) else Clip(line, 0, 1))"
#define SOFTPLUS "Relu(x) + Log(1 + Exp(Abs(x) * -1))"

/* Normalizes x over its axes from `first` on. Squares overflow float16, so it works in float. */
#define NORMALIZED(first, centres)                                                \
    "axes = range(" first ", rank(x)); "                                          \
    "wide = if bits(x) < 32 then Cast<to = 1>(x) else x; "                        \
    "wide = if " centres " then wide - ReduceMean<axes = axes>(wide) else wide; " \
    "wide = wide / Sqrt(ReduceMean<axes = axes>(wide * wide) + root.epsilon); "   \
    "normal = if bits(x) < 32 then Cast<to = type(x)>(wide) else wide; "          \
    "if given(shift) then normal * scale + shift else normal * scale"

/* Lines the vectors of a number for each channel up with x. */
#define ALONG_CHANNELS                \
    "upright = column(rank(x) - 1); " \
    "scale = Reshape(scale, upright); shift = Reshape(shift, upright); "

static hn_value *expand_skip_norm(hn_patch *p)
{
    bool centres = p->root->op == HN_OP_MS_SkipLayerNormalization;
    hn_let(p, "shift", centres ? hn_input(p->root, 3) : NULL);
    hn_let(p, "bias", hn_input(p->root, centres ? 4 : 3));
    hn_value *sum = hn_emit(p, "if given(bias) then x + skip + bias else x + skip");
    hn_let(p, "x", sum);
    if (sum && hn_output(p->root, 3))
        hn_replace(p, hn_output(p->root, 3), sum);
    if (centres && hn_can_make(p, HN_OP_LayerNormalization))
        return hn_emit(p, "LayerNormalization<epsilon = root.epsilon>(x, scale, shift)");
    if (!hn_holds(p, "rank(x) > 0 && is_float(x)"))
        return NULL;
    return hn_emit(p, NORMALIZED("rank(x) - 1", "root is ms.SkipLayerNormalization"));
}

static hn_value *expand_sum(hn_patch *p)
{
    hn_let(p, "sum", hn_input(p->root, 0));
    for (int i = 1; i < p->root->input_count; i++) {
        hn_let(p, "term", hn_input(p->root, i));
        hn_let(p, "sum", hn_emit(p, "Add(sum, term)"));
    }
    return hn_emit(p, "if root is Mean then sum / inputs(root) else sum");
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
    if (hn_attr_int(p->root, "transA"))
        hn_let(p, "a", swap_last_axes(p, hn_bound(p, "a")));
    if (hn_attr_int(p->root, "transB"))
        hn_let(p, "b", swap_last_axes(p, hn_bound(p, "b")));
    return hn_emit(p, "ab = if root.alpha == 1 then MatMul(a, b) else MatMul(a, b) * root.alpha; "
                      "if given(c) && root.beta != 0 then ab + root.beta * c else ab");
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
    {"expand-gelu", EXPANSION, .from = "Gelu|ms.Gelu|ms.FastGelu|ms.BiasGelu(x, bias?)",
     .to = "x = if given(bias) then x + bias else x; "
           "if !(root is Gelu) && can_make(Gelu) "
           "then (if " IS_TANH_FORM " then Gelu<approximate = 'tanh'>(x) else Gelu(x)) "
           "else if " IS_TANH_FORM " "
           "then 0.5 * x * (1 + Tanh(0.7978845608 * (x + 0.044715 * x * x * x))) "
           "else if !(root is ms.Gelu) && can_make(ms.Gelu) then ms.Gelu(x) "
           "else 0.5 * x * (1 + Erf(x * 0.70710678119))"},
    /* Each piece is computed where the other is not, so no Exp overflows. */
    {"expand-activation", EXPANSION,
     .from = "Swish|ms.QuickGelu|HardSwish|HardSigmoid|Softplus|Mish|Softsign(x) | "
             "Elu|Selu|Celu|LeakyRelu|ThresholdedRelu(x)",
     .when = "is_float(root) && (!(root is Celu) || root.alpha > 0)",
     .to = "alpha = root.alpha; "
           "if root is Swish|ms.QuickGelu then x * Sigmoid(alpha * x) "
           "else if root is HardSwish && can_make(HardSigmoid) "
           "then x * HardSigmoid<alpha = 0.16666667, beta = 0.5>(x) "
           "else if root is HardSwish then (line = x / 6 + 0.5; x * " CLAMPED_LINE ") "
           "else if root is HardSigmoid then (line = alpha * x + root.beta; " CLAMPED_LINE ") "
           "else if root is Softplus then " SOFTPLUS " "
           "else if root is Mish && can_make(Softplus) then x * Tanh(Softplus(x)) "
           "else if root is Mish then x * Tanh(" SOFTPLUS ") "
           "else if root is Softsign then x / (1 + Abs(x)) "
           "else if root is Elu then Relu(x) + alpha * (Exp(Min(x, 0)) - 1) "
           "else if root is Selu then root.gamma * (Relu(x) + alpha * (Exp(Min(x, 0)) - 1)) "
           "else if root is Celu then Relu(x) + alpha * (Exp(Min(x, 0) / alpha) - 1) "
           "else if root is LeakyRelu then Relu(x) + alpha * Min(x, 0) "
           "else Where(Greater(x, alpha), x, 0)"},
    {"expand-layer-norm", EXPANSION,
     .from = "LayerNormalization|RMSNormalization|SimplifiedLayerNormalization(x, scale, shift?)",
     .when = "known(axis(root)) && is_float(x)",
     .to = NORMALIZED("axis(root)", "root is LayerNormalization")},
    {"expand-skip-norm", EXPANSION,
     .from = "ms.SkipLayerNormalization|ms.SkipSimplifiedLayerNormalization(x, skip, scale, ...)",
     .build = expand_skip_norm},
    {"expand-instance-norm", EXPANSION, .from = "InstanceNormalization(x, scale, shift)",
     .when = "rank(x) > 2 && is_float(x)",
     .to = ALONG_CHANNELS NORMALIZED("2", "root is InstanceNormalization")},
    {"expand-batch-norm", EXPANSION, .from = "BatchNormalization(x, scale, shift, mean, var)",
     .when = "outputs(root) == 1 && root.training_mode == 0 && version(root) >= 9 && rank(x) >= 2",
     .to = ALONG_CHANNELS "mean = Reshape(mean, upright); var = Reshape(var, upright); "
                          "(x - mean) * (scale / Sqrt(var + root.epsilon)) + shift"},
    /* Before opset 13 the axis meant something else. */
    {"expand-softmax", EXPANSION, .from = "Softmax|LogSoftmax(x)",
     .when = "known(axis(root)) && (version(root) >= 13 || axis(root) == rank(root) - 1)",
     .to = "axes = list(axis(root)); low = x - ReduceMax<axes = axes>(x); powers = Exp(low); "
           "if root is Softmax then powers / ReduceSum<axes = axes>(powers) "
           "else low - Log(ReduceSum<axes = axes>(powers))"},
    {"expand-reduction", EXPANSION,
     .from = "ReduceL1|ReduceL2|ReduceSumSquare|ReduceLogSum(x, ...)",
     .when = "known(root.axes) && root.noop_with_empty_axes == 0 && is_float(root)",
     .to = "x = if root is ReduceL1 then Abs(x) else if root is ReduceLogSum then x else x * x; "
           "sum = if count(root.axes) == 0 then ReduceSum<keepdims = root.keepdims>(x) "
           "else ReduceSum<axes = root.axes, keepdims = root.keepdims>(x); "
           "if root is ReduceL2 then Sqrt(sum) "
           "else if root is ReduceLogSum then Log(sum) else sum"},
    {"expand-sum", EXPANSION, .from = "Sum|Mean(...)", .build = expand_sum},
    {"expand-elementwise", EXPANSION,
     .from = "Neg|Reciprocal|IsNaN|GreaterOrEqual|LessOrEqual|Xor|PRelu(x, y?)",
     .to = "if root is Neg then Mul(x, -1) "
           "else if root is Reciprocal then Div(1, x) "
           "else if root is IsNaN then Not(Equal(x, x)) "
           "else if root is GreaterOrEqual then Or(Greater(x, y), Equal(x, y)) "
           "else if root is LessOrEqual then Or(Less(x, y), Equal(x, y)) "
           "else if root is Xor then Not(Equal(x, y)) "
           "else Relu(x) + y * Min(x, 0)"},
    {"expand-clip", EXPANSION, .from = "Clip(x, low?, high?)", .when = "version(root) >= 11",
     .to = "x = if given(low) then Max(x, low) else x; if given(high) then Min(x, high) else x"},
    {"expand-flatten", EXPANSION, .from = "Flatten(x)", .build = hn_reshape_to_result},
    {"expand-gemm", EXPANSION, .from = "Gemm|ms.FusedMatMul(a, b, c?)",
     .when = "root.transBatchA == 0 && root.transBatchB == 0 && is_float(root)",
     .build = expand_gemm},
    {"expand-attention", EXPANSION, .from = "Attention|ms.MultiHeadAttention(q, k, v, ...)",
     .build = expand_attention},
    {0},
};
