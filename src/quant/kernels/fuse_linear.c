/* What a linear kernel takes over from the nodes around it. */
#include "quant/kernels/steps.h"
#include "quant/values.h"
#include "rewrite/facts.h"
#include "tensor/layout.h"

static hn_ints widths_of(const hn_node *node)
{
    return hn_attr_ints(node, "widths");
}

/* NULL unless it is a constant row that adds no axes to `beside`. */
static const hn_tensor *row_of(const hn_value *value, int64_t width, const hn_value *beside)
{
    const hn_tensor *row = hn_is_row(value, (size_t)width) ? hn_constant(value) : NULL;
    return row && row->dtype == HN_FLOAT && (row->rank == 1 || row->rank <= hn_rank(beside)) ? row
                                                                                             : NULL;
}

/* As a vector in the node's own graph, added to what is there. Accepts NULL. */
static void add_row(hn_node *node, int index, const hn_tensor *row)
{
    if (!row)
        return;
    const hn_tensor *old = hn_constant(hn_input(node, index));
    hn_tensor *sum =
        hn_tensor_new(node->graph->model->arena, HN_FLOAT, 1, &(int64_t){(int64_t)row->count});
    for (size_t i = 0; i < row->count; i++)
        hn_tensor_set_double(sum, i,
                             hn_tensor_double(row, i) + (old ? hn_tensor_double(old, i) : 0));
    static const char *const roles[] = {[HK_BIAS] = "bias",
                                        [HK_NORM_SCALE] = "norm_scale",
                                        [HK_NORM_SHIFT] = "norm_shift",
                                        [HK_GAINS] = "gains",
                                        [HK_OFFSETS] = "offsets"};
    hn_replace_input(node, index, hn_make_constant(node->outputs[0], roles[index], sum));
}

void hn_fuse_activation(hn_node *node)
{
    int64_t width = widths_of(node).items[0];
    hn_node *next = hn_follower(node);
    for (; next && next->op == HN_OP_Add; next = hn_follower(node)) {
        const hn_tensor *bias =
            row_of(hn_other_input(next, node->outputs[0]), width, node->outputs[0]);
        if (!bias)
            return;
        add_row(node, HK_BIAS, bias);
        hn_take_outputs(node, next);
    }
    const char *activation = next ? hn_activation_of(next) : NULL;
    if (!activation)
        return;
    const hn_tensor *bias = row_of(hn_input(next, 1), width, node->outputs[0]);
    if (hn_input(next, 1) && !bias)
        return;
    add_row(node, HK_BIAS, bias);
    hn_attr_set_string(node, "activation", activation);
    if (hn_streq(activation, "swish"))
        hn_attr_set_float(node, "alpha", hn_attr_float(next, "alpha"));
    hn_take_outputs(node, next);
}

/* Siblings */

static bool has_activation(const hn_node *node)
{
    return hn_attr_find(node, "activation") != NULL;
}

/* Whether the two quantize one input in one way. */
static bool is_sibling(const hn_node *node, const hn_node *other)
{
    if (other == node || !hn_is_kernel(other, node->op_type) || other->graph != node->graph ||
        hn_input(other, HK_X) != hn_input(node, HK_X) || widths_of(other).count != 1 ||
        hn_attr_int(other, "zero_point") != hn_attr_int(node, "zero_point"))
        return false;
    const hn_tensor *ours = hn_constant(hn_input(node, HK_FLOAT_INPUTS));
    const hn_tensor *theirs = hn_constant(hn_input(other, HK_FLOAT_INPUTS));
    return ours && theirs ? hn_tensor_equal(ours, theirs) : ours == theirs;
}

/* Layers that share their weights go on sharing them, by way of `joined`. */
static hn_value *join_input(hn_node *const *nodes, int count, int index, hn_map *joined)
{
    hn_arena *arena = nodes[0]->graph->model->arena;
    const hn_tensor *parts[HK_MOST_PARTS] = {0};
    hn_value *base = NULL;
    for (int i = 0; i < count; i++) {
        parts[i] = hn_constant(hn_input(nodes[i], index));
        base = base ? base : hn_input(nodes[i], index);
    }
    if (!base)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!parts[i]) /* a bias */
            parts[i] = hn_tensor_new(arena, HN_FLOAT, 1, widths_of(nodes[i]).items);
    const void *const key[] = {nodes[0]->graph, parts[0], parts[1], parts[2]};
    void **slot = hn_map_slot(joined, HN_KEY(key));
    if (!*slot)
        *slot = hn_make_constant(base, "joined",
                                 hn_tensor_concat(arena, parts, count, index == HK_FLOAT_WEIGHTS));
    return *slot;
}

