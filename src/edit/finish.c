/* From a graph under edit back to one that keeps the IR's rules. */
#include "edit/editor.h"
#include "infer/infer.h"
#include "ir/check.h"
#include "ir/clone.h"

hone_status hn_editor_sort(hn_editor *e, hone_error *err)
{
    hn_graph *graph = e->model->graph;
    HN_TRY(hn_graph_check_acyclic(graph, err)); /* first, so that a failure moves no node */
    HN_TRY(hn_graph_sort(graph, err));
    e->places = 0;
    HN_EACH_NODE (node, graph)
        hn_handle_for(e, node)->place = e->places++;
    return HONE_OK;
}

static hn_values values_within(hn_arena *arena, const hn_node *node)
{
    hn_values values = {0};
    for (const hn_graph *root = node->subgraphs; root; root = root->sibling)
        HN_EACH_GRAPH (graph, root)
            HN_EACH_VALUE (value, graph)
                HN_PUSH(arena, values, value);
    return values;
}

/* A subgraph may have the names of its own node's outputs, which are not yet defined within it. */
static bool clashes_with_edit(const hn_editor *e, const hn_node *node, const char *name)
{
    const hn_symbol *symbol = node->graph == e->model->graph ? hn_symbol_find(e, name) : NULL;
    return symbol && symbol->introduced && hn_value_has_source(symbol->value) &&
           symbol->value->producer != node;
}

void hn_edit_unshadow(hn_editor *e, hn_node *node)
{
    if (!node->subgraphs)
        return;
    hn_arena *scratch = hn_arena_new();
    hn_map captured = {.arena = scratch}, taken = {.arena = scratch};
    hn_uses reads = hn_node_reads(scratch, node);
    for (size_t i = 0; i < reads.count; i++)
        if (reads.items[i]->node != node)
            *hn_map_slot(&captured, hn_bytes_of(reads.items[i]->value->name)) = node;
    hn_values inner = values_within(scratch, node);
    for (size_t i = 0; i < inner.count; i++)
        *hn_map_slot(&taken, hn_bytes_of(inner.items[i]->name)) = node;
    for (size_t i = 0; i < inner.count; i++) {
        const char *old = inner.items[i]->name, *name = old;
        if (!hn_map_get(&captured, hn_bytes_of(old)) && !clashes_with_edit(e, node, old))
            continue;
        for (size_t n = 1; hn_map_get(&taken, hn_bytes_of(name)) ||
                           hn_map_get(&captured, hn_bytes_of(name)) || hn_symbol_find(e, name);
             n++)
            name = hn_format(scratch, "%s_%zu", old, n);
        *hn_map_slot(&taken, hn_bytes_of(name)) = node;
        hn_value_rename(inner.items[i], name);
    }
    hn_arena_free(scratch);
}

static hone_status check_sources(hn_arena *scratch, const hn_symbol *symbol, hone_error *err)
{
    const hn_value *value = symbol->value;
    const char *other = symbol->producers.count > 1
                            ? hn_node_label(scratch, symbol->producers.items[0]->node)
                        : hn_value_is_stored(value) ? "an initializer"
                        : value->is_input           ? "a graph input"
                                                    : NULL;
    if (!other)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_MODEL, "'%s' comes from both %s and %s; remove or rename one",
                   value->name, other, hn_node_label(scratch, value->producer));
}

/* What the checker cannot see, or accepts in a file. */
static hone_status check_names(hn_arena *scratch, hn_editor *e, hone_error *err)
{
    HN_EACH_NODE (node, e->model->graph) {
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                HN_TRY(check_sources(scratch, hn_symbol_for(e, node->outputs[i]->name), err));
        const hone_node *handle = hn_handle_for(e, node);
        if (handle->newly_named && handle->next_of_name != handle)
            return hn_fail(err, HONE_ERROR_MODEL, "two nodes are named '%s'; rename one",
                           node->name);
    }
    const hn_graph *graph = e->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i].type)
            return hn_fail(err, HONE_ERROR_MODEL, "the input '%s' has no type; declare one",
                           graph->inputs.items[i].value->name);
    return HONE_OK;
}

