#include "ir/graph.h"

#include <assert.h>

#include "ir/attr.h"
#include "ir/model.h"

/* The first node of `graph` or of a later sibling. */
static hn_node *first_node_from(const hn_graph *graph)
{
    while (graph && !graph->first)
        graph = graph->sibling;
    return graph ? graph->first : NULL;
}

hn_node *hn_node_next_deep(const hn_node *node, const hn_graph *root)
{
    hn_node *next = node->removed ? NULL : first_node_from(node->subgraphs);
    while (!next) {
        if (node->next || node->graph == root)
            return node->next;
        next = first_node_from(node->graph->sibling);
        node = node->graph->owner;
    }
    return next;
}

hn_graph *hn_graph_next_deep(const hn_graph *graph, const hn_graph *root)
{
    for (const hn_node *node = graph->first;; graph = graph->owner->graph) {
        for (; node; node = node->next)
            if (node->subgraphs)
                return node->subgraphs;
        if (graph == root)
            return NULL;
        if (graph->sibling)
            return graph->sibling;
        node = graph->owner->next;
    }
}

hn_value_walk hn_value_walk_of(const hn_graph *graph)
{
    return (hn_value_walk){graph, .initializer = graph->first_initializer, .node = graph->first};
}

hn_value *hn_value_walk_next(hn_value_walk *walk)
{
    if (walk->input < walk->graph->inputs.count)
        return walk->graph->inputs.items[walk->input++].value;
    for (hn_value *value; (value = walk->initializer);) {
        walk->initializer = value->next;
        if (!value->is_input)
            return value;
    }
    for (; walk->node; walk->node = walk->node->next, walk->output = 0)
        while (walk->output < walk->node->output_count)
            if (walk->node->outputs[walk->output++])
                return walk->node->outputs[walk->output - 1];
    return NULL;
}

hn_graph *hn_graph_new(hn_model *model, hn_function *function, const char *name)
{
    hn_graph *graph = HN_NEW(model->arena, hn_graph);
    graph->model = model;
    graph->function = function;
    graph->name = hn_strdup(model->arena, name);
    return graph;
}

hn_declaration *hn_graph_add_input(hn_graph *graph, hn_value *value, const hn_type *type)
{
    value->is_input = true;
    value->declared = type;
    HN_PUSH(graph->model->arena, graph->inputs, (hn_declaration){.value = value, .type = type});
    return &graph->inputs.items[graph->inputs.count - 1];
}

hn_graph_output *hn_graph_add_output(hn_graph *graph, hn_value *value, const hn_type *type)
{
    hn_graph_output *output = HN_NEW(graph->model->arena, hn_graph_output);
    output->type = type;
    hn_use_set(&output->use, value);
    if (!value->declared && value->graph == graph)
        value->declared = type;
    HN_PUSH(graph->model->arena, graph->outputs, output);
    return output;
}

bool hn_graph_within(const hn_graph *graph, const hn_graph *ancestor)
{
    while (graph != ancestor && graph->owner)
        graph = graph->owner->graph;
    return graph == ancestor;
}

int hn_graph_depth(const hn_graph *graph)
{
    int depth = 0;
    for (; graph->owner; graph = graph->owner->graph)
        depth++;
    return depth;
}

size_t hn_graph_count_deep(const hn_graph *graph)
{
    size_t count = 0;
    HN_EACH_GRAPH (inner, graph)
        count += inner->node_count;
    return count;
}

hn_value *hn_value_new(hn_graph *graph, const char *name)
{
    hn_value *value = HN_NEW(graph->model->arena, hn_value);
    value->id = graph->model->value_ids++;
    value->graph = graph;
    value->type = &hn_unknown_type;
    hn_value_rename(value, name);
    return value;
}

void hn_value_rename(hn_value *value, const char *name)
{
    hn_model *model = value->graph->model;
    value->name = *name ? hn_strdup(model->arena, name) : "";
    if (*name && model->names)
        hn_model_reserve_name(model, name);
}

static void list_initializer(hn_value *value)
{
    hn_graph *graph = value->graph;
    value->changed_at = hn_model_tick(graph->model);
    if (hn_value_is_stored(value))
        return;
    value->prev = graph->last_initializer;
    value->next = NULL;
    *(value->prev ? &value->prev->next : &graph->first_initializer) = value;
    graph->last_initializer = value;
}

void hn_value_set_initializer(hn_value *value, const hn_tensor *tensor)
{
    list_initializer(value);
    value->initializer = tensor;
    value->sparse_initializer = NULL;
}

void hn_value_set_sparse_initializer(hn_value *value, const hn_sparse *sparse)
{
    list_initializer(value);
    value->initializer = NULL;
    value->sparse_initializer = sparse;
}

void hn_value_clear_initializer(hn_value *value)
{
    *(value->prev ? &value->prev->next : &value->graph->first_initializer) = value->next;
    *(value->next ? &value->next->prev : &value->graph->last_initializer) = value->prev;
    value->initializer = NULL;
    value->sparse_initializer = NULL;
}

void hn_value_remove_initializer(hn_value *value)
{
    assert(!value->uses && !value->is_input && !value->removed);
    hn_value_clear_initializer(value);
    value->removed = true;
}

const hn_tensor *hn_constant(const hn_value *value)
{
    if (!value)
        return NULL;
    if (hn_made_by(value, HN_OP_Constant))
        return hn_attr_tensor(value->producer, "value");
    bool overridable = value->is_input && value->graph->model->ir_version >= 4;
    return overridable ? NULL : value->initializer;
}

