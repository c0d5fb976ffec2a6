#include "passes/defaults.h"

#include "ops/traits.h"

enum { MOST_STEPS = 4 };                         /* between a stored weight and its layer */
enum { SEQUENCE_LENGTHS = 4, INITIAL_CELL = 6 }; /* inputs of a recurrent layer */

static bool is_recurrent(hn_op op)
{
    return HN_OP_AMONG(op, HN_OP_LSTM, HN_OP_GRU, HN_OP_RNN, HN_OP_MS_DynamicQuantizeLSTM);
}

static bool is_product(hn_op op)
{
    return HN_OP_AMONG(op, HN_OP_MatMul, HN_OP_Gemm, HN_OP_Einsum, HN_OP_MatMulInteger,
                       HN_OP_MS_FusedMatMul);
}

static bool hands_on(const hn_node *node, int index)
{
    bool moves = hn_op_has(node->op, HN_TRAIT_RESHAPE) ||
                 HN_OP_AMONG(node->op, HN_OP_Identity, HN_OP_Transpose, HN_OP_Cast, HN_OP_Slice,
                             HN_OP_Split, HN_OP_DequantizeLinear, HN_OP_QuantizeLinear);
    return moves && index == 0 && hn_output(node, 0);
}

static bool is_stored(const hn_value *value)
{
    for (int i = 0; i < MOST_STEPS && value && value->producer && hands_on(value->producer, 0); i++)
        value = hn_input(value->producer, 0);
    return value && (value->initializer || hn_constant(value));
}

static bool takes_weight(const hn_node *node, int index, const hn_tensor *tensor)
{
    if (node->op == HN_OP_Gather)
        return index == 0 && tensor->rank >= 2 && hn_dtype_is_real(tensor->dtype);
    if (is_recurrent(node->op))
        return index > 0 && (index < SEQUENCE_LENGTHS || index > INITIAL_CELL);
    if (node->op == HN_OP_MS_Attention)
        return index == 1 || index == 2;
    if (is_product(node->op))
        return index > 0 || !is_stored(hn_input(node, 1));
    return index > 0 &&
           HN_OP_AMONG(node->op, HN_OP_Conv, HN_OP_ConvTranspose, HN_OP_ConvInteger,
                       HN_OP_QLinearConv, HN_OP_QLinearMatMul, HN_OP_MS_MatMulNBits, HN_OP_PRelu,
                       HN_OP_BatchNormalization, HN_OP_InstanceNormalization,
                       HN_OP_GroupNormalization, HN_OP_LayerNormalization, HN_OP_RMSNormalization);
}

/* Whether a layer reads `value`, which stands for the stored tensor, as a weight or a bias. */
static bool is_of_layer(const hn_value *value, const hn_tensor *tensor, int steps)
{
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!node)
            continue;
        int index = (int)(use - node->inputs);
        if (takes_weight(node, index, tensor))
            return true;
        const hn_function *called = hn_model_function(value->graph->model, node);
        const hn_value *next = hands_on(node, index) ? hn_output(node, 0) : NULL;
        if (called && (size_t)index < called->body->inputs.count)
            next = called->body->inputs.items[index].value;
        if (next && steps > 0 && is_of_layer(next, tensor, steps - 1))
            return true;
    }
    return false;
}

static bool is_layer_weight(const hn_value *value)
{
    return value && value->initializer && is_of_layer(value, value->initializer, MOST_STEPS);
}

static bool has_default(const hn_value *input)
{
    return input->initializer && !hn_constant(input);
}

bool hn_lists_weights(const hn_model *model)
{
    HN_EACH_INITIALIZER (value, model->graph)
        if (has_default(value) && is_layer_weight(value))
            return true;
    return false;
}

typedef struct walk {
    hn_arena *arena;
    bool *seen; /* by id */
    HN_VEC(const hn_value *) waiting;
} walk;

static void visit(walk *w, const hn_value *value)
{
    if (value && !w->seen[value->id]) {
        w->seen[value->id] = true;
        HN_PUSH(w->arena, w->waiting, value);
    }
}

