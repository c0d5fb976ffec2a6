/* The driver: finds each node's rule, and skips the nodes whose inputs have not changed. */
#include "infer/merge.h"
#include "ir/check.h"
#include "ops/traits.h"

static hn_infer_rule *rule_for(hn_op op)
{
    static hn_infer_rules *const families[] = {
        &hn_elementwise_shapes, &hn_reshape_shapes, &hn_layout_shapes,    &hn_indexing_shapes,
        &hn_generator_shapes,   &hn_matrix_shapes,  &hn_reduction_shapes, &hn_window_shapes,
        &hn_image_shapes,       &hn_signal_shapes,  &hn_attention_shapes, &hn_sequence_shapes,
        &hn_control_shapes,     &hn_ml_shapes};
    for (size_t i = 0; i < HN_COUNT(families); i++)
        if ((*families[i])[op])
            return (*families[i])[op];
    return hn_op_has(op, HN_TRAIT_UNARY)       ? hn_infer_same_shape
           : hn_op_has(op, HN_TRAIT_BROADCAST) ? hn_infer_broadcast
           : hn_op_has(op, HN_TRAIT_REDUCE)    ? hn_infer_reduce
                                               : NULL;
}

static hn_arena *arena_for(const hn_graph *graph, const hn_call *call)
{
    return call ? call->arena : graph->model->arena;
}

/* For a graph input, whose declaration is all there is to know. */
static void trust_declaration(hn_value *value, const hn_type *declared)
{
    hn_model *model = value->graph->model;
    hn_infer in = {.pool = model->dims, .arena = model->arena};
    declared = declared ? declared : &hn_unknown_type;
    hn_axes room;
    hn_type type = hn_type_merge(&in, value, declared, declared, HN_TRUST_INPUT, &room);
    hn_value_learn(model->arena, value, &type, NULL);
}

static void infer_stored(hn_arena *arena, hn_value *value)
{
    const hn_tensor *tensor = value->initializer;
    const hn_sparse *sparse = value->sparse_initializer;
    hn_axes axes = tensor ? hn_axes_fixed(tensor->dims, tensor->rank)
                          : hn_axes_fixed(sparse->dims, sparse->rank);
    hn_type type = {HN_TYPE_TENSOR, (tensor ? tensor : sparse->values)->dtype,
                    .shape = hn_axes_shape(&axes)};
    hn_dim elements[HN_MOST_ELEMENTS];
    bool tracked = tensor && type.shape.ranked && hn_tensor_elements(tensor, elements);
    hn_value_learn(arena, value, &type, tracked ? elements : NULL);
}

static bool can_be_overridden(const hn_value *value)
{
    return value->is_input && value->graph->model->ir_version >= 4;
}

void hn_infer_initializer(hn_value *value)
{
    if (!can_be_overridden(value))
        infer_stored(value->graph->model->arena, value);
    else if (value->graph == value->graph->model->graph)
        trust_declaration(value, value->declared);
}

static bool has_fixed_shape(const hn_type *type)
{
    return hn_shape_count(type->shape) >= 0;
}

/* A model that was made dynamic after its export still declares the sizes it was traced with. */
static bool may_be_stale(const hn_node *node, const hn_type *declared)
{
    for (int i = 0; has_fixed_shape(declared) && i < node->input_count; i++) {
        const hn_value *input = hn_input(node, i);
        if (input && input->type->shape.ranked && !has_fixed_shape(input->type))
            return true;
    }
    return false;
}

static void trust_output(hn_infer *in, int output, const hn_type *declared)
{
    if (!may_be_stale(in->node, declared)) {
        hn_set_trusted(in, output, declared, HN_TRUST_FIXED);
        return;
    }
    hn_axes axes = {0};
    for (int i = 0; i < declared->shape.rank; i++)
        hn_axes_add(&axes, hn_open_dim(in, output, i));
    hn_type type = {declared->kind, declared->dtype, .shape = hn_axes_shape(&axes)};
    hn_set_type(in, output, &type, NULL);
}

/* Nothing is known of what such a node feeds its subgraphs, but they can still be inferred. */
static hone_status infer_foreign(hn_infer *in)
{
    const hn_node *node = in->node;
    for (hn_graph *graph = node->subgraphs; graph; graph = graph->sibling)
        (void)hn_infer_graph(graph, in->call, NULL);
    hn_infer_rule *rule = hn_preview_rule(node);
    if (rule)
        return rule(in);
    for (int i = 0; i < node->output_count && !node->graph->function; i++) {
        const hn_value *value = node->outputs[i];
        if (value && value->declared && value->declared->kind != HN_TYPE_UNKNOWN)
            trust_output(in, i, value->declared);
    }
    return HONE_OK;
}

static hone_status apply_rule(hn_infer *in)
{
    const hn_node *node = in->node;
    if (!node->schema) {
        const hn_function *function = hn_model_function(node->graph->model, node);
        return function ? hn_infer_call(in, function) : infer_foreign(in);
    }
    /* ONNX Runtime widens the types of its own operators without a new version. */
    if (!hn_streq(node->domain, HN_DOMAIN_MICROSOFT))
        HN_TRY(hn_node_check_types(node, in->err));
    hn_infer_rule *rule = rule_for(node->op);
    return rule ? rule(in) : infer_foreign(in);
}

static bool is_current(const hn_node *node)
{
    if (!node->inferred_at || node->subgraphs)
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && node->inputs[i].value->changed_at > node->inferred_at)
            return false;
    return true;
}

static hone_status infer_node(hn_node *node, const hn_call *call, hone_error *err)
{
    if (is_current(node))
        return HONE_OK;
    hn_model *model = node->graph->model;
    hn_node resolved;
    hn_infer in = {node->graph->function ? &resolved : node, call, model->dims,
                   arena_for(node->graph, call), .err = err};
    bool readable = !node->graph->function || hn_resolve_references(call, node, &resolved);
    hone_status status = readable ? apply_rule(&in) : HONE_OK;
    if (readable && status == HONE_OK)
        hn_skip_outputs(&in, node->output_count);
    else
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                hn_value_learn(in.arena, node->outputs[i], &hn_unknown_type, NULL);
    node->inferred_at = status == HONE_OK ? hn_model_tick(model) : 0;
    return status;
}

hone_status hn_infer_node(hn_node *node, hone_error *err)
{
    return infer_node(node, NULL, err);
}

hone_status hn_infer_graph(hn_graph *graph, const hn_call *call, hone_error *err)
{
    HN_EACH_INITIALIZER (value, graph)
        if (!can_be_overridden(value))
            infer_stored(arena_for(graph, call), value);
    hone_status first = HONE_OK;
    HN_EACH_NODE (node, graph) {
        hone_status status = infer_node(node, call, first == HONE_OK ? err : NULL);
        if (status == HONE_OK || first != HONE_OK)
            continue;
        first = status;
        if (err)
            hn_explain(err, "%s: %s", hn_node_label(arena_for(graph, call), node), hn_message(err));
    }
    return first;
}

hone_status hn_infer_model(hn_model *model, hone_error *err)
{
    hn_graph *graph = model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        hn_value *value = graph->inputs.items[i].value;
        if (hn_is_required_input(value) || can_be_overridden(value))
            trust_declaration(value, graph->inputs.items[i].type);
    }
    return hn_infer_graph(graph, NULL, err);
}
