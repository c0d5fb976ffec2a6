#include "commands/quantize/quantize.h"

#include "commands/common/target.h"
#include "commands/optimize/optimize.h"
#include "commands/quantize/calibrate.h"
#include "commands/quantize/layers.h"
#include "ir/clone.h"
#include "options/recipe.h"
#include "quant/emit/short_names.h"
#include "quant/recipe.h"
#include "search/decide.h"

hone_status hn_quantize_plan(hn_quantize_job *job, hone_error *err)
{
    const hn_options *options = job->options;
    const char *judged = hn_has_budget(options)        ? hn_budget_flag(&options->budget)
                         : options->labels             ? "labels"
                         : options->budget.kinds.count ? "output-kind"
                                                       : NULL;
    if (options->no_verify && judged)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s needs the comparison that --no-verify skips; drop one", judged);
    HN_TRY(hn_choose_recipe(options, job->precision, &job->recipe, err));
    const char *caveat =
        job->recipe.mode == HN_QUANT_STATIC ? hn_static_caveat(&job->recipe) : NULL;
    if (caveat)
        hn_log(&options->logger, HONE_LOG_WARNING, "quantize", "%s", caveat);
    return hn_quantizer_check(hn_quant_request_of(options, &job->recipe), err);
}

/* With statistics from files the same quarter judges, as they may stem from the same samples. */
static hn_sample_use sample_use(const hn_quantize_job *job)
{
    const hn_options *options = job->options;
    if (options->no_verify)
        return HN_FIT_ONLY;
    bool fits = job->searches || options->calibration_load.count ||
                hn_wants_calibration(options, &job->recipe);
    return fits ? HN_FIT_AND_JUDGE : HN_JUDGE_ONLY;
}

static void put_entries(const hn_quant_scope *scope, const hn_logger *logger, const char *verb,
                        json_t *result)
{
    json_t *done = hn_put_array(result, verb), *left = hn_get(result, "left");
    for (size_t i = 0; i < scope->entries.count; i++) {
        const hn_quant_entry *entry = &scope->entries.items[i];
        hn_log(logger, HONE_LOG_DEBUG, "quantize", "%s '%s': %s", entry->op_type, entry->node,
               entry->reason ? entry->reason : verb);
        json_t *object = hn_put_object(entry->reason ? left : done, NULL);
        hn_put_string(object, "node", entry->node);
        hn_put_string(object, "op_type", entry->op_type);
        if (entry->reason)
            hn_put_string(object, "reason", entry->reason);
    }
}

/* A name may be the original's, or one from an earlier report, which are the optimized model's. */
static hone_status check_exclusions(const hn_quantize_job *job, const hn_model *clean,
                                    hone_error *err)
{
    const char *lost = hn_quant_missing_name(clean, job->options->exclude_nodes);
    if (!lost)
        return HONE_OK;
    HN_TRY(hn_quant_check_name(job->original, lost, err));
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "--exclude-nodes: optimizing did away with node '%s'; drop it, or add "
                   "--no-optimize",
                   lost);
}

/* A model with every layer quantized, and all that it takes to make another. */
typedef struct whole {
    hn_quantizer quantizer;
    hn_quant_scope scope;
    hn_model *model;
} whole;

static hone_status quantize_all(const hn_quantize_job *job, const hn_model *clean,
                                const hn_testbed *bed, json_t *result, whole *out, hone_error *err)
{
    HN_TRY(hn_quantizer_open(job->arena, clean, hn_quant_request_of(job->options, &job->recipe),
                             &out->quantizer, err));
    HN_TRY(
        hn_calibrate(job->arena, job->original, job->options, bed, &out->quantizer, result, err));
    out->scope = hn_quantizer_scope(job->arena, &out->quantizer);
    return hn_quantizer_run(&out->quantizer, &out->scope, &out->model, err);
}

hone_status hn_quantize_layers(const hn_quantize_job *job, const hn_model *clean,
                               const hn_testbed *bed, hn_layers *out, hone_error *err)
{
    whole all;
    HN_TRY(quantize_all(job, clean, bed, hn_document_new(job->arena), &all, err));
    return hn_layers_open(&all.quantizer, job->options, bed, &all.scope, out, err);
}

/* Another provider's QDQ is run as it is written, so that the faults of the CPU's integer kernels
 * do not count against it. */
static void check_on_cpu(const hn_quantize_job *job, hn_testbed *bed)
{
    bed->candidates.provider = (hn_provider){0};
    bed->candidates.optimize =
        job->recipe.mode != HN_QUANT_STATIC || hn_is_cpu_provider(job->options->provider);
}

/* The model may be right, and serve on another machine, whatever the provider here makes of it. */
static bool moves_to_cpu(hn_quantize_job *job, hn_testbed *bed, hone_status status,
                         const hone_error *why)
{
    if (status != HONE_ERROR_RUNTIME || !job->tries_provider)
        return false;
    job->tries_provider = false;
    job->refusal = hn_strdup(job->arena, why->message);
    hn_log(&job->options->logger, HONE_LOG_WARNING, "quantize",
           "%s does not run the model, so it is checked on the CPU: %s", job->options->provider,
           job->refusal);
    check_on_cpu(job, bed);
    return true;
}

