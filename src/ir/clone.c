#include "ir/clone.h"

#include "ir/check.h"

typedef struct {
    hn_model *model;
    bool splicing;
    const hn_node *call;
    const hn_function *called;
    hn_value **by_id; /* the copies in a clone */
    hn_map spliced;   /* those in a splice, which touches few of the model's values */
} copier;

static hn_value omitted; /* only its address is used */

static void remember(copier *c, const hn_value *old, hn_value *copy)
{
    if (c->splicing)
        *hn_map_slot(&c->spliced, HN_KEY(old->id)) = copy ? copy : &omitted;
    else
        c->by_id[old->id] = copy;
}

/* In a splice, a value from outside the source stands for itself. */
static hn_value *copy_of(const copier *c, hn_value *old)
{
    if (!old || !c->splicing)
        return old ? c->by_id[old->id] : NULL;
    hn_value *copy = hn_map_get(&c->spliced, HN_KEY(old->id));
    return copy == &omitted ? NULL : copy ? copy : old;
}

static hn_value *copy_value(copier *c, const hn_value *old, hn_graph *graph)
{
    hn_value *value = hn_value_new(graph, "");
    value->name = c->splicing ? hn_model_fresh_name(c->model, old->name) : old->name;
    if (!c->splicing)
        value->id = old->id;
    if (!c->call) /* a function's declarations need not fit every call */
        value->declared = old->declared;
    remember(c, old, value);
    return value;
}

static hn_graph *copy_graph(copier *c, const hn_graph *old, hn_function *function);

static hn_attr copy_attr(copier *c, hn_attr attr, hn_function *function)
{
    if (hn_attr_holds_graphs(&attr)) {
        hn_graph **graphs = HN_ARRAY(c->model->arena, hn_graph *, attr.count);
        for (size_t i = 0; i < attr.count; i++)
            graphs[i] = copy_graph(c, attr.graphs[i], function);
        attr.graphs = graphs;
    }
    return attr;
}

static void wire_node(copier *c, const hn_node *old, hn_node *node)
{
    for (int i = 0; i < old->input_count; i++)
        hn_node_set_input(node, i, copy_of(c, old->inputs[i].value));
    for (int i = 0; i < old->attr_count; i++) {
        const hn_attr *attr = &old->attrs[i];
        if (attr->reference && c->call)
            attr = hn_call_attr(c->call, c->called, attr->reference);
        if (!attr)
            continue;
        hn_attr copy = copy_attr(c, *attr, node->graph->function);
        copy.name = old->attrs[i].name;
        hn_attr_set(node, copy);
    }
    if (c->splicing)
        hn_node_bind(node);
}

/* All outputs exist before any input is wired, as the nodes need not be in order. */
static void copy_body(copier *c, const hn_graph *old, hn_graph *graph, hn_node *before)
{
    HN_EACH_INITIALIZER (value, old) {
        hn_value *copy = value->is_input ? copy_of(c, value) : copy_value(c, value, graph);
        if (value->is_input && (!copy || copy->graph != graph || !copy->is_input))
            continue;
        if (value->initializer)
            hn_value_set_initializer(copy, value->initializer);
        else
            hn_value_set_sparse_initializer(copy, value->sparse_initializer);
    }
    hn_node *first = NULL;
    HN_EACH_NODE (node, old) {
        hn_node *copy =
            hn_node_new(graph, before, HN_OP_UNKNOWN, node->input_count, node->output_count);
        copy->op = node->op;
        copy->schema = node->schema;
        copy->op_type = node->op_type;
        copy->domain = node->domain;
        copy->overload = node->overload;
        bool rename = c->splicing && *node->name;
        copy->name = rename ? hn_model_fresh_name(c->model, node->name) : node->name;
        copy->extra = node->extra;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                hn_node_set_output(copy, i, copy_value(c, node->outputs[i], graph));
        first = first ? first : copy;
    }
    for (const hn_node *node = old->first; node && first; node = node->next, first = first->next)
        wire_node(c, node, first);
}

