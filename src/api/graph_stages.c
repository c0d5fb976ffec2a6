/* The stages of graph.h. */
#include "api/editing.h"
#include "quant/quantizer.h"

static void put_tensor(json_t *list, hn_arena *arena, const hn_value *value, const hn_type *type)
{
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "name", value->name);
    hn_put_string(entry, "type", type ? hn_type_string(arena, type) : NULL);
}

static void put_part(const hone_result *made, const hn_graph *whole, const hn_graph *part)
{
    json_t *nodes = hn_put_object(made->document, "nodes");
    hn_put_int(nodes, "before", (int64_t)hn_graph_count_deep(whole));
    hn_put_int(nodes, "after", (int64_t)hn_graph_count_deep(part));
    json_t *inputs = hn_put_array(made->document, "inputs");
    for (size_t i = 0; i < part->inputs.count; i++)
        if (hn_is_required_input(part->inputs.items[i].value))
            put_tensor(inputs, made->arena, part->inputs.items[i].value,
                       part->inputs.items[i].type);
    json_t *outputs = hn_put_array(made->document, "outputs");
    for (size_t i = 0; i < part->outputs.count; i++)
        put_tensor(outputs, made->arena, part->outputs.items[i]->use.value,
                   part->outputs.items[i]->type);
}

static hn_strings names_of(hn_arena *arena, const char *const *names, size_t count)
{
    return (hn_strings){hn_copy(arena, names, count, sizeof *names), count, count};
}

hone_status hone_extract(hone_model *model, const char *const *inputs, size_t input_count,
                         const char *const *outputs, size_t output_count, hone_result **result,
                         hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE_EACH(inputs, input_count, err);
    HN_REQUIRE_EACH(outputs, output_count, err);
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("extract", hn_view_extract);
    hn_model *part;
    hone_status status = hn_extract(model->current, names_of(made->arena, inputs, input_count),
                                    names_of(made->arena, outputs, output_count), &part, err);
    if (status == HONE_OK)
        put_part(made, model->current->graph, part->graph);
    hn_model_replace(model, part);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_qlinear_to_qdq(hone_model *model, hone_error *err)
{
    HN_ENTER_STAGE(model, NULL, err);
    hn_model *converted;
    hone_status status = hn_model_as_qdq(model->current, &converted, err);
    hn_model_replace(model, converted);
    return HN_LEAVE(status);
}
