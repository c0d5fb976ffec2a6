/* From a file or a text to a bound model. */
#include "format/format.h"
#include "format/reader.h"
#include "format/recognize.h"
#include "ir/check.h"
#include "ir/order.h"

static void check_acyclic(hn_reader *r, const hn_graph *graph)
{
    hone_error cycle;
    if (r->status == HONE_OK && hn_graph_check_acyclic(graph, &cycle) != HONE_OK)
        hn_reject_invalid(r, "%s", cycle.message);
}

static void finish(hn_reader *r)
{
    hn_model *model = r->model;
    bool predates_opsets = model->ir_version == 1 || model->ir_version == 2;
    if (model->opsets.count == 0 && !predates_opsets)
        hn_reject(r, "it imports no opset, so it is truncated or was made without opset_import; "
                     "copy or export it again");
    check_acyclic(r, model->graph);
    for (size_t i = 0; i < model->functions.count; i++) {
        hn_graphs graphs = hn_function_graphs(r->scratch, model->functions.items[i]);
        for (size_t k = 0; k < graphs.count; k++)
            check_acyclic(r, graphs.items[k]);
    }
    if (r->status == HONE_OK)
        hn_model_bind(model);
}

/* `r` has only the input and where that lies. */
static hone_status read_model(hn_model *model, hn_reader r, bool is_text, hone_error *err)
{
    r.arena = model->arena;
    r.model = model;
    r.data_files.arena = r.scratch = hn_arena_new();
    if (is_text)
        hn_read_text(&r);
    else
        hn_read_protobuf(&r);
    finish(&r);
    hn_arena_free(r.scratch);
    const char *foreign = r.garbled ? hn_explain_foreign_file(r.input) : NULL;
    return foreign ? hn_fail(err, r.status, "%s", foreign) : hn_reader_outcome(&r, err);
}

hone_status hn_model_parse_functions(hn_model *model, hn_bytes text, hone_error *err)
{
    hn_reader r = {model->arena, hn_arena_new(), model, .input = text};
    hn_read_functions(&r);
    finish(&r);
    hn_arena_free(r.scratch);
    return hn_reader_outcome(&r, err);
}

static hone_status deliver(hone_status status, hn_model *model, hn_model **out)
{
    *out = status == HONE_OK ? model : NULL;
    if (status != HONE_OK)
        hn_model_free(model);
    return status;
}

hone_status hn_model_open(const char *path, hn_model **out, hone_error *err)
{
    hn_model *model = hn_model_new();
    model->path = hn_strdup(model->arena, path);
    const hn_mapping *file;
    hone_status status = hn_file_map(model->arena, path, &file, err);
    if (status == HONE_OK) {
        HN_PUSH(model->arena, model->files, file);
        status = read_model(model, (hn_reader){.input = file->bytes, .file = file},
                            hn_is_model_text(file->bytes), err);
        if (status != HONE_OK)
            hn_explain(err, "cannot read '%s': %s", path, hn_message(err));
    }
    return deliver(status, model, out);
}

hone_status hn_model_open_in(hn_arena *arena, const char *path, hn_model **out, hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_open(path, &model, err));
    hn_arena_hold(arena, model->arena);
    hn_model_free(model);
    *out = model;
    return HONE_OK;
}

hone_status hn_model_from_memory(hn_bytes content, const char *folder, hn_model **out,
                                 hone_error *err)
{
    static const hn_mapping no_file = {.path = ""}; /* the first of a model's files is its own */
    hn_model *model = hn_model_new();
    content.data = HN_COPY(model->arena, uint8_t, content.data, content.size);
    HN_PUSH(model->arena, model->files, &no_file);
    hn_reader r = {.input = content, .folder = folder && !*folder ? "." : folder};
    hone_status status = read_model(model, r, hn_is_model_text(content), err);
    if (model->files.count == 1)
        model->files.count = 0;
    return deliver(status, model, out);
}

hone_status hn_model_parse_text(hn_bytes text, hn_model **out, hone_error *err)
{
    hn_model *model = hn_model_new();
    return deliver(read_model(model, (hn_reader){.input = text}, true, err), model, out);
}
