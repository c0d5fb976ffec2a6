/* The public stages that describe or measure a model, and leave it as it is. */
#include "api/handles.h"
#include "commands/analyze/analyze.h"
#include "commands/eval/eval.h"
#include "commands/inspect/inspect.h"
#include "commands/perf/perf.h"
#include "commands/report/report.h"
#include "commands/sys/sys.h"
#include "hone/report.h"

static const hn_model *model_in(const hone_model *model)
{
    return model ? model->current : NULL;
}

/* With `other`, it is a diff. */
static hone_status inspect(hn_call *call, const hn_model *model, const hn_model *other,
                           hone_error *err)
{
    const hn_options *options = call->options;
    hn_inspect_request request = {&options->inputs.sizes,  options->inspect.nodes,
                                  options->inspect.shapes, options->inspect.check,
                                  options->inspect.text,   &options->logger};
    HN_TRY(hn_sizes_check(request.sizes, model, err));
    hn_call_answer(call, other ? hn_diff(model, other, request, call->document)
                               : hn_inspect(model, request, call->document));
    if (!other && !options->inspect.text) /* which is for a parser to read */
        hn_call_suggest_freezing(call, model);
    return HONE_OK;
}

hone_status hone_inspect(const hone_model *model, const hone_options *options, hone_result **result,
                         hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("inspect", hn_view_inspect, model, NULL, options);
    return HN_LEAVE(hn_call_end(&call, inspect(&call, model->current, NULL, err), result));
}

hone_status hone_diff(const hone_model *model, const hone_model *other, const hone_options *options,
                      hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(other, err);
    HN_ENTER_STAGE_WITH(model, other, result, err);
    hn_call call = hn_call_begin("diff", hn_view_diff, model, other, options);
    return HN_LEAVE(
        hn_call_end(&call, inspect(&call, model->current, other->current, err), result));
}

static hone_status analyze(hn_call *call, const hn_model *model, hone_error *err)
{
    const hn_options *options = call->options;
    hn_bench *bench = call->bench;
    const char *path = options->analyze.optim_config;
    HN_TRY(hn_plugins_exist(bench->arena, options->target.libraries, err));
    if (path)
        HN_TRY(hn_check_write(bench->guard, path, true, err));
    HN_TRY(hn_call_freeze(call, &model, err));
    hn_analyze_request request = {model, options->analyze, options->optimize.level,
                                  options->optimize.check_optim};
    hn_analysis analysis;
    HN_TRY(hn_analyze(bench, request, &analysis, err));
    hn_put_analysis(call->document, &analysis);
    hn_call_answer(call, analysis.passed);
    if (!path)
        return HONE_OK;
    json_t *config = hn_document_new(bench->arena);
    hn_put_optim_config(config, &analysis);
    hn_put_string(call->document, "optim_config_file", path);
    return hn_guarded_write(bench->guard, path,
                            hn_bytes_of(hn_document_print(bench->arena, config)), err);
}

hone_status hone_analyze(const hone_model *model, const hone_options *options, hone_result **result,
                         hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("analyze", hn_view_analyze, model, NULL, options);
    return HN_LEAVE(hn_call_end(&call, analyze(&call, model->current, err), result));
}

/* The samples are made for the reference, if there is one. */
static hn_preparing preparing_for(const hn_model *model, const hn_model *reference)
{
    return reference ? (hn_preparing){reference, .other = model} : (hn_preparing){.model = model};
}

static hone_status evaluate(hn_call *call, bool by_labels, const hone_model *model,
                            const hone_model *reference, hone_error *err)
{
    hn_preparing preparing = preparing_for(model->current, model_in(reference));
    preparing.wants_data = true;
    preparing.graded = by_labels;
    HN_TRY(hn_call_prepare(call, preparing, err));
    hn_eval_request request = {model->current, model_in(reference), &call->options->budget,
                               call->options->per_layer};
    hn_evaluation evaluation;
    HN_TRY(
        (by_labels ? hn_eval_accuracy : hn_eval_compare)(call->bench, request, &evaluation, err));
    (by_labels ? hn_put_grading : hn_put_comparing)(call->document, &evaluation);
    hn_call_answer(call, evaluation.passed);
    return HONE_OK;
}

hone_status hone_compare(const hone_model *model, const hone_model *reference,
                         const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(reference, err);
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hn_call call = hn_call_begin("eval", hn_view_compare, model, reference, options);
    return HN_LEAVE(hn_call_end(&call, evaluate(&call, false, model, reference, err), result));
}

hone_status hone_accuracy(const hone_model *model, const hone_model *reference,
                          const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hn_call call = hn_call_begin("eval", hn_view_accuracy, model, reference, options);
    return HN_LEAVE(hn_call_end(&call, evaluate(&call, true, model, reference, err), result));
}

static hone_status time_models(hn_call *call, const hn_model *model, const hn_model *reference,
                               hone_error *err)
{
    hn_timed timed;
    HN_TRY(hn_call_prepare(call, preparing_for(model, reference), err));
    HN_TRY(hn_call_freeze(call, &model, err));
    HN_TRY(
        hn_perf(call->bench,
                (hn_perf_request){{model, reference}, call->options->repeat, call->options->perf},
                &timed, err));
    hn_put_timed(call->document, &timed);
    hn_call_answer(call, timed.passed);
    return HONE_OK;
}

hone_status hone_perf(const hone_model *model, const hone_model *reference,
                      const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hn_call call = hn_call_begin("perf", hn_view_perf, model, reference, options);
    call.result->csv = hn_view_perf_csv;
    return HN_LEAVE(
        hn_call_end(&call, time_models(&call, model->current, model_in(reference), err), result));
}

static hone_status report(hn_call *call, const hn_model *model, const hn_model *reference,
                          hone_error *err)
{
    hn_preparing preparing = preparing_for(model, reference);
    preparing.wants_data = reference != NULL;
    HN_TRY(hn_call_prepare(call, preparing, err));
    hn_report_request request = {model, reference, &call->options->budget,
                                 .repeat = call->options->repeat};
    HN_TRY(hn_report_prepare(call->bench, preparing.model, err));
    hn_call_answer(call, hn_report(call->bench, request, call->document));
    hn_call_suggest_freezing(call, model);
    return HONE_OK;
}

hone_status hone_report(const hone_model *model, const hone_model *reference,
                        const hone_options *options, hone_result **result, hone_error *err)
{
    HN_ENTER_STAGE_WITH(model, reference, result, err);
    hn_call call = hn_call_begin("report", hn_view_report, model, reference, options);
    call.result->html = hn_view_report_html;
    return HN_LEAVE(
        hn_call_end(&call, report(&call, model->current, model_in(reference), err), result));
}

static hone_status describe_system(hn_call *call, hone_error *err)
{
    if (call->options->system.install)
        HN_TRY(hn_install_providers(call->bench, err));
    hn_system system = hn_describe_system(call->bench);
    hn_put_system(call->document, &system, &call->options->system);
    hn_call_answer(call, system.passed);
    return HONE_OK;
}

hone_status hone_system(const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hn_call call = hn_call_begin("sys", hn_view_system, NULL, NULL, options);
    return HN_LEAVE(hn_call_end(&call, describe_system(&call, err), result));
}