void hn_use_set(hn_use *use, hn_value *value)
{
    hn_value *old = use->value;
    if (old) {
        *(use->prev ? &use->prev->next : &old->uses) = use->next;
        if (use->next)
            use->next->prev = use->prev;
        old->use_count--;
        old->output_count -= !use->node;
    }
    use->value = value;
    use->prev = NULL;
    use->next = value ? value->uses : NULL;
    if (value) {
        if (use->next)
            use->next->prev = use;
        value->uses = use;
        value->use_count++;
        value->output_count += !use->node;
    }
    if (use->node)
        use->node->inferred_at = 0;
}

void hn_value_redirect_readers(hn_value *old, hn_value *value)
{
    for (hn_use *use = old->uses, *next; use; use = next) {
        next = use->next;
        if (use->node)
            hn_use_set(use, value);
    }
}

hn_node *hn_sole_reader(const hn_value *value)
{
    return value->use_count == 1 ? value->uses->node : NULL;
}

static void link_node(hn_node *node, hn_node *before)
{
    hn_graph *graph = node->graph;
    assert(!before || (before->graph == graph && !before->removed));
    node->next = before;
    node->prev = before ? before->prev : graph->last;
    *(node->prev ? &node->prev->next : &graph->first) = node;
    *(before ? &before->prev : &graph->last) = node;
    graph->node_count++;
}

static void unlink_node(hn_node *node)
{
    *(node->prev ? &node->prev->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->prev : &node->graph->last) = node->prev;
    node->graph->node_count--;
}

static void grow_inputs(hn_node *node, int count)
{
    hn_use *inputs = HN_ARRAY(node->graph->model->arena, hn_use, count);
    for (int i = 0; i < count; i++) {
        inputs[i].node = node;
        if (i < node->input_count) {
            hn_use_set(&inputs[i], node->inputs[i].value);
            hn_use_set(&node->inputs[i], NULL);
        }
    }
    node->inputs = inputs;
    node->input_count = count;
}

static hn_node *new_node(hn_graph *graph, hn_node *before, int inputs, int outputs)
{
    hn_node *node = HN_NEW(graph->model->arena, hn_node);
    node->graph = graph;
    node->name = node->overload = "";
    node->outputs = HN_ARRAY(graph->model->arena, hn_value *, outputs);
    node->output_count = outputs;
    grow_inputs(node, inputs);
    link_node(node, before);
    return node;
}

hn_node *hn_node_new(hn_graph *graph, hn_node *before, hn_op op, int inputs, int outputs)
{
    hn_node *node = new_node(graph, before, inputs, outputs);
    node->op_type = hn_op_name(op);
    node->domain = hn_op_domain(op);
    node->schema = hn_graph_schema(graph, op);
    node->op = node->schema ? op : HN_OP_UNKNOWN;
    return node;
}

hn_node *hn_node_new_named(hn_graph *graph, hn_node *before, const char *domain,
                           const char *op_type, int inputs, int outputs)
{
    hn_node *node = new_node(graph, before, inputs, outputs);
    node->op_type = hn_strdup(graph->model->arena, op_type);
    node->domain = *domain ? hn_strdup(graph->model->arena, domain) : "";
    return node;
}

void hn_node_set_input(hn_node *node, int index, hn_value *value)
{
    if (index >= node->input_count)
        grow_inputs(node, index + 1);
    hn_use_set(&node->inputs[index], value);
}

void hn_node_set_output(hn_node *node, int index, hn_value *value)
{
    if (index >= node->output_count) {
        hn_value **outputs = HN_ARRAY(node->graph->model->arena, hn_value *, index + 1);
        memcpy(outputs, node->outputs, (size_t)node->output_count * sizeof(hn_value *));
        node->outputs = outputs;
        node->output_count = index + 1;
    }
    if (node->outputs[index])
        node->outputs[index]->producer = NULL;
    node->outputs[index] = value;
    if (value)
        value->producer = node;
    node->inferred_at = 0;
}

hn_value *hn_identity_of(hn_graph *graph, hn_node *before, hn_value *value)
{
    hn_node *copy = hn_node_new(graph, before, HN_OP_Identity, 1, 1);
    hn_value *made = hn_value_new(graph, hn_model_fresh_name(graph->model, value->name));
    hn_node_set_input(copy, 0, value);
    hn_node_set_output(copy, 0, made);
    return made;
}

bool hn_node_is_used(const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses)
            return true;
    return false;
}

void hn_node_remove(hn_node *node)
{
    assert(!node->removed);
    for (hn_graph *graph = node->subgraphs; graph; graph = graph->sibling) {
        for (size_t i = 0; i < graph->outputs.count; i++)
            hn_use_set(&graph->outputs.items[i]->use, NULL);
        while (graph->last)
            hn_node_remove(graph->last);
    }
    for (int i = 0; i < node->input_count; i++)
        hn_use_set(&node->inputs[i], NULL);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->removed = true;
    unlink_node(node);
    node->removed = true;
}

void hn_node_move_before(hn_node *node, hn_node *before)
{
    unlink_node(node);
    link_node(node, before);
}

void hn_node_move_to(hn_node *node, hn_graph *graph)
{
    unlink_node(node);
    node->graph = graph;
    link_node(node, NULL);
}

const char *hn_node_label(hn_arena *arena, const hn_node *node)
{
    if (*node->name)
        return hn_format(arena, "node '%s' (%s)", node->name, node->op_type);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && *node->outputs[i]->name)
            return hn_format(arena, "the %s node that makes '%s'", node->op_type,
                             node->outputs[i]->name);
    return hn_format(arena, "an unnamed %s node", node->op_type);
}