/* Leaves `made` as it is if that keeps the budget, or if no choice of layers does. A margin is for
 * the held-out samples that only the final check sees. */
static hone_status meet_budget(hn_quantize_job *job, hn_testbed *bed, whole *made, json_t *result,
                               hone_error *err)
{
    hn_arena *arena = job->arena;
    hn_verdict verdict;
    const hn_split *split = &bed->split;
    hn_mixing_goal goal = {&verdict,
                           .margin = split->count > split->fitting.count + split->judging.count};
    hone_error why;
    hone_status status;
    do
        status =
            hn_testbed_try(bed, arena, (hn_model_to_judge){made->model, .options = bed->candidates},
                           goal.margin, HN_NO_BATCHES, &verdict, &why);
    while (moves_to_cpu(job, bed, status, &why));
    if (status != HONE_OK)
        return hn_fail(err, status, "%s", why.message);
    if (hn_keeps_budget(&verdict, goal.margin))
        return HONE_OK;
    hn_log(bed->logger, HONE_LOG_INFO, "budget",
           "the budget is missed, so looking for layers to keep in float");
    hn_layers layers;
    hn_mixing mixing;
    HN_TRY(hn_layers_open(&made->quantizer, job->options, bed, &made->scope, &layers, err));
    /* The provider took its share of the whole, and may take none of a trial with fewer layers. */
    bed->candidates.any_placement = true;
    status = hn_mix(bed, arena, &layers, goal, &mixing, err);
    bed->candidates.any_placement = false;
    HN_TRY(status);
    hn_put_mixing(result, &mixing);
    if (mixing.kept.count == 0)
        return HONE_OK;
    made->scope = hn_quantizer_scope(arena, &made->quantizer);
    for (size_t i = 0; i < mixing.kept.count; i++)
        hn_quant_exclude(&made->scope, mixing.kept.items[i].node, HN_KEPT_FOR_BUDGET);
    return hn_quantizer_run(&made->quantizer, &made->scope, &made->model, err);
}

hone_status hn_quantize_clean(hn_quantize_job *job, const hn_model *clean, hn_testbed *bed,
                              hn_model **out, json_t *result, hone_error *err)
{
    const hn_options *options = job->options;
    HN_TRY(check_exclusions(job, clean, err));
    if (job->searches && hn_split_is_biased(&bed->split))
        return hn_fail(err, HONE_ERROR_DATA,
                       "a budget is judged on samples that the model was not fitted to, so it "
                       "needs at least 2; there is only 1");
    hn_put_string(result, "precision", hn_precision_name(job->precision));
    hn_put_recipe(hn_put_object(result, "recipe"), &job->recipe);
    if (hn_recipe_may_saturate(&job->recipe))
        hn_put_bool(result, "reduce_range", job->recipe.reduce_range);

    whole made;
    HN_TRY(quantize_all(job, clean, bed, result, &made, err));
    if (job->searches && made.scope.quantized)
        HN_TRY(meet_budget(job, bed, &made, result, err));
    *out = made.model;
    if (options->short_names)
        hn_shorten_names(made.model);
    for (size_t i = 0; i < made.scope.entries.count; i++) {
        if (!made.scope.entries.items[i].reason)
            HN_PUSH(job->arena, job->layers, made.scope.entries.items[i].node);
    }

    hn_put_int(result, "opset", hn_graph_opset((*out)->graph, HN_DOMAIN_ONNX));
    hn_put_int(result, "original_opset", hn_graph_opset(job->original->graph, HN_DOMAIN_ONNX));
    hn_put_array(result, "left");
    put_entries(&made.quantizer.converted, &options->logger, "converted", result);
    put_entries(&made.scope, &options->logger, "quantized", result);
    if (made.scope.quantized + made.quantizer.converted.quantized == 0)
        *out = NULL;
    return HONE_OK;
}

/* A Transpose of a tied weight would fold into a second copy, where fp16 needs only the one. */
static hn_strings nodes_to_spare(const hn_quantize_job *job)
{
    hn_strings names = {0}, excluded = job->options->exclude_nodes;
    for (size_t i = 0; i < excluded.count; i++)
        HN_PUSH(job->arena, names, excluded.items[i]);
    if (job->recipe.mode != HN_QUANT_FP16)
        return names;
    HN_EACH_NODE_DEEP (node, job->original->graph)
        if (node->op == HN_OP_Transpose && hn_quant_has_weights(node) &&
            hn_input(node, 0)->use_count > 1)
            HN_PUSH(job->arena, names, hn_quant_node_name(node));
    return names;
}

/* Folding brings weights to light and takes BatchNormalization into them. It goes unverified here,
 * since the final comparison is with the original. */
