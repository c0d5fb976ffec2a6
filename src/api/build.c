#include "build/build.h"

#include "api/handles.h"

hone_status hone_build(const hone_model *model, const char *folder, const hone_options *options,
                       hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(folder, err);
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("build", hn_view_build);
    hn_options guarded = hn_result_guard(made, model, NULL, options);
    hone_status status =
        hn_build(model->current, folder, &guarded, hn_view_report_html, made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}
