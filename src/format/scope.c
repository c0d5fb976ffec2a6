#include "format/scope.h"

typedef struct hn_early_use {
    hn_value *value;
    size_t position;
} early_use;

hn_scope hn_scope_open(hn_reader *r, hn_scope *outer, hn_graph *graph)
{
    if (r->depth++ > HN_DEEPEST_NESTING)
        hn_reject(r, "its subgraphs are nested more than %d deep; flatten its control flow",
                  HN_DEEPEST_NESTING);
    return (hn_scope){.reader = r, .outer = outer, .graph = graph, .values = {.arena = r->scratch}};
}

hn_scope hn_scope_open_function(hn_reader *r)
{
    hn_function *function = HN_NEW(r->arena, hn_function);
    function->name = function->domain = function->overload = "";
    function->body = hn_graph_new(r->model, function, "");
    HN_PUSH(r->arena, r->model->functions, function);
    return hn_scope_open(r, NULL, function->body);
}

static hn_value *value_named(hn_scope *scope, hn_bytes name)
{
    void **slot = hn_map_slot(&scope->values, name);
    if (!*slot) {
        hn_value *value = hn_value_new(scope->graph, "");
        value->name = hn_reader_string(scope->reader, name);
        *slot = value;
    }
    return *slot;
}

static hn_value *value_to_use(hn_scope *scope, hn_bytes name, size_t position)
{
    hn_value *value = value_named(scope, name);
    if (!hn_value_has_source(value) && !value->uses)
        HN_PUSH(scope->reader->scratch, scope->early, (early_use){value, position});
    return value;
}

static void refuse_undefined(const hn_scope *scope, early_use early)
{
    hn_reader *r = scope->reader;
    const hn_node *node = early.value->uses->node;
    if (r->status == HONE_OK)
        r->position = early.position;
    hn_reject_invalid(
        r, "'%s', %s, is undefined: no node, input or initializer has that name", early.value->name,
        node ? hn_format(r->scratch, "an input of %s", hn_node_label(r->scratch, node))
             : "a graph output");
}

static void capture(hn_scope *scope, early_use early)
{
    hn_value *outer = value_to_use(scope->outer, hn_bytes_of(early.value->name), early.position);
    while (early.value->uses)
        hn_use_set(early.value->uses, outer);
}

/* An entry may describe a value of an outer graph, or none at all. */
static void resolve_value_info(const hn_scope *scope, hn_declaration *entry)
{
    hn_bytes name = hn_bytes_of(entry->value->name);
    if (!entry->value->declared)
        entry->value->declared = entry->type;
    for (scope = scope->outer; scope && !hn_value_has_source(entry->value); scope = scope->outer) {
        hn_value *outer = hn_map_get(&scope->values, name);
        if (outer && hn_value_has_source(outer))
            entry->value = outer;
    }
}

void hn_scope_close(hn_scope *scope)
{
    hn_reader *r = scope->reader;
    r->depth--;
    for (size_t i = 0; i < scope->early.count && r->status == HONE_OK; i++) {
        early_use early = scope->early.items[i];
        if (hn_value_has_source(early.value))
            continue;
        if (scope->outer)
            capture(scope, early);
        else
            refuse_undefined(scope, early);
    }
    for (size_t i = 0; i < scope->graph->value_info.count; i++)
        resolve_value_info(scope, &scope->graph->value_info.items[i]);
}

static void require_name(const hn_scope *scope, hn_bytes name, const char *role)
{
    if (name.size == 0)
        hn_reject_invalid(scope->reader, "an %s has no name", role);
}

static void refuse_twice(const hn_scope *scope, const hn_value *value)
{
    hn_reject_invalid(scope->reader,
                      "'%s' is defined twice, and each value needs a name of its own", value->name);
}

void hn_scope_add_input(hn_scope *scope, hn_info info)
{
    require_name(scope, info.name, "input");
    hn_value *value = value_named(scope, info.name);
    if (value->is_input || value->producer)
        refuse_twice(scope, value);
    hn_graph_add_input(scope->graph, value, info.type)->extra = info.extra;
}

void hn_scope_add_output(hn_scope *scope, hn_info info)
{
    require_name(scope, info.name, "output");
    hn_value *value = value_to_use(scope, info.name, scope->reader->position);
    hn_graph_add_output(scope->graph, value, info.type)->extra = info.extra;
}

void hn_scope_add_value_info(hn_scope *scope, hn_info info)
{
    hn_value *value = value_named(scope, info.name);
    HN_PUSH(scope->reader->arena, scope->graph->value_info,
            (hn_declaration){value, info.type, info.extra});
}

void hn_scope_add_initializer(hn_scope *scope, hn_bytes name, const hn_tensor *tensor,
                              const hn_sparse *sparse)
{
    require_name(scope, name, "initializer");
    if (scope->reader->status != HONE_OK)
        return;
    hn_value *value = value_named(scope, name);
    /* Some exporters store a shared weight once for each user, and runtimes put up with that. */
    if (tensor && value->initializer && hn_tensor_equal(tensor, value->initializer))
        return;
    if (value->producer || hn_value_is_stored(value))
        refuse_twice(scope, value);
    else if (tensor)
        hn_value_set_initializer(value, tensor);
    else
        hn_value_set_sparse_initializer(value, sparse);
}

void hn_scope_set_node_input(hn_scope *scope, hn_node *node, int index, hn_bytes name)
{
    if (name.size)
        hn_node_set_input(node, index, value_to_use(scope, name, scope->reader->position));
}

void hn_scope_set_node_output(hn_scope *scope, hn_node *node, int index, hn_bytes name)
{
    if (name.size == 0)
        return;
    hn_value *value = value_named(scope, name);
    if (hn_value_has_source(value))
        refuse_twice(scope, value);
    hn_node_set_output(node, index, value);
}
