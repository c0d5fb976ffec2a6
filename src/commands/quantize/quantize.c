#include "commands/quantize/quantize.h"

#include "commands/common/target.h"
#include "commands/optimize/optimize.h"
#include "commands/quantize/layers.h"
#include "commands/quantize/shared.h"
#include "format/format.h"
#include "options/recipe.h"
#include "quant/emit/short_names.h"
#include "quant/recipe.h"
#include "search/decide.h"

hone_status hn_quantize_plan(hn_quantize_job *job, hone_error *err)
{
    const hn_quantize_request *request = &job->request;
    const char *judged = hn_budget_is_stated(request->budget) ? hn_budget_flag(request->budget)
                         : job->bench->inputs.labels          ? "labels"
                         : request->budget->kinds.count       ? "output-kind"
                                                              : NULL;
    if (request->no_verify && judged)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s needs the comparison that --no-verify skips; drop one", judged);
    HN_TRY(hn_choose_recipe(&request->options, &job->bench->target, job->precision, &job->recipe,
                            err));
    HN_TRY(hn_check_statistics(job, err));
    const char *caveat =
        job->recipe.mode == HN_QUANT_STATIC ? hn_static_caveat(&job->recipe) : NULL;
    if (caveat)
        hn_log(&job->bench->logger, HONE_LOG_WARNING, "quantize", "%s", caveat);
    return hn_quantizer_check(hn_quant_request_of(&request->options, &job->recipe), err);
}

/* With statistics from files the same quarter judges, as they may stem from the same samples. */
static hn_sample_use sample_use(const hn_quantize_job *job)
{
    if (job->request.no_verify)
        return HN_FIT_ONLY;
    bool fits =
        job->searches || job->request.options.calibration_load.count || hn_wants_calibration(job);
    return fits ? HN_FIT_AND_JUDGE : HN_JUDGE_ONLY;
}

static void log_entries(const hn_logger *logger, const hn_quant_scope *scope, const char *verb)
{
    for (size_t i = 0; i < scope->entries.count; i++) {
        const hn_quant_entry *entry = &scope->entries.items[i];
        hn_log(logger, HONE_LOG_DEBUG, "quantize", "%s '%s': %s", entry->op_type, entry->node,
               entry->reason ? entry->reason : verb);
    }
}

/* A name may be the original's, or one from an earlier report, which are the optimized model's. */
static hone_status check_names(const hn_quantize_job *job, const hn_model *clean, const char *flag,
                               hn_strings names, hone_error *err)
{
    const char *lost = hn_quant_missing_name(clean, names);
    if (!lost)
        return HONE_OK;
    HN_TRY(hn_quant_check_name(job->request.model, flag, lost, err));
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "%s: optimizing did away with node '%s'; drop it, or add --no-optimize", flag,
                   lost);
}

/* Gives a model with every layer quantized, and the quantizer to make others with. */
static hone_status quantize_all(const hn_quantize_job *job, const hn_model *clean,
                                const hn_testbed *bed, hn_quantizer *quantizer,
                                hn_quantization *out, hone_error *err)
{
    hn_arena *arena = job->bench->arena;
    *out = (hn_quantization){job->precision, .recipe = job->recipe};
    HN_TRY(hn_quantizer_open(arena, clean, hn_quant_request_of(&job->request.options, &job->recipe),
                             quantizer, err));
    HN_TRY(hn_calibrate(job, bed, quantizer, out, err));
    if (job->shared)
        quantizer->rounded = job->shared->rounded;
    out->converted = quantizer->converted;
    out->layers = hn_quantizer_scope(arena, quantizer);
    return hn_quantizer_run(quantizer, &out->layers, &out->model, err);
}

hone_status hn_quantize_layers(hn_quantize_job *job, const hn_model *clean, bool widens,
                               const hn_testbed *bed, hn_layers *out, hone_error *err)
{
    hn_quantizer quantizer;
    hn_quantization all;
    job->recipe.mixes_widths |= widens && job->recipe.mode == HN_QUANT_STATIC;
    HN_TRY(quantize_all(job, clean, bed, &quantizer, &all, err));
    return hn_layers_open(job, bed, &quantizer, &all.layers, widens, out, err);
}