static hn_graph *copy_graph(copier *c, const hn_graph *old, hn_function *function)
{
    hn_graph *graph = hn_graph_new(c->model, function, old->name);
    graph->extra = old->extra;
    for (size_t i = 0; i < old->inputs.count; i++) {
        hn_declaration input = old->inputs.items[i];
        hn_graph_add_input(graph, copy_value(c, input.value, graph), input.type)->extra =
            input.extra;
    }
    copy_body(c, old, graph, NULL);
    for (size_t i = 0; i < old->outputs.count; i++) {
        const hn_graph_output *output = old->outputs.items[i];
        hn_value *value = copy_of(c, output->use.value);
        if (!value) /* an omitted argument; the checker will find that it has no source */
            value = copy_value(c, output->use.value, graph);
        hn_graph_add_output(graph, value, output->type)->extra = output->extra;
    }
    for (size_t i = 0; i < old->value_info.count && !c->splicing; i++) {
        hn_declaration entry = old->value_info.items[i];
        if (entry.value->removed)
            continue;
        hn_value *copy = copy_of(c, entry.value);
        entry.value = copy ? copy : copy_value(c, entry.value, graph); /* it may describe nothing */
        HN_PUSH(c->model->arena, graph->value_info, entry);
    }
    return graph;
}

#define OWN_ITEMS(arena, vec)                                                       \
    ((vec).items = hn_copy((arena), (vec).items, (vec).count, sizeof *(vec).items), \
     (vec).capacity = (vec).count)

hn_model *hn_model_clone(const hn_model *model)
{
    hn_arena *arena = hn_arena_new(), *scratch = hn_arena_new();
    hn_arena_hold(arena, model->arena);
    hn_model *clone = HN_COPY(arena, hn_model, model, 1);
    clone->arena = arena;
    clone->names = NULL;
    OWN_ITEMS(arena, clone->opsets);
    OWN_ITEMS(arena, clone->metadata);
    OWN_ITEMS(arena, clone->functions);
    OWN_ITEMS(arena, clone->files);

    copier c = {.model = clone, .by_id = HN_ARRAY(scratch, hn_value *, model->value_ids)};
    clone->graph = copy_graph(&c, model->graph, NULL);
    for (size_t i = 0; i < clone->functions.count; i++) {
        hn_function *function = HN_COPY(arena, hn_function, clone->functions.items[i], 1);
        OWN_ITEMS(arena, function->attr_names);
        OWN_ITEMS(arena, function->attr_defaults);
        OWN_ITEMS(arena, function->opsets);
        function->body = copy_graph(&c, function->body, function);
        for (size_t k = 0; k < function->attr_defaults.count; k++) {
            hn_attr *attr = &function->attr_defaults.items[k];
            *attr = copy_attr(&c, *attr, function);
        }
        clone->functions.items[i] = function;
    }
    clone->value_ids = model->value_ids;
    hn_arena_free(scratch);
    return clone;
}

hn_model *hn_model_clone_in(hn_arena *arena, const hn_model *model)
{
    hn_model *clone = hn_model_clone(model);
    hn_arena_hold(arena, clone->arena);
    hn_model_free(clone);
    return clone;
}

void hn_graph_splice(const hn_graph *source, hn_value *const *arguments, const hn_node *call,
                     hn_graph *target, hn_node *before, hn_value **results)
{
    hn_arena *scratch = hn_arena_new();
    copier c = {.model = target->model,
                .splicing = true,
                .call = call,
                .called = source->function,
                .spliced = {.arena = scratch}};
    for (size_t i = 0; i < source->inputs.count; i++)
        remember(&c, source->inputs.items[i].value, arguments[i]);
    copy_body(&c, source, target, before);
    for (size_t i = 0; i < source->outputs.count; i++)
        results[i] = copy_of(&c, source->outputs.items[i]->use.value);
    hn_arena_free(scratch);
}
