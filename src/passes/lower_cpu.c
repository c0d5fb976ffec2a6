/* ONNX Runtime's own operators, for the providers that have them, and layouts for its CPU. */
#include "passes/rules.h"

/* The fused node has the sum as its fourth output, for a graph that reads it again. */
static hn_value *fuse_residual(hn_patch *p)
{
    hn_value *sum = hn_bound(p, "sum");
    bool doubled = p->root->op == HN_OP_MS_SkipSimplifiedLayerNormalization;
    bool sum_is_read = sum->use_count > (doubled ? 2 : 1);
    hn_op op = p->root->op == HN_OP_LayerNormalization ? HN_OP_MS_SkipLayerNormalization
                                                       : HN_OP_MS_SkipSimplifiedLayerNormalization;
    hn_node *node = hn_begin_node(p, op, sum_is_read ? 4 : 1);
    hn_value *inputs[] = {hn_bound(p, "a"), hn_bound(p, "b"), hn_bound(p, "scale"),
                          hn_bound(p, "shift")};
    hn_set_inputs(node, inputs, 4);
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
    hn_value *sum = hn_emit(p, "Sum(a, b)");
    hn_replace(p, hn_bound(p, "sum"), sum);
    return hn_new_with_input(p, p->root, 0, sum);
}

/* The fused operator takes int32 indices, all of one shape and none counted from the end. */
#define PLAIN(indices, table) \
    "Expand(Mod(Cast<to = 6>(" indices "), dim(" table ", 0)), Shape(words))"

static hn_value *fuse_embeddings(hn_patch *p)
{
    if (hn_bound(p, "kinds"))
        hn_let(p, "kinds", hn_emit(p, PLAIN("kinds", "kind_table")));
    hn_let(p, "places", hn_emit(p, PLAIN("places", "place_table")));
    hn_let(p, "words", hn_emit(p, PLAIN("words", "word_table")));
    hn_node *node = hn_begin_node(p, HN_OP_MS_EmbedLayerNormalization, 2);
    static const char *const inputs[] = {"words",       "kinds",      "word_table",
                                         "place_table", "kind_table", "scale",
                                         "shift",       "no_mask",    "places"};
    for (size_t i = 0; i < HN_COUNT(inputs); i++)
        hn_node_set_input(node, (int)i, hn_bound(p, inputs[i]));
    hn_attr_set_float(node, "epsilon", hn_attr_float(p->root, "epsilon"));
    return hn_finish_node(p, node);
}

/* Whether the vector has a number for each element of the last axis. */
#define IS_ROW_OF(vector, of) "rank(" vector ") == 1 && dim(" vector ", 0) == dim(" of ", -1)"

/* A `stash_type` of 1 is float. */
#define OVER_LAST_AXIS "axis(root) == rank(sum) - 1 && root.stash_type == 1"

/* A look-up of rows of a constant table by [batch, sequence] indices. */
#define LOOKS_UP(indices, table) \
    "rank(" table ") == 2 && rank(" indices ") == 2 && dim(" table ", 1) == dim(root, -1)"

#define WORDS_AND_PLACES \
    "Gather<axis = 0>(#word_table, words) + Gather<axis = 0>(#place_table, places)"

const hn_rule hn_cpu_rules[] = {
    {.name = "bias-gelu",
     .capability = HN_CAP_BIAS_GELU_FUSION,
     .phase = HN_PHASE_LOWER,
     .from = "Gelu|ms.Gelu|ms.FastGelu(x + #bias)",
     .when = "type(root) == 'float' && " IS_ROW_OF("bias", "x"),
     .to = "if root is ms.FastGelu || root.approximate == 'tanh' then ms.FastGelu(x, bias) "
           "else ms.BiasGelu(x, bias)"},
    {.name = "embed-layer-norm",
     .capability = HN_CAP_EMBED_LAYER_NORM_FUSION,
     .phase = HN_PHASE_LOWER,
     .from = "LayerNormalization(sum: (" WORDS_AND_PLACES
             " + Gather<axis = 0>(#kind_table, kinds) | " WORDS_AND_PLACES "), scale, shift)",
     // clang-format off
     .when = "type(root) == 'float' && rank(root) == 3 && " OVER_LAST_AXIS " && "
             IS_ROW_OF("scale", "sum") " && " IS_ROW_OF("shift", "sum") " && "
             "dim(words, 0) == dim(root, 0) && dim(words, 1) == dim(root, 1) && "
             LOOKS_UP("words", "word_table") " && " LOOKS_UP("places", "place_table") " && "
             "(!given(kinds) || " LOOKS_UP("kinds", "kind_table") ")",
     // clang-format on
     .build = fuse_embeddings},
    {.name = "skip-layer-norm",
     .capability = HN_CAP_SKIP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_LOWER,
     .from = "LayerNormalization|RMSNormalization(sum: Add(a, b), scale, shift?) | "
             "ms.SkipSimplifiedLayerNormalization(sum: Add(a, b), sum, scale)",
     // clang-format off
     .when = "rank(sum) >= 2 && rank(sum) <= 3 && is_fusible(sum) && shape(a) == shape(b) && "
             IS_ROW_OF("scale", "sum") " && (!given(shift) || " IS_ROW_OF("shift", "sum") ") && "
             "(root is ms.SkipSimplifiedLayerNormalization || " OVER_LAST_AXIS ")",
     // clang-format on
     .build = fuse_residual},
    {.name = "residual-as-sum",
     .capability = HN_CAP_SEPARATE_RESIDUALS,
     .phase = HN_PHASE_LOWER,
     .from = "LayerNormalization(sum: Add(a, b), ...)",
     .when = "on_cpu() && rank(sum) == 3 && type(sum) == 'float' && shape(a) == shape(b)",
     .build = keep_residual_apart},
    /* The runtime keeps convolutions in a layout with blocks of 8 channels, and leaves it for any
     * node that it cannot run there. It can run a HardSigmoid there only as part of a convolution,
     * so it gets one that copies. */
    {.name = "blocked-hard-swish",
     .capability = HN_CAP_BLOCKED_LAYOUT,
     .phase = HN_PHASE_LOWER,
     .from = "HardSwish(x: Conv(...)) | "
             "(x: Conv(...)) * HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)",
     .when = "on_cpu() && rank(x) == 4 && type(x) == 'float' && is_constant(input(x, 1)) && "
             "dim(x, 1) > 0 && multiple_of(dim(x, 1), 8)",
     .to = "filters = ones(list(dim(x, 1), 1, 1, 1)); "
           "x * HardSigmoid<alpha = 0.16666667, beta = 0.5>("
           "Conv<group = dim(x, 1), kernel_shape = [1, 1]>(x, filters))"},
    {0},
};