/* Another provider's QDQ is run as it is written, so that the faults of the CPU's integer kernels
 * do not count against it. */
static void check_on_cpu(const hn_quantize_job *job, hn_testbed *bed)
{
    bed->candidates.provider = (hn_provider){0};
    bed->candidates.optimize =
        job->recipe.mode != HN_QUANT_STATIC || hn_is_cpu_provider(job->bench->target.provider);
}

/* The model may be right, and serve on another machine, whatever the provider here makes of it. */
static bool moves_to_cpu(hn_quantize_job *job, hn_testbed *bed, hone_status status,
                         const hone_error *why)
{
    if (status != HONE_ERROR_RUNTIME || !job->tries_provider)
        return false;
    job->tries_provider = false;
    job->refusal = hn_strdup(job->bench->arena, why->message);
    hn_log(&job->bench->logger, HONE_LOG_WARNING, "quantize",
           "%s does not run the model, so it is checked on the CPU: %s",
           job->bench->target.provider, job->refusal);
    check_on_cpu(job, bed);
    return true;
}

/* Leaves `made` as it is if that keeps the budget, or if no choice of layers does. A margin is for
 * the held-out samples that only the final check sees. */
static hone_status meet_budget(hn_quantize_job *job, hn_testbed *bed, const hn_quantizer *quantizer,
                               hn_quantization *made, hone_error *err)
{
    hn_arena *arena = job->bench->arena;
    hn_verdict verdict;
    const hn_split *split = &bed->split;
    hn_mixing_goal goal = {&verdict,
                           .margin = split->count > split->fitting.count + split->judging.count};
    hone_error why;
    hone_status status;
    do
        status =
            hn_testbed_try(bed, arena, (hn_model_to_judge){made->model, .options = bed->candidates},
                           goal.margin, &verdict, &why);
    while (moves_to_cpu(job, bed, status, &why));
    if (status != HONE_OK)
        return hn_fail(err, status, "%s", why.message);
    if (hn_keeps_budget(&verdict, goal.margin))
        return HONE_OK;
    hn_log(bed->logger, HONE_LOG_INFO, "budget",
           "the budget is missed, so looking for layers to keep in float");
    hn_layers layers;
    hn_mixing *mixing = HN_NEW(arena, hn_mixing);
    HN_TRY(hn_layers_open(job, bed, quantizer, &made->layers, false, &layers, err));
    /* The provider took its share of the whole, and may take none of a model with fewer layers. */
    bed->candidates.any_placement = true;
    status = hn_mix(bed, arena, &layers, goal, mixing, err);
    bed->candidates.any_placement = false;
    HN_TRY(status);
    made->mixing = mixing;
    if (mixing->kept.count == 0)
        return HONE_OK;
    made->layers = hn_quantizer_scope(arena, quantizer);
    for (size_t i = 0; i < mixing->kept.count; i++)
        hn_quant_exclude(&made->layers, mixing->kept.items[i].node, HN_KEPT_FOR_BUDGET);
    return hn_quantizer_run(quantizer, &made->layers, &made->model, err);
}

/* In a tiny model the new nodes may outweigh the weights, by up to a block of a disk. An
 * accelerator needs its form of the model at any size, and kernels in float are not to shrink it.
 */
static bool has_grown(const hn_quantize_job *job, const hn_quantization *made)
{
    enum { TINY = 65536, BLOCK = 4096 };
    uint64_t before = hn_model_encoded_size(job->request.model);
    return job->recipe.mode != HN_QUANT_NONE && hn_may_run_on_cpu(&job->recipe) &&
           !made->converted.quantized &&
           hn_model_encoded_size(made->model) > before + (before < TINY ? BLOCK : 0);
}

