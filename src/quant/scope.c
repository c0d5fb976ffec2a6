#include "quant/scope.h"

const char *hn_quant_node_name(const hn_node *node)
{
    const hn_value *output = hn_output(node, 0);
    return *node->name || !output ? node->name : output->name;
}

static hone_status find_missing(hn_arena *arena, const hn_model *model, hn_strings names,
                                hone_error *err)
{
    hn_map known = {.arena = arena};
    hn_strings all = {0};
    HN_EACH_NODE_DEEP (node, model->graph) {
        *hn_map_slot(&known, hn_bytes_of(hn_quant_node_name(node))) = node;
        HN_PUSH(arena, all, hn_quant_node_name(node));
    }
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (hn_map_get(&known, hn_bytes_of(name)))
            continue;
        const char *nearest = hn_nearest(name, all.items, all.count);
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--exclude-nodes: the model has no node '%s'; %s",
                       name,
                       nearest ? hn_format(arena, "did you mean '%s'?", nearest)
                               : "'hone inspect --nodes' lists them");
    }
    return HONE_OK;
}

hone_status hn_quant_check_names(const hn_model *model, hn_strings names, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = names.count ? find_missing(scratch, model, names, err) : HONE_OK;
    hn_arena_free(scratch);
    return status;
}

hn_quant_scope hn_quant_scope_new(hn_arena *arena, hn_strings op_types, hn_strings exclude_nodes)
{
    hn_quant_scope scope = {.arena = arena, .op_types = op_types, .excluded = {.arena = arena}};
    for (size_t i = 0; i < exclude_nodes.count; i++)
        *hn_map_slot(&scope.excluded, hn_bytes_of(exclude_nodes.items[i])) =
            &exclude_nodes.items[i];
    return scope;
}

const char *hn_quant_exclusion(const hn_quant_scope *scope, const hn_node *node)
{
    if (hn_map_get(&scope->excluded, hn_bytes_of(hn_quant_node_name(node))))
        return "named in --exclude-nodes";
    bool listed = scope->op_types.count == 0;
    for (size_t i = 0; i < scope->op_types.count; i++)
        listed |= hn_streq_nocase(scope->op_types.items[i], node->op_type);
    return listed ? NULL : "not among --op-types";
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
