/* ONNX Runtime's own operators, for the providers that have them, and layouts for its CPU. */
#include "passes/rules.h"

static bool is_row_of(const hn_value *vector, const hn_value *matrix)
{
    return hn_rank(vector) == 1 && hn_rank(matrix) >= 1 &&
           hn_dim_same(hn_dim_at(vector, 0), hn_dim_at(matrix, -1));
}

static hn_value *fuse_gelu_bias(hn_patch *p)
{
    if (p->result->type->dtype != HN_FLOAT || !is_row_of(hn_bound(p, "bias"), hn_bound(p, "x")))
        return NULL;
    bool tanh_form = p->root->op == HN_OP_MS_FastGelu ||
                     hn_streq(hn_attr_string(p->root, "approximate"), "tanh");
    return hn_emit(p, tanh_form ? "ms.FastGelu(x, bias)" : "ms.BiasGelu(x, bias)");
}

static bool normalizes_rows(const hn_node *norm, const hn_value *scale)
{
    const hn_value *x = hn_input(norm, 0);
    return hn_rank(x) >= 2 && hn_rank(x) <= 3 && hn_is_fusible_float(x) && is_row_of(scale, x) &&
           hn_axis_within(hn_attr_int_or(norm, "axis", -1), hn_rank(x)) == hn_rank(x) - 1 &&
           hn_attr_int_or(norm, "stash_type", HN_FLOAT) == HN_FLOAT;
}

/* The fused node has the sum as its fourth output, for a graph that reads it again. */
static hn_value *fuse_residual(hn_patch *p)
{
    hn_value *a = hn_bound(p, "a"), *b = hn_bound(p, "b"), *sum = hn_bound(p, "sum");
    hn_value *scale = hn_bound(p, "scale"), *shift = hn_bound(p, "shift");
    bool doubled = p->root->op == HN_OP_MS_SkipSimplifiedLayerNormalization;
    bool sum_is_read = sum->use_count > (doubled ? 2 : 1);
    if (!normalizes_rows(p->root, scale) || (shift && !is_row_of(shift, sum)) ||
        !hn_shape_same(a->type->shape, b->type->shape))
        return NULL;
    hn_op op = p->root->op == HN_OP_LayerNormalization ? HN_OP_MS_SkipLayerNormalization
                                                       : HN_OP_MS_SkipSimplifiedLayerNormalization;
    hn_node *node = hn_begin_node(p, op, sum_is_read ? 4 : 1);
    hn_value *inputs[] = {a, b, scale, shift};
    for (int i = 0; i < 4; i++)
        hn_node_set_input(node, i, inputs[i]);
    hn_attr_set_float(node, "epsilon", hn_attr_float(p->root, "epsilon") / (doubled ? 4.0F : 1.0F));
    if (sum_is_read) {
        hn_node_set_output(node, 1, NULL);
        hn_node_set_output(node, 2, NULL);
        hn_replace(p, sum, node->outputs[3]);
    }
    return hn_finish_node(p, node);
}

/* When it loads a model the runtime fuses an Add into the LayerNormalization after it. In its newer
 * versions the fused kernel is several times slower than the two, and it leaves a Sum alone. */
static hn_value *keep_residual_apart(hn_patch *p)
{
    hn_value *sum = hn_bound(p, "sum");
    if (!hn_target_is_cpu(p->target) || hn_rank(sum) != 3 || sum->type->dtype != HN_FLOAT ||
        !hn_shape_same(hn_bound(p, "a")->type->shape, hn_bound(p, "b")->type->shape))
        return NULL;
    hn_node *norm = hn_begin_copy(p, p->root);
    hn_node_set_input(norm, 0, hn_emit(p, "Sum(a, b)"));
    hn_replace(p, sum, hn_input(norm, 0));
    return hn_finish_node(p, norm);
}

/* A look-up of rows of a constant table by [batch, sequence] indices. */
static bool looks_up_rows(const hn_value *table, const hn_value *indices, const hn_value *norm)
{
    return hn_rank(table) == 2 && hn_rank(indices) == 2 &&
           hn_dim_same(hn_dim_at(table, 1), hn_dim_at(norm, -1));
}

/* The fused operator takes int32 indices, all of one shape and none counted from the end. */
static hn_value *plain_indices(hn_patch *p, hn_value *indices, const hn_value *table)
{
    hn_let(p, "indices", indices);
    hn_let_number(p, "rows", (double)hn_dim_at(table, 0).constant);
    return hn_emit(p, "Expand(Mod(Cast<to = 6>(indices), rows), Shape(words))");
}

