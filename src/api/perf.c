#include "commands/perf/perf.h"

#include "api/handles.h"

hone_status hone_perf(const hone_model *model, const hone_model *reference,
                      const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hone_result *made = hn_result_begin("perf", hn_view_perf);
    made->csv = hn_view_perf_csv;
    hn_options guarded = hn_result_guard(made, model, reference, options);
    hone_status status = hn_perf(model->current, reference ? reference->current : NULL, &guarded,
                                 made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}