/* Among blocks, only a layer with weights can be wide. */
static hone_status check_wide_nodes(const hn_quantize_job *job, const hn_quant_scope *scope,
                                    hone_error *err)
{
    hn_strings wide = job->request.options.wide_nodes;
    for (size_t i = 0; job->recipe.mode == HN_QUANT_BLOCKS && i < wide.count; i++) {
        bool is_layer = false;
        for (size_t k = 0; k < scope->entries.count; k++)
            is_layer |= hn_streq(scope->entries.items[k].node, wide.items[i]);
        if (!is_layer)
            return hn_fail(
                err, HONE_ERROR_ARGUMENT,
                "--wide-nodes: node '%s' has no weights for int4; -v lists those that have",
                wide.items[i]);
    }
    return HONE_OK;
}

hone_status hn_quantize_clean(hn_quantize_job *job, const hn_model *clean, hn_testbed *bed,
                              hn_quantization *out, hone_error *err)
{
    HN_TRY(check_names(job, clean, "--exclude-nodes", job->request.options.exclude_nodes, err));
    HN_TRY(check_names(job, clean, "--wide-nodes", job->request.options.wide_nodes, err));
    if (job->searches && hn_split_is_biased(&bed->split))
        return hn_fail(err, HONE_ERROR_DATA,
                       "a budget is judged on samples that the model was not fitted to, so it "
                       "needs at least 2; there is only 1");
    hn_quantizer quantizer;
    HN_TRY(quantize_all(job, clean, bed, &quantizer, out, err));
    HN_TRY(check_wide_nodes(job, &out->layers, err));
    if (job->searches && out->layers.quantized)
        HN_TRY(meet_budget(job, bed, &quantizer, out, err));
    if (job->request.options.short_names || has_grown(job, out))
        hn_shorten_names(out->model);
    out->opset = hn_graph_opset(out->model->graph, HN_DOMAIN_ONNX);
    out->original_opset = hn_graph_opset(job->request.model->graph, HN_DOMAIN_ONNX);
    log_entries(&job->bench->logger, &out->converted, "converted");
    log_entries(&job->bench->logger, &out->layers, "quantized");
    if (out->layers.quantized + out->converted.quantized == 0)
        out->model = NULL;
    if (out->model && has_grown(job, out)) {
        out->grown_bytes = hn_model_encoded_size(out->model);
        out->model = NULL;
    }
    return HONE_OK;
}

/* A Transpose of a tied weight would fold into a second copy, where fp16 needs only the one. */
static hn_strings nodes_to_spare(const hn_quantize_job *job)
{
    hn_strings names = {0}, excluded = job->request.options.exclude_nodes;
    hn_strings wide = job->request.options.wide_nodes;
    for (size_t i = 0; i < excluded.count; i++)
        HN_PUSH(job->bench->arena, names, excluded.items[i]);
    for (size_t i = 0; i < wide.count; i++)
        HN_PUSH(job->bench->arena, names, wide.items[i]);
    if (job->recipe.mode != HN_QUANT_FP16)
        return names;
    HN_EACH_NODE_DEEP (node, job->request.model->graph)
        if (node->op == HN_OP_Transpose && hn_quant_has_weights(node) &&
            hn_input(node, 0)->use_count > 1)
            HN_PUSH(job->bench->arena, names, hn_quant_node_name(node));
    return names;
}

/* Folding brings weights to light and takes BatchNormalization into them. It goes unverified here,
 * since the final comparison is with the original. */
static hone_status clean_up(const hn_quantize_job *job, hn_arena *arena, hn_optimized *out,
                            hone_error *err)
{
    hn_optimize_request request = {
        job->request.model,
        {.level = job->request.no_optimize ? HN_LEVEL_NONE : HN_LEVEL_ALL},
        .spared = nodes_to_spare(job),
        .no_verify = true};
    return hn_optimize(hn_bench_copy(arena, job->bench), request, out, err);
}