/* Gives the first the weights of all. */
static void join_weights(hn_node *const *nodes, int count, hn_map *joined)
{
    static const int indices[] = {HK_CODES, HK_SCALES, HK_ZERO_POINTS, HK_BIAS, HK_FLOAT_WEIGHTS};
    for (size_t i = 0; i < HN_COUNT(indices); i++)
        hn_read_instead(nodes[0], indices[i], join_input(nodes, count, indices[i], joined));
    int64_t widths[HK_MOST_PARTS];
    for (int i = 0; i < count; i++)
        widths[i] = widths_of(nodes[i]).items[0];
    hn_attr_set_ints(nodes[0], "widths", widths, count);
}

static void fuse_gate(hn_node *node, hn_map *joined)
{
    hn_node *product = hn_follower(node);
    hn_node *other = product && product->op == HN_OP_Mul
                         ? hn_other_input(product, node->outputs[0])->producer
                         : NULL;
    if (!is_sibling(node, other) || has_activation(other) || hn_follower(other) != product ||
        widths_of(other).items[0] != widths_of(node).items[0])
        return;
    join_weights((hn_node *[]){node, other}, 2, joined);
    hn_attr_set_int(node, "gated", 1);
    hn_take_outputs(node, product);
    hn_remove_with_constants(other);
}

static bool fuse_split(hn_node *node)
{
    hn_node *split = hn_follower(node);
    int rank = hn_rank(node->outputs[0]);
    if (!split || split->op != HN_OP_Split || split->output_count > HK_MOST_PARTS || rank < 1 ||
        hn_axis_within(hn_attr_int(split, "axis"), rank) != rank - 1)
        return false;
    int64_t widths[HK_MOST_PARTS];
    for (int i = 0; i < split->output_count; i++) {
        const hn_value *part = split->outputs[i];
        if (!part || hn_rank(part) != rank || !hn_dim_is_const(hn_dim_at(part, -1)))
            return false;
        widths[i] = hn_dim_at(part, -1).constant;
        if (widths[i] < 1)
            return false;
    }
    hn_attr_set_ints(node, "widths", widths, split->output_count);
    hn_take_outputs(node, split);
    return true;
}

/* A table that is looked up too would be stored twice. A Mul may yet be a gate's. */
static bool may_join(const hn_node *node)
{
    HN_EACH_USE (use, hn_input(node, HK_CODES))
        if (!hn_is_linear(use->node))
            return false;
    const hn_node *next = hn_follower(node);
    return !has_activation(node) && !(next && (next->op == HN_OP_Mul || next->op == HN_OP_Split));
}

void hn_fuse_siblings(hn_node *node, hn_map *joined)
{
    if (has_activation(node))
        fuse_gate(node, joined);
    if (has_activation(node) || fuse_split(node) || !may_join(node))
        return;
    hn_node *nodes[HK_MOST_PARTS] = {node};
    int count = 1;
    HN_EACH_USE (use, hn_input(node, HK_X))
        if (count < HK_MOST_PARTS && is_sibling(node, use->node) && may_join(use->node))
            nodes[count++] = use->node;
    if (count > 1)
        join_weights(nodes, count, joined);
    for (int i = 1; i < count; i++) {
        hn_value *output = nodes[i]->outputs[0];
        hn_node_set_output(nodes[i], 0, NULL);
        hn_node_set_output(node, i, output);
        hn_remove_with_constants(nodes[i]);
    }
}

void hn_fuse_residual(hn_node *node)
{
    hn_node *sum = hn_follower(node);
    if (!sum || !HN_IS_ONE_OF(sum, HN_OP_Add, HN_OP_Sum) || sum->input_count != 2 ||
        widths_of(node).count != 1)
        return;
    hn_value *y = node->outputs[0], *residual = hn_other_input(sum, y);
    if (hn_rank(y) < 1 || !hn_shape_same(residual->type->shape, y->type->shape))
        return;
    hn_node_set_input(node, HK_RESIDUAL, residual);
    hn_take_outputs(node, sum);
}

