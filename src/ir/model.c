#include "ir/model.h"

hn_model *hn_model_new(void)
{
    hn_arena *arena = hn_arena_new();
    hn_model *model = HN_NEW(arena, hn_model);
    model->arena = arena;
    model->dims = hn_dims_new(arena);
    model->producer_name = model->producer_version = model->domain = model->doc_string = "";
    model->path = "";
    model->graph = hn_graph_new(model, NULL, "");
    return model;
}

void hn_model_free(hn_model *model)
{
    if (model)
        hn_arena_free(model->arena);
}

static bool same_domain(const char *a, const char *b)
{
    return hn_streq(hn_domain_canonical(a), hn_domain_canonical(b));
}

hone_status hn_model_check_files(const hn_model *model, hone_error *err)
{
    for (size_t i = 0; i < model->files.count; i++)
        HN_TRY(hn_mapping_check(model->files.items[i], err));
    return HONE_OK;
}

/* Where a file imports a domain twice the last entry counts, as in ONNX's own checker. */
int64_t hn_opsets_version(const hn_opsets *opsets, const char *domain)
{
    for (size_t i = opsets->count; i-- > 0;)
        if (same_domain(opsets->items[i].domain, domain))
            return opsets->items[i].version;
    return 0;
}

int64_t hn_graph_opset(const hn_graph *graph, const char *domain)
{
    const hn_function *function = graph->function;
    return hn_opsets_version(function ? &function->opsets : &graph->model->opsets, domain);
}

const hn_schema *hn_graph_schema(const hn_graph *graph, hn_op op)
{
    int64_t opset = hn_graph_opset(graph, hn_op_domain(op));
    if (opset == 0 && hn_streq(hn_op_domain(op), HN_DOMAIN_MICROSOFT))
        opset = 1;
    return hn_schema_find(op, opset);
}

void hn_model_import(hn_model *model, const char *domain, int64_t version)
{
    bool found = false;
    for (size_t i = 0; i < model->opsets.count; i++) {
        if (same_domain(model->opsets.items[i].domain, domain)) {
            model->opsets.items[i].version = version;
            found = true;
        }
    }
    if (!found)
        HN_PUSH(model->arena, model->opsets,
                (hn_opset){.domain = hn_strdup(model->arena, domain), .version = version});
    if (same_domain(domain, HN_DOMAIN_ONNX))
        hn_model_require_ir(model, hn_opset_ir_version((int)version));
}

static void unlist_initializers(hn_graph *graph)
{
    HN_EACH_INITIALIZER (value, graph)
        value->is_input = false;
    HN_KEEP_IF(graph->inputs, i, graph->inputs.items[i].value->is_input);
}

void hn_model_require_ir(hn_model *model, int64_t version)
{
    if (model->ir_version >= version)
        return;
    if (model->ir_version < 4 && version >= 4)
        HN_EACH_GRAPH (graph, model->graph)
            unlist_initializers(graph);
    model->ir_version = version;
}

bool hn_model_uses_domain(const hn_model *model, const char *domain)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_streq(node->domain, domain))
            return true;
    return false;
}

hn_function *hn_model_function(const hn_model *model, const hn_node *call)
{
    for (size_t i = 0; i < model->functions.count && call->op == HN_OP_UNKNOWN; i++) {
        hn_function *function = model->functions.items[i];
        if (hn_streq(function->name, call->op_type) &&
            same_domain(function->domain, call->domain) &&
            hn_streq(function->overload, call->overload))
            return function;
    }
    return NULL;
}

hn_graphs hn_function_graphs(hn_arena *arena, const hn_function *function)
{
    hn_graphs graphs = {0};
    HN_PUSH(arena, graphs, function->body);
    for (size_t i = 0; i < function->attr_defaults.count; i++) {
        const hn_attr *attr = &function->attr_defaults.items[i];
        for (size_t k = 0; hn_attr_holds_graphs(attr) && k < attr->count; k++)
            HN_PUSH(arena, graphs, attr->graphs[k]);
    }
    return graphs;
}

const hn_attr *hn_call_attr(const hn_node *call, const hn_function *function, const char *name)
{
    const hn_attr *attr = hn_attr_find(call, name);
    for (size_t i = 0; !attr && i < function->attr_defaults.count; i++)
        if (hn_streq(function->attr_defaults.items[i].name, name))
            attr = &function->attr_defaults.items[i];
    return attr;
}

/* A name's slot counts the suffixes tried for it, so that asking n times is not quadratic. */
static size_t *name_slot(hn_model *model, const char *name)
{
    void **slot = hn_map_slot(model->names, hn_bytes_of(name));
    if (!*slot)
        *slot = HN_NEW(model->arena, size_t);
    return *slot;
}

static void reserve_graph(hn_model *model, const hn_graph *root)
{
    HN_EACH_GRAPH (graph, root) {
        HN_EACH_VALUE (value, graph)
            name_slot(model, value->name);
        for (size_t i = 0; i < graph->value_info.count; i++)
            name_slot(model, graph->value_info.items[i].value->name);
        HN_EACH_NODE (node, graph)
            name_slot(model, node->name);
    }
}

static void index_names(hn_model *model)
{
    if (model->names)
        return;
    model->names = HN_NEW(model->arena, hn_map);
    model->names->arena = model->arena;
    reserve_graph(model, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        reserve_graph(model, model->functions.items[i]->body);
}

void hn_model_reserve_name(hn_model *model, const char *name)
{
    index_names(model);
    name_slot(model, name);
}

const char *hn_model_fresh_name(hn_model *model, const char *hint)
{
    index_names(model);
    const char *name = hint = hn_strdup(model->arena, *hint ? hint : "value");
    while (hn_map_get(model->names, hn_bytes_of(name)))
        name = hn_format(model->arena, "%s_%zu", hint, ++*name_slot(model, hint));
    hn_model_reserve_name(model, name);
    return name;
}
