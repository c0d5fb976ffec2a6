/* The public stages that change a model or write one. */
#include "api/handles.h"
#include "build/build.h"
#include "commands/build/text.h"
#include "commands/common/json.h"
#include "commands/common/target.h"
#include "commands/compile/compile.h"
#include "commands/config/config.h"
#include "commands/optimize/optimize.h"
#include "commands/quantize/quantize.h"
#include "hone/config.h"
#include "ir/clone.h"

/* Last in a stage, since nothing may fail once the model is changed. `changed` may be NULL. */
static void adopt(hone_model *model, hn_model *changed, const hn_call *call)
{
    hn_guard_merge(&model->guard, &call->result->guard);
    hn_model_replace(model, changed);
}

static hone_status optimize(hn_call *call, hone_model *model, hone_error *err)
{
    if (!call->options->no_verify)
        HN_TRY(hn_call_prepare(call, (hn_preparing){model->current, .wants_data = true}, err));
    const hn_options *options = call->options;
    hn_optimize_request request = {model->current, options->optimize, options->config,
                                   options->recipe.exclude_nodes, .no_verify = options->no_verify};
    hn_optimized optimized;
    hn_provider_check on_provider = {0};
    HN_TRY(hn_call_freeze(call, &request.model, err));
    HN_TRY(hn_target_resolve(call->bench, HN_PROVIDER_MISSING, err));
    HN_TRY(hn_optimize(call->bench, request, &optimized, err));
    if (!options->no_verify)
        HN_TRY(hn_check_on_provider(call->bench, &options->budget, model->current,
                                    optimized.dry_run ? model->current : optimized.model,
                                    &on_provider, err));
    hn_put_optimized(call->document, &optimized);
    hn_put_provider_check(call->document, &on_provider);
    hn_call_answer(call, !on_provider.misses_limit);
    bool changes = !optimized.dry_run && !on_provider.misses_limit;
    if (changes)
        hn_arena_retain(optimized.model->arena);
    adopt(model, changes ? optimized.model : NULL, call);
    return HONE_OK;
}

hone_status hone_optimize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("optimize", hn_view_optimize, model, NULL, options);
    return HN_LEAVE(hn_call_end(&call, optimize(&call, model, err), result));
}

hone_status hone_capabilities(hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hn_call call = hn_call_begin("capabilities", hn_view_capabilities, NULL, NULL, NULL);
    hn_put_capabilities(call.document);
    return HN_LEAVE(hn_call_end(&call, HONE_OK, result));
}

static hone_status quantize(hn_call *call, hone_model *model, hone_error *err)
{
    HN_TRY(hn_call_prepare(call, hn_preparing_to_quantize(model->current, call->options), err));
    const hn_options *options = call->options;
    hn_quantize_request request = {model->current, options->recipe, &options->budget,
                                   options->no_optimize, options->no_verify};
    hn_quantized quantized;
    HN_TRY(hn_call_freeze(call, &request.model, err));
    HN_TRY(hn_quantize(call->bench, request, &quantized, err));
    hn_put_quantized(call->document, &quantized);
    hn_call_answer(call, quantized.passed);
    adopt(model, quantized.passed ? hn_model_clone(quantized.made.model) : NULL, call);
    if (quantized.passed && !model->doubt && !quantized.judgement.verdict.within)
        model->doubt = quantized.not_verified ? "was not checked" : "misses the default budget";
    return HONE_OK;
}

hone_status hone_quantize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("quantize", hn_view_quantize, model, NULL, options);
    return HN_LEAVE(hn_call_end(&call, quantize(&call, model, err), result));
}

static hone_status compile(hn_call *call, const hn_model *model, const char *path, hone_error *err)
{
    hn_compiled compiled;
    HN_TRY(hn_call_prepare(
        call, (hn_preparing){model, .wants_data = !call->options->compile.no_validate}, err));
    HN_TRY(hn_call_freeze(call, &model, err));
    hn_compilation request = {model, path, call->options->compile, &call->options->budget};
    HN_TRY(hn_suggest_freezing(&call->freezing, hn_compile(call->bench, request, &compiled, err),
                               err));
    hn_put_string(call->document, "model", model->path);
    hn_put_string(call->document, "output", path);
    hn_put_compiled(call->document, &compiled);
    hn_call_answer(call, compiled.passed);
    return HONE_OK;
}

hone_status hone_compile(const hone_model *model, const char *path, const hone_options *options,
                         hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(path, err);
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("compile", hn_view_compile, model, NULL, options);
    return HN_LEAVE(hn_call_end(&call, compile(&call, model->current, path, err), result));
}

hone_status hone_compilers(const hone_options *options, hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_ENTER(err);
    hn_call call = hn_call_begin("compilers", hn_view_compilers, NULL, NULL, options);
    return HN_LEAVE(hn_call_end(&call, hn_list_compilers(call.bench, call.document, err), result));
}

hone_status hone_config(const hone_model *model, const hone_options *options, hone_result **result,
                        hone_error *err)
{
    hn_result_clear(result);
    HN_TRY(hn_model_settle(model, err));
    HN_ENTER(err);
    hn_call call = hn_call_begin("config", hn_view_config, model, NULL, options);
    call.result->config_folder = hn_path_absolute(call.result->arena, ".");
    hone_status status = hn_config_make(call.bench->arena, model ? model->current : NULL,
                                        call.options, call.document, err);
    return HN_LEAVE(hn_call_end(&call, status, result));
}

hone_status hone_build(const hone_model *model, const char *folder, const hone_options *options,
                       hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(folder, err);
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("build", hn_view_build, model, NULL, options);
    hn_build_request request = {model->current, folder, call.options, .guard = &call.result->guard};
    hone_status status =
        hn_build(call.bench->arena, request, call.document, &call.result->passed, err);
    return HN_LEAVE(hn_call_end(&call, status, result));
}
