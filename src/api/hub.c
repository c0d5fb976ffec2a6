#include "hone/hub.h"

#include "api/handles.h"
#include "build/parts.h"
#include "commands/build/text.h"
#include "commands/eval/eval.h"
#include "commands/export/export.h"
#include "format/format.h"
#include "hub/files.h"

hone_status hone_export(const char *source, const char *path, const hone_options *options,
                        hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(source, err);
    HN_REQUIRE(path, err);
    HN_ENTER(err);
    hn_call call = hn_call_begin("export", hn_view_export, NULL, NULL, options);
    hn_export_request request = {source, path, call.options, &call.result->guard};
    hone_status status = hn_export(call.bench->arena, request, call.document, err);
    return HN_LEAVE(hn_call_end(&call, status, result));
}

hone_status hone_model_locate(const char *source, const hone_options *options, char **path,
                              hone_error *err)
{
    HN_REQUIRE(path, err);
    *path = NULL;
    HN_REQUIRE(source, err);
    HN_ENTER(err);
    hn_arena *scratch = hn_arena_new();
    const char *found;
    hone_status status = hn_locate_model(scratch, source, hn_options_of(options), &found, err);
    if (status == HONE_OK)
        *path = memcpy(hn_gift_new(strlen(found) + 1), found, strlen(found) + 1);
    hn_arena_free(scratch);
    return HN_LEAVE(status);
}

/* Guards them all, and gives the first. */
static hone_status open_parts(hn_call *call, const char *folder, hn_strings *paths,
                              const hn_model **first, hone_error *err)
{
    *paths = hn_parts_in(call->bench->arena, folder);
    if (!paths->count)
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "'%s' is no folder with an encoder_model.onnx and its decoder, which a model "
            "of several parts is compared with",
            folder);
    for (size_t i = paths->count; i-- > 0;) {
        hn_model *part;
        HN_TRY(hn_model_open_in(call->bench->arena, paths->items[i], &part, err));
        hn_guard_model(&call->result->guard, part);
        *first = part;
    }
    return HONE_OK;
}

static hone_status build(hn_call *call, const char *parts, const char *folder, hone_error *err)
{
    hn_build_request request = {NULL, folder, call->options, .guard = &call->result->guard};
    hn_strings paths;
    HN_TRY(open_parts(call, parts, &paths, &request.model, err));
    return hn_build_parts(call->bench->arena, request, paths, call->document, &call->result->passed,
                          err);
}

hone_status hone_build_parts(const char *parts, const char *folder, const hone_options *options,
                             hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(parts, err);
    HN_REQUIRE(folder, err);
    HN_ENTER(err);
    hn_call call = hn_call_begin("build", hn_view_build_of_parts, NULL, NULL, options);
    return HN_LEAVE(hn_call_end(&call, build(&call, parts, folder, err), result));
}

static hone_status evaluate(hn_call *call, const char *parts, const char *reference, bool by_labels,
                            hone_error *err)
{
    if (!by_labels && !reference)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "a comparison needs a reference");
    hn_parts_request request = {.by_labels = by_labels, &call->options->budget};
    hn_preparing preparing = {.wants_data = true, by_labels};
    HN_TRY(open_parts(call, parts, &request.model, &preparing.model, err));
    if (reference)
        HN_TRY(open_parts(call, reference, &request.reference, &preparing.other, err));
    HN_TRY(hn_call_prepare(call, preparing, err));
    bool passed;
    HN_TRY(hn_eval_parts(call->bench->arena, call->options, request, call->document, &passed, err));
    hn_call_answer(call, passed);
    return HONE_OK;
}

hone_status hone_eval_parts(const char *parts, const char *reference, bool by_labels,
                            const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(parts, err);
    HN_ENTER(err);
    hn_call call =
        hn_call_begin("eval", by_labels ? hn_view_accuracy : hn_view_compare, NULL, NULL, options);
    return HN_LEAVE(hn_call_end(&call, evaluate(&call, parts, reference, by_labels, err), result));
}
