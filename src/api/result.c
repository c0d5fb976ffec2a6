#include "api/handles.h"

bool hone_result_passed(const hone_result *result)
{
    return result && hn_get_bool(result->document, "passed");
}

static hone_status render(const hone_result *result, hone_format format, const char **text,
                          hone_error *err)
{
    if (format == HONE_FORMAT_JSON) {
        *text = hn_document_print(result->arena, result->document);
    } else if (format == HONE_FORMAT_TEXT) {
        hn_text out = {.arena = result->arena};
        result->view(&out, result->document);
        *text = hn_text_string(&out);
    } else {
        return hn_fail(err, HONE_ERROR_ARGUMENT, "there is no format %d", (int)format);
    }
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

hone_status hone_result_save(hone_result *result, hone_format format, const char *path,
                             hone_error *err)
{
    HN_REQUIRE(path, err);
    HN_REQUIRE(result, err);
    HN_ENTER(err);
    const char *text;
    hone_status status = render(result, format, &text, err);
    return HN_LEAVE(status == HONE_OK ? hn_file_write(path, hn_bytes_of(text), err) : status);
}

void hone_result_free(hone_result *result)
{
    if (result)
        hn_arena_free(result->arena);
}