static hn_value *fuse_embeddings(hn_patch *p)
{
    static const char *const names[][2] = {
        {"words", "word_table"}, {"places", "place_table"}, {"kinds", "kind_table"}};
    const hn_value *words = hn_bound(p, "words");
    size_t count = hn_bound(p, "kinds") ? 3 : 2;
    if (p->result->type->dtype != HN_FLOAT || hn_rank(p->result) != 3 ||
        !normalizes_rows(p->root, hn_bound(p, "scale")) ||
        !is_row_of(hn_bound(p, "shift"), p->result) ||
        !hn_shape_same(words->type->shape, (hn_shape){true, 2, p->result->type->shape.dims}))
        return NULL;
    for (size_t i = count; i-- > 0;) {
        hn_value *indices = hn_bound(p, names[i][0]), *table = hn_bound(p, names[i][1]);
        if (!looks_up_rows(table, indices, p->result))
            return NULL;
        hn_let(p, names[i][0], plain_indices(p, indices, table));
    }
    hn_node *node = hn_begin_node(p, HN_OP_MS_EmbedLayerNormalization, 2);
    static const char *const inputs[] = {"words",       "kinds",      "word_table",
                                         "place_table", "kind_table", "scale",
                                         "shift",       "no_mask",    "places"};
    for (size_t i = 0; i < HN_COUNT(inputs); i++)
        hn_node_set_input(node, (int)i, hn_bound(p, inputs[i]));
    hn_attr_set_float(node, "epsilon", hn_attr_float(p->root, "epsilon"));
    return hn_finish_node(p, node);
}

/* The runtime keeps convolutions in a blocked layout, and leaves it for any node it cannot run
 * there. It can run a HardSigmoid there only as part of a convolution, so it gets one that copies.
 */
static hn_value *gate_in_blocked_layout(hn_patch *p)
{
    const int64_t block = 8;
    const hn_value *x = hn_bound(p, "x");
    if (!hn_target_is_cpu(p->target) || hn_rank(x) != 4 || x->type->dtype != HN_FLOAT ||
        !hn_dim_is_const(hn_dim_at(x, 1)) || !hn_constant(hn_input(x->producer, 1)))
        return NULL;
    int64_t channels = hn_dim_at(x, 1).constant;
    if (channels % block != 0 || channels == 0 || !hn_grow(p, channels * (int64_t)sizeof(float)))
        return NULL;
    hn_tensor *ones = hn_tensor_new(p->model->arena, HN_FLOAT, 4, (int64_t[]){channels, 1, 1, 1});
    for (size_t i = 0; i < ones->count; i++)
        hn_tensor_set_double(ones, i, 1);
    hn_let(p, "ones", hn_new_constant(p, ones));
    hn_let_number(p, "channels", (double)channels);
    return hn_emit(p, "x * HardSigmoid<alpha = 0.16666667, beta = 0.5>("
                      "Conv<group = channels, kernel_shape = [1, 1]>(x, ones))");
}

#define WORDS_AND_PLACES \
    "Gather<axis = 0>(#word_table, words) + Gather<axis = 0>(#place_table, places)"

const hn_rule hn_cpu_rules[] = {
    {.name = "bias-gelu",
     .capability = HN_CAP_BIAS_GELU_FUSION,
     .phase = HN_PHASE_LOWER,
     .from = "Gelu|ms.Gelu|ms.FastGelu(x + #bias)",
     .build = fuse_gelu_bias},
    {.name = "embed-layer-norm",
     .capability = HN_CAP_EMBED_LAYER_NORM_FUSION,
     .phase = HN_PHASE_LOWER,
     .from = "LayerNormalization((" WORDS_AND_PLACES
             " + Gather<axis = 0>(#kind_table, kinds) | " WORDS_AND_PLACES "), scale, shift)",
     .build = fuse_embeddings},
    {.name = "skip-layer-norm",
     .capability = HN_CAP_SKIP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_LOWER,
     .from = "LayerNormalization|RMSNormalization(sum: Add(a, b), scale, shift?) | "
             "ms.SkipSimplifiedLayerNormalization(sum: Add(a, b), sum, scale)",
     .build = fuse_residual},
    {.name = "residual-as-sum",
     .capability = HN_CAP_SEPARATE_RESIDUALS,
     .phase = HN_PHASE_LOWER,
     .from = "LayerNormalization(sum: Add(a, b), ...)",
     .build = keep_residual_apart},
    {.name = "blocked-hard-swish",
     .capability = HN_CAP_BLOCKED_LAYOUT,
     .phase = HN_PHASE_LOWER,
     .from = "HardSwish(x: Conv(...)) | (x: Conv(...)) * HardSigmoid<alpha = 0.16666667, beta = "
             "0.5>(x)",
     .build = gate_in_blocked_layout},
    {0},
};
