/* The stages of graph.h. */
#include "api/editing.h"
#include "commands/extract/extract.h"
#include "quant/quantizer.h"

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
    hn_call call = hn_call_begin("extract", hn_view_extract, NULL, NULL, NULL);
    hn_model *part;
    hone_status status =
        hn_extract(model->current, names_of(call.bench->arena, inputs, input_count),
                   names_of(call.bench->arena, outputs, output_count), &part, err);
    if (status == HONE_OK)
        hn_put_extracted(call.document, model->current->graph, part->graph);
    hn_model_replace(model, part);
    return HN_LEAVE(hn_call_end(&call, status, result));
}

hone_status hone_qlinear_to_qdq(hone_model *model, hone_error *err)
{
    HN_ENTER_STAGE(model, NULL, err);
    hn_model *converted;
    hone_status status = hn_model_as_qdq(model->current, &converted, err);
    hn_model_replace(model, converted);
    return HN_LEAVE(status);
}
