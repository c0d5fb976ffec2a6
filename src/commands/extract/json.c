#include "commands/extract/extract.h"

static void put_tensor(json_t *list, const hn_value *value, const hn_type *type)
{
    hn_arena *scratch = hn_arena_new();
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "name", value->name);
    hn_put_string(entry, "type", type ? hn_type_string(scratch, type) : NULL);
    hn_arena_free(scratch);
}

void hn_put_extracted(json_t *result, const hn_graph *whole, const hn_graph *part)
{
    json_t *nodes = hn_put_object(result, "nodes");
    hn_put_int(nodes, "before", (int64_t)hn_graph_count_deep(whole));
    hn_put_int(nodes, "after", (int64_t)hn_graph_count_deep(part));
    json_t *inputs = hn_put_array(result, "inputs"), *outputs = hn_put_array(result, "outputs");
    for (size_t i = 0; i < part->inputs.count; i++)
        if (hn_is_required_input(part->inputs.items[i].value))
            put_tensor(inputs, part->inputs.items[i].value, part->inputs.items[i].type);
    for (size_t i = 0; i < part->outputs.count; i++)
        put_tensor(outputs, part->outputs.items[i]->use.value, part->outputs.items[i]->type);
}
