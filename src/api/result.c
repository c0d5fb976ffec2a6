#include "api/handles.h"
#include "options/config/write.h"
#include "options/guard.h"

void hn_result_clear(hone_result **result)
{
    if (result)
        *result = NULL;
}

hn_call hn_call_begin(const char *command, hn_view *view, const hone_model *model,
                      const hone_model *reference, const hone_options *options)
{
    hn_arena *arena = hn_arena_new();
    hone_result *made = HN_NEW(arena, hone_result);
    *made = (hone_result){arena, command, .document = hn_document_new(arena), view,
                          .guard = {.arena = arena}};
    hn_call call = {hn_options_of(options), .result = made, made->document};
    hn_put_string(call.document, "command", command);
    hn_call_answer(&call, true);
    if (model)
        hn_guard_merge(&made->guard, &model->guard);
    if (reference)
        hn_guard_merge(&made->guard, &reference->guard);
    hn_guard_options(&made->guard, call.options);
    call.bench = hn_bench_new(hn_arena_new(), call.options, &made->guard);
    return call;
}

hone_status hn_call_prepare(hn_call *call, hn_preparing request, hone_error *err)
{
    hn_arena *arena = call->bench->arena;
    hn_options *options = HN_NEW(arena, hn_options);
    *options = hn_options_copy(call->options);
    HN_TRY(hn_prepare_samples(arena, request, options, err));
    call->options = options;
    call->bench = hn_bench_new(arena, options, call->bench->guard);
    return HONE_OK;
}

hone_status hn_call_freeze(hn_call *call, const hn_model **model, hone_error *err)
{
    HN_TRY(
        hn_plan_freezing(call->bench, *model, call->options->freeze_weights, &call->freezing, err));
    hn_put_freezing(call->document, &call->freezing);
    *model = hn_frozen_model(call->bench->arena, *model, &call->freezing);
    return HONE_OK;
}

void hn_call_suggest_freezing(hn_call *call, const hn_model *model)
{
    (void)hn_plan_freezing(call->bench, model, false, &call->freezing, NULL);
    hn_put_freezing(call->document, &call->freezing);
}

void hn_call_answer(hn_call *call, bool passed)
{
    call->result->passed = passed;
    hn_put_bool(call->document, "passed", passed);
}

hone_status hn_call_end(hn_call *call, hone_status status, hone_result **result)
{
    hn_arena_free(call->bench->arena);
    if (status == HONE_OK && result)
        *result = call->result;
    else
        hone_result_free(call->result);
    return status;
}

bool hone_result_passed(const hone_result *result)
{
    return result && result->passed;
}

static hone_status render(const hone_result *result, hone_format format, const char **text,
                          hone_error *err)
{
    if (format == HONE_FORMAT_JSON) {
        *text = hn_document_print(result->arena, result->document);
        return HONE_OK;
    }
    hn_view *view = format == HONE_FORMAT_TEXT   ? result->view
                    : format == HONE_FORMAT_CSV  ? result->csv
                    : format == HONE_FORMAT_HTML ? result->html
                                                 : NULL;
    if (!view)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "there is no format %d for a result of %s",
                       (int)format, result->command);
    hn_text out = {.arena = result->arena};
    view(&out, result->document);
    if (format == HONE_FORMAT_TEXT)
        hn_view_freezing(&out, result->document);
    *text = hn_text_string(&out);
    return HONE_OK;
}

hone_status hone_result_render(hone_result *result, hone_format format, const char **text,
                               hone_error *err)
{
    HN_REQUIRE(text, err);
    *text = NULL;
    HN_REQUIRE(result, err);
    HN_ENTER(err);
    return HN_LEAVE(render(result, format, text, err));
}

static hone_status save(const hone_result *result, hone_format format, const char *path,
                        hone_error *err)
{
    hone_result placed = *result;
    if (result->config_folder)
        placed.document = hn_config_moved(result->arena, result->document, result->config_folder,
                                          hn_path_folder(result->arena, path));
    const char *text;
    HN_TRY(render(&placed, format, &text, err));
    return hn_guarded_write(&result->guard, path, hn_bytes_of(text), err);
}

hone_status hone_result_save(hone_result *result, hone_format format, const char *path,
                             hone_error *err)
{
    HN_REQUIRE(path, err);
    HN_REQUIRE(result, err);
    HN_ENTER(err);
    return HN_LEAVE(save(result, format, path, err));
}

void hone_result_free(hone_result *result)
{
    if (result)
        hn_arena_free(result->arena);
}
