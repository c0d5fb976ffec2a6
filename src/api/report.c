#include "hone/report.h"

#include "api/handles.h"
#include "commands/report/report.h"

hone_status hone_report(const hone_model *model, const hone_model *reference,
                        const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hone_result *made = hn_result_begin("report", hn_view_report);
    made->html = hn_view_report_html;
    hn_report_request request = {.model = model->current,
                                 .reference = reference ? reference->current : NULL};
    hn_arena *scratch = hn_arena_new();
    hn_options guarded = hn_result_guard(made, model, reference, options);
    hn_options settled = hn_options_copy(scratch, &guarded);
    hone_status status =
        hn_report_prepare(scratch, reference ? request.reference : request.model, &settled, err);
    if (status == HONE_OK)
        hn_report(&request, &settled, made->document);
    hn_arena_free(scratch);
    return HN_LEAVE(hn_result_finish(status, made, result));
}
