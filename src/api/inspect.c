#include "commands/inspect/inspect.h"

#include "api/handles.h"
#include "hone/report.h"

static hn_inspect_request request_of(const hn_options *options)
{
    return (hn_inspect_request){&options->sizes, options->nodes, options->shapes,
                                options->check,  options->text,  &options->logger};
}

hone_status hone_inspect(const hone_model *model, const hone_options *options, hone_result **result,
                         hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("inspect", hn_view_inspect);
    hn_options guarded = hn_result_guard(made, model, NULL, options);
    hone_status status = hn_sizes_check(&guarded.sizes, model->current, err);
    if (status == HONE_OK)
        hn_inspect(model->current, request_of(&guarded), made->document);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_diff(const hone_model *model, const hone_model *other, const hone_options *options,
                      hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(other, err);
    HN_ENTER_STAGE_WITH(model, other, result, err);
    hone_result *made = hn_result_begin("diff", hn_view_diff);
    hn_options guarded = hn_result_guard(made, model, other, options);
    hone_status status = hn_sizes_check(&guarded.sizes, model->current, err);
    if (status == HONE_OK)
        hn_diff(model->current, other->current, request_of(&guarded), made->document);
    return HN_LEAVE(hn_result_finish(status, made, result));
}
