#include "api/handles.h"
#include "pipeline/eval.h"
#include "pipeline/machine.h"
#include "pipeline/optimize.h"
#include "pipeline/quantize.h"

hone_status hone_optimize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("optimize", hn_view_optimize);
    hn_model *changed = NULL;
    hone_status status =
        hn_optimize(model->current, hn_options_of(options), &changed, made->document, err);
    hn_model_replace(model, changed);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_capabilities(hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hone_result *made = hn_result_begin("capabilities", hn_view_capabilities);
    hn_list_capabilities(made->document);
    return HN_LEAVE(hn_result_finish(HONE_OK, made, result));
}

hone_status hone_quantize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("quantize", hn_view_quantize);
    hn_model *changed = NULL;
    hone_status status =
        hn_quantize(model->current, hn_options_of(options), &changed, made->document, err);
    hn_model_replace(model, changed);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_compare(const hone_model *model, const hone_model *reference,
                         const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(reference, err);
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("eval", hn_view_compare);
    hone_status status = hn_eval_compare(model->current, reference->current, hn_options_of(options),
                                         made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_accuracy(const hone_model *model, const hone_model *reference,
                          const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("eval", hn_view_accuracy);
    hone_status status = hn_eval_accuracy(model->current, reference ? reference->current : NULL,
                                          hn_options_of(options), made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_system(const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hone_result *made = hn_result_begin("sys", hn_view_system);
    hn_report_machine(hn_options_of(options), made->document);
    return HN_LEAVE(hn_result_finish(HONE_OK, made, result));
}
