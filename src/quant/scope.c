#include "quant/scope.h"

const char *hn_quant_node_name(const hn_node *node)
{
    const hn_value *output = hn_output(node, 0);
    return *node->name || !output ? node->name : output->name;
}

const char *hn_quant_missing_name(const hn_model *model, hn_strings names)
{
    if (names.count == 0)
        return NULL;
    hn_map known = {.arena = hn_arena_new()};
    HN_EACH_NODE_DEEP (node, model->graph)
        *hn_map_slot(&known, hn_bytes_of(hn_quant_node_name(node))) = node;
    size_t found = 0;
    while (found < names.count && hn_map_get(&known, hn_bytes_of(names.items[found])))
        found++;
    hn_arena_free(known.arena);
    return found < names.count ? names.items[found] : NULL;
}

hone_status hn_quant_check_name(const hn_model *model, const char *flag, const char *name,
                                hone_error *err)
{
    if (!hn_quant_missing_name(model, (hn_strings){&name, 1, 1}))
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    hn_strings all = {0};
    HN_EACH_NODE_DEEP (node, model->graph)
        HN_PUSH(scratch, all, hn_quant_node_name(node));
    const char *nearest = hn_nearest(name, all.items, all.count);
    hn_explain(err, "%s: the model has no node '%s'; %s", flag, name,
               nearest ? hn_format(scratch, "did you mean '%s'?", nearest)
                       : "'hone inspect --nodes' lists them");
    hn_arena_free(scratch);
    return HONE_ERROR_ARGUMENT;
}

hn_quant_scope hn_quant_scope_new(hn_arena *arena, hn_strings op_types, hn_strings exclude_nodes)
{
    hn_quant_scope scope = {.arena = arena,
                            .op_types = op_types,
                            .excluded = {.arena = arena},
                            .wide = {.arena = arena}};
    for (size_t i = 0; i < exclude_nodes.count; i++)
        hn_quant_exclude(&scope, exclude_nodes.items[i], "named in --exclude-nodes");
    return scope;
}

void hn_quant_exclude(hn_quant_scope *scope, const char *node, const char *reason)
{
    *hn_map_slot(&scope->excluded, hn_bytes_of(node)) = (void *)reason;
}

void hn_quant_widen(hn_quant_scope *scope, const char *node)
{
    *hn_map_slot(&scope->wide, hn_bytes_of(node)) = (void *)node;
}

bool hn_quant_is_wide(const hn_quant_scope *scope, const hn_node *node)
{
    return hn_map_get(&scope->wide, hn_bytes_of(hn_quant_node_name(node))) != NULL;
}

bool hn_quant_is_listed(const hn_quant_scope *scope, const hn_node *node)
{
    for (size_t i = 0; i < scope->op_types.count; i++)
        if (hn_streq_nocase(scope->op_types.items[i], node->op_type))
            return true;
    return false;
}

const char *hn_quant_exclusion(const hn_quant_scope *scope, const hn_node *node)
{
    const char *reason = hn_map_get(&scope->excluded, hn_bytes_of(hn_quant_node_name(node)));
    if (reason || scope->op_types.count == 0 || hn_quant_is_listed(scope, node))
        return reason;
    return "not among --op-types";
}

void hn_quant_record(hn_quant_scope *scope, const hn_node *node, const char *reason)
{
    HN_PUSH(scope->arena, scope->entries,
            (hn_quant_entry){hn_quant_node_name(node), node->op_type, reason});
    scope->quantized += !reason;
}

bool hn_quant_has_weights(const hn_node *node)
{
    enum { FEWEST_ELEMENTS = 1024 };
    for (int i = 0; i < node->input_count; i++) {
        const hn_tensor *tensor = hn_constant(hn_input(node, i));
        if (tensor && hn_dtype_is_real(tensor->dtype) && tensor->rank >= 2 &&
            tensor->count >= FEWEST_ELEMENTS)
            return true;
    }
    return false;
}
