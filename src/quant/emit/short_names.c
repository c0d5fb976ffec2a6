#include "quant/emit/short_names.h"

static bool converts(const hn_node *node)
{
    return node && (node->op == HN_OP_QuantizeLinear || node->op == HN_OP_DequantizeLinear);
}

static bool is_internal(const hn_value *value)
{
    if (!value || value->is_input || value->output_count || value->graph->owner)
        return false;
    const hn_node *producer = value->producer;
    if (producer)
        return producer->op == HN_OP_QuantizeLinear ||
               (converts(producer) && hn_input(producer, 0) && hn_input(producer, 0)->initializer);
    HN_EACH_USE (use, value)
        if (!converts(use->node))
            return false;
    return value->initializer != NULL;
}

static void shorten(hn_value *value, const hn_map *taken, size_t *next)
{
    if (!is_internal(value))
        return;
    const char *name;
    do
        name = hn_format(taken->arena, "q%zx", (*next)++);
    while (hn_map_get(taken, hn_bytes_of(name)));
    hn_value_rename(value, name);
}

void hn_shorten_names(hn_model *model)
{
    hn_map taken = {.arena = hn_arena_new()};
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_VALUE (value, graph)
            *hn_map_slot(&taken, hn_bytes_of(value->name)) = value;
    size_t next = 0;
    HN_EACH_INITIALIZER (value, model->graph)
        shorten(value, &taken, &next);
    HN_EACH_NODE (node, model->graph) {
        if (!converts(node))
            continue;
        node->name = "";
        shorten(node->outputs[0], &taken, &next);
    }
    hn_arena_free(taken.arena);
}