/* The input */

/* The node that makes its input, if that is in its graph. */
static hn_node *leader(const hn_node *node)
{
    const hn_value *x = hn_input(node, HK_X);
    return x->producer && x->graph == node->graph && x->producer->outputs[0] == x ? x->producer
                                                                                  : NULL;
}

/* The constant row of a node that only `reader` reads, or NULL. *x is its other input. */
static const hn_tensor *applied_row(const hn_node *node, hn_op op, int64_t width, hn_value **x)
{
    if (!node || node->op != op || !hn_follower(node))
        return NULL;
    int at = hn_constant(hn_input(node, 1)) ? 1 : 0;
    hn_value *other = hn_input(node, !at);
    /* What the quantizer has just made has no type, but is as wide as the layer's input. */
    int rank = hn_rank(other);
    bool is_whole = hn_rank(node->outputs[0]) < 0 && node->outputs[0]->type->dtype == HN_UNDEFINED;
    is_whole |= rank > 0 && hn_dim_is(hn_dim_at(other, -1), width);
    const hn_tensor *row = is_whole ? row_of(hn_input(node, at), width, other) : NULL;
    *x = row ? other : *x;
    return row;
}

static void fuse_smoothing(hn_node *node, int64_t width)
{
    hn_value *x = hn_input(node, HK_X);
    const hn_tensor *offsets = applied_row(leader(node), HN_OP_Add, width, &x);
    const hn_tensor *gains = applied_row(x->producer, HN_OP_Mul, width, &x);
    if (!gains)
        return;
    add_row(node, HK_GAINS, gains);
    add_row(node, HK_OFFSETS, offsets);
    hn_read_instead(node, HK_X, x);
}

typedef struct norm {
    const char *kind; /* NULL if the node is none that a kernel takes */
    hn_value *scale, *shift;
    float epsilon;
} norm;

static norm norm_of(const hn_node *node)
{
    for (int i = 1; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->use_count)
            return (norm){0};
    /* The optimizer writes an RMS norm as that of x + x, for the runtime's fast kernel. */
    if (node->op == HN_OP_MS_SkipSimplifiedLayerNormalization &&
        hn_input(node, 0) == hn_input(node, 1) && !hn_input(node, 3))
        return (norm){"rms", hn_input(node, 2), NULL, hn_attr_float(node, "epsilon") / 4};
    if (!HN_IS_ONE_OF(node, HN_OP_LayerNormalization, HN_OP_RMSNormalization,
                      HN_OP_SimplifiedLayerNormalization))
        return (norm){0};
    int64_t axis = hn_attr_int(node, "axis");
    if (!hn_is_float32(hn_input(node, 0)) ||
        (axis != -1 && (axis < 0 || axis != hn_rank(hn_input(node, 0)) - 1)))
        return (norm){0};
    return (norm){node->op == HN_OP_LayerNormalization ? "layer" : "rms", hn_input(node, 1),
                  hn_input(node, 2), hn_attr_float(node, "epsilon")};
}

/* Others that read the norm get it as a last output. The node's residual might stem from them. */
static void fuse_norm(hn_node *node, int64_t width)
{
    hn_node *source = leader(node);
    norm n = source ? norm_of(source) : (norm){0};
    hn_value *normalized = hn_input(node, HK_X);
    bool is_shared = normalized->use_count > 1;
    const hn_tensor *scale = row_of(n.scale, width, normalized);
    const hn_tensor *shift = row_of(n.shift, width, normalized);
    if (!scale || (n.shift && !shift) || (is_shared && hn_input(node, HK_RESIDUAL)))
        return;
    hn_attr_set_string(node, "norm", n.kind);
    hn_attr_set_float(node, "epsilon", n.epsilon);
    add_row(node, HK_NORM_SCALE, scale);
    add_row(node, HK_NORM_SHIFT, shift);
    hn_read_instead(node, HK_X, hn_input(source, 0));
    if (!is_shared)
        return;
    hn_node_set_output(source, 0, NULL);
    hn_node_set_output(node, node->output_count, normalized);
    hn_remove_with_constants(source);
}

void hn_fuse_input(hn_node *node)
{
    fuse_smoothing(node, hn_attr_int(node, "input_width"));
    fuse_norm(node, hn_attr_int(node, "input_width"));
}
