#include "api/handles.h"
#include "commands/common/on_provider.h"
#include "commands/common/target.h"
#include "commands/eval/eval.h"
#include "commands/optimize/optimize.h"
#include "commands/quantize/quantize.h"
#include "commands/sys/sys.h"
#include "options/capabilities.h"

/* Makes `changed` the model, unless the provider that it was made for turns it down. */
static hone_status adopt(hone_model *model, hn_model *changed, const hn_options *options,
                         json_t *result, hone_error *err)
{
    hn_guard_merge(&model->guard, options->guard);
    hone_status status = hn_trial_on_provider(model->current, changed, options, result, err);
    if (status == HONE_OK && (hn_get_bool(result, "passed") || !hn_get(result, "on_provider")))
        hn_model_replace(model, changed);
    else
        hn_model_free(changed);
    return status;
}

hone_status hone_optimize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("optimize", hn_view_optimize);
    hn_model *changed = NULL;
    hn_options settled = hn_result_guard(made, model, NULL, options);
    hone_status status = hn_target_resolve(made->arena, &settled, HN_PROVIDER_MISSING, err);
    if (status == HONE_OK)
        status = hn_optimize(model->current, &settled, &changed, made->document, err);
    if (status == HONE_OK)
        status = adopt(model, changed, &settled, made->document, err);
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

static const char *doubt_of(const json_t *quantized)
{
    const json_t *comparison = hn_get(quantized, "comparison");
    if (!comparison)
        return "was not checked";
    return hn_get_bool(comparison, "within_budget") ? NULL : "misses the default budget";
}

hone_status hone_quantize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("quantize", hn_view_quantize);
    hn_model *changed = NULL;
    hn_options settled = hn_result_guard(made, model, NULL, options);
    hone_status status = hn_target_resolve(made->arena, &settled, HN_PROVIDER_MISSING, err);
    if (status == HONE_OK && settled.calibration_save)
        status = hn_check_write(settled.guard, settled.calibration_save, true, err);
    if (status == HONE_OK)
        status = hn_quantize(model->current, &settled, &changed, made->document, err);
    if (status == HONE_OK)
        status = adopt(model, changed, &settled, made->document, err);
    if (status == HONE_OK && hone_result_passed(made) && !model->doubt)
        model->doubt = doubt_of(made->document);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_compare(const hone_model *model, const hone_model *reference,
                         const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(reference, err);
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hone_result *made = hn_result_begin("eval", hn_view_compare);
    hn_options settled = hn_result_guard(made, model, reference, options);
    hone_status status = hn_target_resolve(made->arena, &settled, HN_PROVIDER_RUNS, err);
    if (status == HONE_OK)
        status = hn_eval_compare(model->current, reference->current, &settled, made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_accuracy(const hone_model *model, const hone_model *reference,
                          const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hone_result *made = hn_result_begin("eval", hn_view_accuracy);
    hn_options settled = hn_result_guard(made, model, reference, options);
    hone_status status = hn_target_resolve(made->arena, &settled, HN_PROVIDER_RUNS, err);
    if (status == HONE_OK)
        status = hn_eval_accuracy(model->current, reference ? reference->current : NULL, &settled,
                                  made->document, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}

hone_status hone_system(const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hone_result *made = hn_result_begin("sys", hn_view_system);
    hn_options guarded = hn_result_guard(made, NULL, NULL, options);
    hn_report_machine(&guarded, made->document);
    return HN_LEAVE(hn_result_finish(HONE_OK, made, result));
}
