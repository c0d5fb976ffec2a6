#include "pipeline/inspect.h"

#include "api/handles.h"

hone_status hone_inspect(const hone_model *model, const hone_options *options, hone_result **result,
                         hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("inspect", hn_view_inspect);
    hn_inspect(model->current, hn_options_of(options), made->document);
    return HN_LEAVE(hn_result_finish(HONE_OK, made, result));
}
