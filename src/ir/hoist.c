#include "ir/hoist.h"

/* A subgraph's output must be made within it, and is known only by its position. */
static void redirect_outputs(hn_value *old, hn_value *outer)
{
    hn_graph *graph = old->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        hn_use *use = &graph->outputs.items[i]->use;
        if (use->value == old)
            hn_use_set(use, hn_identity_of(graph, NULL, outer));
    }
}

/* True if the value is left without uses, to be removed. */
static bool hoist(hn_value *value, size_t smallest)
{
    const hn_tensor *tensor = hn_constant(value);
    if (!tensor || tensor->size < smallest || value->is_input)
        return false;
    hn_model *model = value->graph->model;
    hn_model_require_ir(model, 4);
    hn_value *outer = hn_value_new(model->graph, hn_model_fresh_name(model, value->name));
    hn_value_set_initializer(outer, tensor);
    hn_value_redirect_readers(value, outer);
    redirect_outputs(value, outer);
    return value->use_count == 0;
}

static void relay_to_subgraphs(hn_value *value)
{
    hn_graph *graph = value->graph;
    size_t nested = 0;
    HN_EACH_USE (use, value)
        nested += use->node && use->node->graph != graph;
    if (!nested || nested < value->use_count)
        return;
    hn_value *made = hn_identity_of(graph, graph->first, value);
    hn_value_redirect_readers(value, made);
    hn_node_set_input(made->producer, 0, value);
}

void hn_relay_outer_weights(hn_model *model)
{
    HN_EACH_INITIALIZER (value, model->graph)
        relay_to_subgraphs(value);
}

void hn_hoist_weights(hn_model *model, size_t smallest)
{
    HN_EACH_GRAPH (graph, model->graph) {
        if (!graph->owner)
            continue;
        for (hn_value *value = graph->first_initializer, *next; value; value = next) {
            next = value->next;
            if (hoist(value, smallest))
                hn_value_remove_initializer(value);
        }
        HN_EACH_NODE (node, graph)
            if (node->op == HN_OP_Constant && hoist(hn_output(node, 0), smallest))
                hn_node_remove(node);
    }
}
