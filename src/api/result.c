#include "api/handles.h"
#include "options/config/write.h"
#include "options/guard.h"

void hn_result_clear(hone_result **result)
{
    if (result)
        *result = NULL;
}

hone_result *hn_result_begin(const char *command, hn_view *view)
{
    hn_arena *arena = hn_arena_new();
    hone_result *result = HN_NEW(arena, hone_result);
    *result = (hone_result){arena, hn_document_new(arena), .view = view, .guard = {.arena = arena}};
    hn_put_string(result->document, "command", command);
    hn_put_bool(result->document, "passed", true);
    return result;
}

hn_options hn_result_guard(hone_result *made, const hone_model *model, const hone_model *reference,
                           const hone_options *options)
{
    hn_options guarded = *hn_options_of(options);
    if (model)
        hn_guard_merge(&made->guard, &model->guard);
    if (reference)
        hn_guard_merge(&made->guard, &reference->guard);
    hn_guard_options(&made->guard, &guarded);
    guarded.guard = &made->guard;
    return guarded;
}

hone_status hn_result_finish(hone_status status, hone_result *made, hone_result **result)
{
    if (status == HONE_OK && result)
        *result = made;
    else
        hone_result_free(made);
    return status;
}

bool hone_result_passed(const hone_result *result)
{
    return result && hn_get_bool(result->document, "passed");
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
                       (int)format, hn_get_string(result->document, "command"));
    hn_text out = {.arena = result->arena};
    view(&out, result->document);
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