/* By id, the values that a layer depends on. *any says whether there is a layer. */
static const bool *find_layer_sources(hn_arena *arena, const hn_model *model, bool *any)
{
    walk w = {arena, .seen = HN_ARRAY(arena, bool, model->value_ids)};
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_INITIALIZER (value, graph)
            *any = *any || is_layer_weight(value);
    HN_EACH_NODE_DEEP (node, model->graph) {
        bool computes = is_product(node->op) || is_recurrent(node->op) ||
                        HN_OP_AMONG(node->op, HN_OP_Conv, HN_OP_ConvTranspose) ||
                        hn_model_function(model, node);
        if (computes)
            visit(&w, hn_output(node, 0));
    }
    while (w.waiting.count) {
        const hn_value *value = w.waiting.items[--w.waiting.count];
        const hn_node *source = value->is_input ? value->graph->owner : value->producer;
        for (int i = 0; source && i < source->input_count; i++)
            visit(&w, hn_input(source, i));
        for (const hn_graph *inner = source ? source->subgraphs : NULL; inner;
             inner = inner->sibling)
            for (size_t i = 0; i < inner->outputs.count; i++)
                visit(&w, inner->outputs.items[i]->use.value);
    }
    return w.seen;
}

static bool is_bias(const hn_use *use)
{
    const hn_node *add = use->node;
    const hn_value *other = add->op == HN_OP_Add ? hn_input(add, use == add->inputs) : NULL;
    return other && other->producer && is_product(other->producer->op);
}

/* A temperature or a threshold comes after the last layer, where a constant would gain nothing. */
static const char *why_for_callers(const hn_value *value, bool before_layer)
{
    bool is_setting = value->uses && value->initializer->count == 1 && !before_layer;
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (node && node->op == HN_OP_If)
            return "it chooses a branch";
        if (node && is_recurrent(node->op) && use != node->inputs)
            return "it is a recurrent layer's first state or its lengths";
        is_setting &= !node || !is_bias(use);
    }
    return is_setting ? "it is a single number that no layer depends on" : NULL;
}

static bool has_open_size(const hn_type *type)
{
    return type && type->shape.ranked && hn_shape_count(type->shape) < 0;
}

static bool needs_an_input(const hn_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (hn_is_required_input(graph->inputs.items[i].value))
            return true;
    return false;
}

hn_defaults hn_list_defaults(hn_arena *arena, const hn_model *model)
{
    hn_defaults all = {0};
    const bool *before_layer = NULL;
    bool has_weights = false, lists_weights = hn_lists_weights(model);
    bool has_input = needs_an_input(model->graph);
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const hn_declaration *input = &model->graph->inputs.items[i];
        const hn_value *value = input->value;
        if (!has_default(value))
            continue;
        if (!before_layer)
            before_layer = find_layer_sources(arena, model, &has_weights);
        hn_default found = {value->name, .of_layer = is_layer_weight(value)};
        if (has_weights && !lists_weights)
            found.reason = "the model's weights are constants already";
        else if (has_open_size(input->type))
            found.reason = "its size is left open";
        else if (!found.of_layer && !has_input)
            found.reason = "the model has no input without a default";
        else if (!found.of_layer)
            found.reason = why_for_callers(value, before_layer[value->id]);
        has_input |= found.reason != NULL;
        HN_PUSH(arena, all, found);
    }
    return all;
}

void hn_freeze_defaults(hn_model *model, hn_strings names)
{
    hn_map chosen = {.arena = hn_arena_new()};
    for (size_t i = 0; i < names.count; i++)
        *hn_map_slot(&chosen, hn_bytes_of(names.items[i])) = model;
    hn_graph *graph = model->graph;
    HN_EACH_INITIALIZER (value, graph)
        value->is_input &= !hn_map_get(&chosen, hn_bytes_of(value->name));
    HN_KEEP_IF(graph->inputs, i, graph->inputs.items[i].value->is_input);
    model->differs_from_file = true;
    hn_arena_free(chosen.arena);
}