/* The new model runs on its provider if that can be, since only that shows what its kernels do. */
static hone_status open_testbed(hn_quantize_job *job, hn_testbed *bed, hone_error *err)
{
    const hn_bench *bench = job->bench;
    if (job->request.no_verify && !hn_wants_calibration(job)) {
        if (bench->inputs.data || bench->inputs.samples)
            hn_log(&bench->logger, HONE_LOG_WARNING, "quantize",
                   "nothing is calibrated or compared, so no samples are used");
        return HONE_OK;
    }
    HN_TRY(hn_testbed_open(bench, job->request.budget, job->request.model,
                           hn_target_reference(&bench->target), sample_use(job), bed, err));
    hn_provider provider = hn_target_provider(&bench->target);
    job->tries_provider = provider.name && bed->judge &&
                          hn_runtime_readiness(bed->runtime, provider, NULL) == HN_PROVIDER_RUNS;
    if (job->tries_provider)
        bed->candidates.provider = provider;
    else
        check_on_cpu(job, bed);
    return HONE_OK;
}

static hone_status verify(hn_quantize_job *job, hn_testbed *bed, hn_quantized *out, hone_error *err)
{
    const hn_bench *bench = job->bench;
    hn_verdict verdict;
    hone_error why;
    hone_status status;
    do
        status = hn_testbed_confirm(
            bed, bench->arena, (hn_model_to_judge){out->made.model, .options = bed->candidates},
            false, &verdict, &why);
    while (moves_to_cpu(job, bed, status, &why));
    if (status != HONE_OK)
        return hn_fail(err, status, "%s", why.message);
    out->judgement = hn_testbed_judgement(bed, &verdict);
    out->checked_on = hn_provider_name(bed->candidates.provider.name);
    if (job->tries_provider || job->refusal) {
        out->judgement.names_its_reference = true;
        out->on_provider = (hn_provider_check){bench->target.provider, out->judgement,
                                               .not_checked = job->refusal};
    }
    out->passed = verdict.within || !hn_budget_is_stated(job->request.budget);
    if (!verdict.within && out->passed)
        hn_log(&bench->logger, HONE_LOG_WARNING, "quantize",
               "the model misses the default budget: %s; 'hone build' finds one that keeps it",
               hn_verdict_words(bench->arena, &verdict));
    return HONE_OK;
}

static hone_status quantize(hn_quantize_job *job, hn_testbed *bed, hn_quantized *out,
                            hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_optimized clean;
    hone_status status = clean_up(job, scratch, &clean, err);
    if (status == HONE_OK)
        status = open_testbed(job, bed, err);
    if (status == HONE_OK)
        status = hn_quantize_clean(job, clean.model, bed, &out->made, err);
    hn_arena_free(scratch);
    out->passed = out->made.model != NULL;
    if (status != HONE_OK || !out->passed)
        return status;
    out->not_verified = job->request.no_verify ? "--no-verify was given" : bed->problem;
    return out->not_verified ? HONE_OK : verify(job, bed, out, err);
}

hone_status hn_quantize(hn_bench *bench, hn_quantize_request request, hn_quantized *out,
                        hone_error *err)
{
    *out = (hn_quantized){.original = request.model};
    const hn_recipe_options *options = &request.options;
    HN_TRY(hn_target_resolve(bench, HN_PROVIDER_MISSING, err));
    if (options->calibration_save)
        HN_TRY(hn_check_write(bench->guard, options->calibration_save, true, err));
    hn_quantize_job job = {bench, request,
                           options->precision_stated ? options->precision
                                                     : hn_implied_precision(options),
                           .searches = hn_budget_is_stated(request.budget)};
    if (job.precision == HN_PRECISION_AUTO || job.precision == HN_PRECISION_FP32)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--precision %s is for 'hone build'; quantize takes int8, w8a8, w8a16, "
                       "int16, dynamic, fp16, w8 or int4",
                       hn_precision_names[job.precision]);
    HN_TRY(hn_quantize_plan(&job, err));
    hn_testbed bed = {0};
    hone_status status = quantize(&job, &bed, out, err);
    hn_testbed_close(&bed);
    if (status != HONE_OK || !out->passed || request.no_verify || out->on_provider.provider)
        return status;
    HN_TRY(hn_check_on_provider(bench, request.budget, request.model, out->made.model,
                                &out->on_provider, err));
    out->passed = !out->on_provider.misses_limit;
    return HONE_OK;
}
