#include "passes/normalize.h"

#include "ir/order.h"

/* NULL for a sparse one, which stays as it is. */
static const hn_tensor *tensor_of_constant(hn_arena *arena, const hn_node *node)
{
    const hn_attr *attr = node->attr_count == 1 ? &node->attrs[0] : NULL;
    if (!attr || attr->reference || attr->kind == HN_ATTR_TENSOR)
        return attr ? hn_attr_tensor(node, "value") : NULL;
    return hn_attr_as_tensor(arena, attr);
}

static void lift_constants(hn_graph *graph)
{
    HN_EACH_NODE (node, graph) {
        const hn_tensor *tensor =
            node->op == HN_OP_Constant ? tensor_of_constant(graph->model->arena, node) : NULL;
        if (!tensor)
            continue;
        hn_value *value = node->outputs[0];
        hn_node_set_output(node, 0, NULL);
        hn_value_set_initializer(value, tensor);
        hn_node_remove(node);
    }
}

/* Runtimes refuse a subgraph that returns a value of the graph around it. */
static void own_outputs(hn_graph *graph)
{
    for (size_t i = 0; i < graph->outputs.count; i++) {
        hn_use *use = &graph->outputs.items[i]->use;
        if (use->value->graph != graph)
            hn_use_set(use, hn_identity_of(graph, NULL, use->value));
    }
}

static void claim(hn_model *model, hn_map *taken, const char **name, const void *owner)
{
    void **slot = hn_map_slot(taken, hn_bytes_of(*name));
    if (*slot && *slot != owner)
        *name = hn_model_fresh_name(model, *name);
    else
        *slot = (void *)owner;
}

/* The main graph comes first, so its values keep their names. */
static void separate_names(hn_model *model)
{
    hn_arena *scratch = hn_arena_new();
    hn_map values = {.arena = scratch};
    bool nested = hn_graph_next_deep(model->graph, model->graph) != NULL;
    HN_EACH_GRAPH (graph, model->graph) {
        if (nested)
            HN_EACH_VALUE (value, graph)
                claim(model, &values, &value->name, value);
        hn_map nodes = {.arena = scratch};
        HN_EACH_NODE (node, graph)
            if (*node->name)
                claim(model, &nodes, &node->name, node);
    }
    hn_arena_free(scratch);
}

hone_status hn_normalize(hn_model *model, hone_error *err)
{
    hn_model_require_ir(model, 4);
    HN_EACH_GRAPH (graph, model->graph) {
        lift_constants(graph);
        own_outputs(graph);
    }
    separate_names(model);
    for (size_t i = 0; i < model->functions.count; i++)
        HN_TRY(hn_graph_sort(model->functions.items[i]->body, err));
    return hn_graph_sort(model->graph, err);
}

static bool still_holds(hn_declaration entry)
{
    return hn_value_is_inner(entry.value) && entry.type &&
           !hn_type_contradicts(entry.type, entry.value->type);
}

static void declare_last_axis(hn_value *value)
{
    hn_graph *graph = value->graph;
    hn_model *model = graph->model;
    hn_dim dims[] = {hn_dim_unknown(model->dims), hn_dim_unknown(model->dims),
                     value->type->shape.dims[2]};
    const hn_type *type =
        hn_tensor_type(model->arena, value->type->dtype, (hn_shape){true, 3, dims});
    for (size_t i = 0; i < graph->value_info.count; i++) {
        if (graph->value_info.items[i].value == value) {
            graph->value_info.items[i].type = type;
            return;
        }
    }
    HN_PUSH(model->arena, graph->value_info, (hn_declaration){.value = value, .type = type});
}

/* Where ONNX's own inference cannot see the width of Attention's values it takes that for 0, and
 * then rejects the model at the next node. */
static void declare_attention_values(const hn_graph *graph)
{
    HN_EACH_NODE (node, graph) {
        hn_value *value = node->op == HN_OP_Attention ? hn_input(node, 2) : NULL;
        if (value && value->producer && !value->output_count && value->type->shape.rank == 3 &&
            hn_dim_is_const(value->type->shape.dims[2]))
            declare_last_axis(value);
    }
}

/* Before IR 4 every initializer is an input too, which a subgraph's cannot be. */
static bool fits_early_ir(const hn_model *model)
{
    if (model->ir_version > 4 || hn_opset_ir_version((int)hn_graph_opset(model->graph, "")) > 4)
        return false;
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_INITIALIZER (value, graph)
            if (graph->owner || !value->initializer ||
                hn_dtype_ir_version(value->initializer->dtype) >= 4)
                return false;
    return true;
}

void hn_denormalize(hn_model *model, int64_t ir_version)
{
    HN_EACH_GRAPH (graph, model->graph)
        HN_KEEP_IF(graph->value_info, i, still_holds(graph->value_info.items[i]));
    HN_EACH_GRAPH (graph, model->graph)
        declare_attention_values(graph);
    if (ir_version >= 4 || !fits_early_ir(model))
        return;
    model->ir_version = ir_version;
    HN_EACH_INITIALIZER (value, model->graph)
        hn_graph_add_input(model->graph, value,
                           hn_type_of_tensor(model->arena, value->initializer));
}