/* com.microsoft has only one opset, so the caller need not choose. */
static void import_runtime_domain(hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_streq(node->domain, HN_DOMAIN_MICROSOFT) &&
            hn_opsets_version(&model->opsets, HN_DOMAIN_MICROSOFT) == 0)
            hn_model_import(model, HN_DOMAIN_MICROSOFT, 1);
}

static hone_status check(hn_editor *e, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = check_names(scratch, e, err);
    hn_arena_free(scratch);
    HN_TRY(status);
    size_t imports = e->model->opsets.count;
    import_runtime_domain(e->model);
    hn_model_bind(e->model);
    status = hn_model_check(e->model, err);
    if (status != HONE_OK)
        e->model->opsets.count = imports;
    return status;
}

static void forget_info(hn_editor *e, const hn_value *value)
{
    (void)hn_edit_remove_parts(e, HONE_PART_VALUE_INFO, &value->name, 1, NULL);
}

/* A runtime refuses a model whose recorded shapes are wrong, as any edit upstream can make them. */
static void drop_stale_info(hn_editor *e, const hn_graph *inferred)
{
    for (size_t i = 0; i < inferred->value_info.count; i++) {
        hn_declaration entry = inferred->value_info.items[i];
        if (!hn_value_has_source(entry.value) ||
            (entry.type && hn_type_contradicts(entry.type, entry.value->type)))
            forget_info(e, entry.value);
    }
    hn_editor_compact(e);
}

static hone_status check_types(hn_model *model, hone_error *err)
{
    HN_TRY(hn_graph_sort(model->graph, err));
    HN_TRY(hn_infer_model(model, err));
    for (size_t i = 0; i < model->graph->outputs.count; i++) {
        const hn_graph_output *output = model->graph->outputs.items[i];
        const hn_value *value = output->use.value;
        if (output->type && hn_type_contradicts(output->type, value->type))
            return hn_fail(err, HONE_ERROR_MODEL,
                           "the output '%s' is declared %s, but is %s; declare it anew",
                           value->name, hn_type_string(model->arena, output->type),
                           hn_type_string(model->arena, value->type));
    }
    return HONE_OK;
}

/* If the types did not fit before the edits either, the runtime decides. */
static hone_status recheck_types(hn_editor *e, hone_error *err)
{
    if (!e->may_change_types)
        return HONE_OK;
    hn_model *inferred = hn_model_clone(e->model);
    hone_status status = check_types(inferred, err);
    if (status != HONE_OK && check_types(e->unedited, NULL) != HONE_OK)
        status = HONE_OK;
    if (status == HONE_OK)
        drop_stale_info(e, inferred->graph);
    hn_model_free(inferred);
    return status;
}

/* Before IR 4 every initializer is an input too. */
static void list_initializers(hn_editor *e)
{
    HN_EACH_INITIALIZER (value, e->model->graph) {
        if (e->model->ir_version >= 4 || value->is_input || !value->initializer)
            continue;
        hn_info input = {.name = hn_bytes_of(value->name),
                         .type = hn_type_of_tensor(e->model->arena, value->initializer)};
        hn_edit_declare(e, HONE_PART_INPUT, input);
    }
}

static hone_status finish(hn_editor *e, hone_error *err)
{
    hn_editor_compact(e);
    HN_TRY(check(e, err));
    HN_EACH_NODE (node, e->model->graph)
        hn_edit_unshadow(e, node);
    HN_TRY(hn_editor_sort(e, err));
    list_initializers(e);
    return recheck_types(e, err);
}

hone_status hn_editor_finish(hn_editor *e, hone_error *err)
{
    if (e->unfinished && finish(e, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_MODEL, "edits have left the graph broken: %s",
                       hn_message(err));
    e->unfinished = e->may_change_types = false;
    return HONE_OK;
}
