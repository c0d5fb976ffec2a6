#include "commands/compile/compile.h"

#include "api/handles.h"

hone_status hone_compile(const hone_model *model, const char *path, const hone_options *options,
                         hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(path, err);
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("compile", hn_view_compile);
    hn_options guarded = hn_result_guard(made, model, NULL, options);
    hone_status status = hn_compile(model->current, path, &guarded, made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_compilers(const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hone_result *made = hn_result_begin("compilers", hn_view_compilers);
    hone_status status = hn_list_compilers(hn_options_of(options), made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}