static hone_status clean_up(const hn_quantize_job *job, hn_model **out, hone_error *err)
{
    const hn_options *options = job->options;
    hn_options cleaning = hn_default_options;
    cleaning.logger = options->logger;
    cleaning.ort_lib = options->ort_lib;
    cleaning.sizes = options->sizes;
    cleaning.exclude_nodes = nodes_to_spare(job);
    cleaning.provider = options->provider;
    cleaning.device = options->device;
    cleaning.level = options->no_optimize ? HN_LEVEL_NONE : HN_LEVEL_ALL;
    cleaning.no_verify = true;
    return hn_optimize(job->original, &cleaning, out, hn_document_new(job->arena), err);
}

/* The new model runs on its provider if that can be, since only that shows what its kernels do. */
static hone_status open_testbed(hn_quantize_job *job, hn_testbed *bed, hone_error *err)
{
    const hn_options *options = job->options;
    if (options->no_verify && !hn_wants_calibration(options, &job->recipe)) {
        if (options->input_data || options->samples)
            hn_log(&options->logger, HONE_LOG_WARNING, "quantize",
                   "nothing is calibrated or compared, so no samples are used");
        return HONE_OK;
    }
    HN_TRY(hn_testbed_open(job->arena, job->original, options, sample_use(job), bed, err));
    hn_provider provider = hn_target_provider(options);
    job->tries_provider = provider.name && bed->judge &&
                          hn_runtime_readiness(bed->runtime, provider, NULL) == HN_PROVIDER_RUNS;
    if (job->tries_provider)
        bed->candidates.provider = provider;
    else
        check_on_cpu(job, bed);
    return HONE_OK;
}

/* For a provider that does not run here, hn_trial_on_provider() says why. */
static void put_place(const hn_quantize_job *job, const hn_testbed *bed, json_t *result)
{
    const char *provider = bed->candidates.provider.name;
    hn_put_string(result, "checked_on", provider ? provider : HN_CPU_PROVIDER);
    if (!provider && !job->refusal)
        return;
    json_t *record = hn_put_object(result, "on_provider"),
           *comparison = hn_get(result, "comparison");
    const char *reference = bed->judge->setup.session.provider.name;
    hn_put_string(comparison, "reference_provider", reference ? reference : HN_CPU_PROVIDER);
    hn_put_string(record, "provider", job->options->provider);
    if (provider)
        hn_put_shared(record, "comparison", comparison);
    else
        hn_put_string(record, "not_checked", job->refusal);
}

static hone_status verify(hn_quantize_job *job, hn_testbed *bed, const hn_model *quantized,
                          json_t *result, hone_error *err)
{
    const hn_options *options = job->options;
    if (options->no_verify || bed->problem) {
        hn_put_string(result, "not_verified",
                      options->no_verify ? "--no-verify was given" : bed->problem);
        return HONE_OK;
    }
    hn_verdict verdict;
    hone_error why;
    hone_status status;
    do
        status = hn_testbed_confirm(bed, job->arena,
                                    (hn_model_to_judge){quantized, .options = bed->candidates},
                                    false, &verdict, &why);
    while (moves_to_cpu(job, bed, status, &why));
    if (status != HONE_OK)
        return hn_fail(err, status, "%s", why.message);
    hn_put_testbed_verdict(result, bed, &verdict);
    put_place(job, bed, result);
    hn_put_bool(result, "passed", verdict.within || !hn_has_budget(options));
    if (!verdict.within && !hn_has_budget(options))
        hn_log(&options->logger, HONE_LOG_WARNING, "quantize",
               "the model misses the default budget: %s; 'hone build' finds one that keeps it",
               hn_verdict_words(job->arena, &verdict));
    return HONE_OK;
}

static hone_status quantize(hn_quantize_job *job, hn_testbed *bed, hn_model **out, json_t *result,
                            hone_error *err)
{
    const hn_options *options = job->options;
    if (!hn_option_given(options, "precision"))
        job->precision = hn_implied_precision(options);
    if (job->precision == HN_PRECISION_AUTO || job->precision == HN_PRECISION_FP32)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--precision %s is for 'hone build'; quantize takes int8, w8a8, w8a16, "
                       "int16, dynamic, fp16 or int4",
                       hn_precision_name(job->precision));
    HN_TRY(hn_quantize_plan(job, err));
    hn_model *clean;
    HN_TRY(clean_up(job, &clean, err));
    hone_status status = open_testbed(job, bed, err);
    if (status == HONE_OK)
        status = hn_quantize_clean(job, clean, bed, out, result, err);
    hn_model_free(clean);
    HN_TRY(status);

    hn_put_size(hn_put_object(result, "before"), job->original);
    hn_put_bool(result, "passed", *out != NULL);
    if (!*out)
        return HONE_OK;
    hn_put_size(hn_put_object(result, "after"), *out);
    return verify(job, bed, *out, result, err);
}

hone_status hn_quantize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err)
{
    hn_quantize_job job = {hn_arena_new(), model, options, options->precision,
                           .searches = hn_has_budget(options)};
    hn_model *quantized = NULL;
    hn_testbed bed = {0};
    hone_status status = quantize(&job, &bed, &quantized, result, err);
    hn_testbed_close(&bed);
    *out = status == HONE_OK && hn_get_bool(result, "passed") ? hn_model_clone(quantized) : NULL;
    hn_arena_free(job.arena);
    return status;
}
