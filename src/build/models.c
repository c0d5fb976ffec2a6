/* The first step of a build: its models, their figures, and the recipe that made them. */
#include "build/figures.h"
#include "build/kernels.h"
#include "build/search.h"
#include "build/testbed.h"
#include "commands/common/json.h"
#include "options/config/write.h"

hone_status hn_build_models_key(const hn_build_job *job, const hn_options *options,
                                const char **key, hone_error *err)
{
    json_t *config = hn_document_new(job->arena);
    HN_TRY(hn_config_write_for_key(job->arena, options, job->folder.path, config, err));
    *key = hn_build_key(job->arena, &job->plan, config);
    return HONE_OK;
}

static hone_status follow_recipe(const hn_bench *bench, const hn_options *recipe,
                                 const hn_model *original, hn_testbed *bed, hn_search_result *out,
                                 hone_error *err)
{
    hn_log(&bench->logger, HONE_LOG_INFO, "build", "following the config's recipe");
    *out = (hn_search_result){.reason = "it is the config's recipe"};
    HN_TRY(hn_make_optimized(bench, recipe, original, bed, &out->made, err));
    HN_TRY(hn_make_quantized(bench, recipe, original, bed, NULL, HN_TO_DELIVER, &out->made, err));
    const hn_model *models[] = {original, out->made.optimized, out->made.quantized};
    return hn_testbed_measure(bed, bench->arena, models, HN_ALL_STAGES, &out->measured, err);
}

static hone_status save_stage(hn_build_job *job, const hn_testbed *bed,
                              const hn_search_result *found, hn_stage stage, json_t *stages,
                              hone_error *err)
{
    const hn_optimization *optimization = stage == HN_OPTIMIZED ? found->made.optimization : NULL;
    const hn_quantization *quantization = stage == HN_QUANTIZED ? found->made.quantization : NULL;
    const hn_model *model = found->measured.stages[stage].model;
    if (!model && !optimization && !quantization)
        return HONE_OK;
    const char *name = hn_build_file(job, hn_stage_names[stage]);
    json_t *record = hn_put_object(stages, hn_stage_names[stage]);
    hn_put_string(record, "file", model ? name : NULL);
    if (model)
        hn_put_size(record, model);
    if (optimization)
        hn_put_optimization(record, optimization);
    if (quantization)
        hn_put_quantization(record, quantization);
    if (!model)
        return HONE_OK;
    hn_put_stage_figures(record, bed, &found->measured, stage);
    hn_cancel_point(&job->plan.options.logger);
    return hn_build_folder_save(&job->folder, name, model, job->plan.options.external_data, err);
}

/* The quantizer knows only that those layers were excluded. */
static void explain_kept_layers(hn_quantization *quantization, const hn_plan *plan)
{
    quantization->mixing = plan->mixing;
    const hn_quant_scope *scopes[] = {&quantization->converted, &quantization->layers};
    for (size_t s = 0; s < HN_COUNT(scopes); s++) {
        for (size_t i = 0; i < scopes[s]->entries.count; i++) {
            hn_quant_entry *entry = &scopes[s]->entries.items[i];
            bool for_budget = false;
            for (size_t k = 0; plan->mixing && k < plan->mixing->kept.count; k++)
                for_budget |= hn_streq(plan->mixing->kept.items[k].node, entry->node);
            if (entry->reason && hn_strings_has(plan->kept, entry->node))
                entry->reason = for_budget ? HN_KEPT_FOR_BUDGET : "measured to be faster in float";
        }
    }
}

static const char *reason_of(const hn_build_job *job, const hn_search_result *found,
                             bool misses_budget)
{
    if (job->plan.preserves)
        return "the input is quantized already, and that is preserved";
    if (hn_states_quantization(&job->plan.options) && !found->made.quantized)
        return hn_format(job->arena, "%s was asked for, but there is nothing to quantize",
                         hn_precision_names[job->plan.options.recipe.precision]);
    bool was_searched = found->chosen && found->made.quantized;
    return misses_budget && !was_searched ? "the recipe that was asked for misses the budget"
                                          : found->reason;
}

static void put_choice(const hn_build_job *job, const hn_testbed *bed,
                       const hn_search_result *found, hn_precision precision)
{
    json_t *manifest = job->manifest;
    const hn_measured *measured = &found->measured;
    hn_stage chosen = hn_stage_to_ship(bed, measured);
    bool misses_budget = chosen != measured->last;
    hn_put_timing_conditions(manifest, bed, measured);
    if (bed->samples)
        hn_put_generated(manifest, bed->samples);
    hn_put_bool(manifest, "compared", measured->compared);
    hn_put_bool(manifest, "measured", measured->timed);
    hn_put_bool(manifest, "misses_budget", misses_budget);
    hn_put_string(manifest, "chosen", hn_stage_names[chosen]);
    hn_put_string(manifest, "precision",
                  chosen == HN_QUANTIZED ? hn_precision_names[precision] : NULL);
    hn_put_string(manifest, "reason", reason_of(job, found, misses_budget));
    hn_put_shared(manifest, "search", NULL);
    if (found->chosen) {
        json_t *search = hn_put_object(manifest, "search");
        hn_put_search(search, bed, found);
        hn_put_string(search, "goal", hn_goal_names[job->plan.options.build.goal]);
    }
}

static hone_status make_and_save(hn_arena *arena, hn_build_job *job, hn_testbed *bed,
                                 const char **recipe_key, hone_error *err)
{
    hn_options *options = HN_COPY(arena, hn_options, &job->plan.options, 1);
    const char **statistics = &options->recipe.calibration_save;
    if (*statistics)
        *statistics = hn_build_folder_find(&job->folder, HN_STATISTICS_FILE);
    const hn_bench *bench = hn_bench_new(arena, options, &job->folder.work_guard);
    hn_log(&bench->logger, HONE_LOG_INFO, "build", "loading and running the original");
    HN_TRY(hn_build_testbed_open(bench, job->original, options, !job->plan.off_target, bed, err));
    job->problem = bed->problem ? hn_strdup(job->arena, bed->problem) : NULL;
    hn_search_result found;
    hn_options recipe = *options;
    hn_kernel_result kernels = {.search.reason = hn_why_no_kernels(options, job->original)};
    bool tries_kernels = !kernels.search.reason;
    HN_TRY(options->build.no_search
               ? follow_recipe(bench, options, job->original, bed, &found, err)
               : hn_build_search(bench, options, job->original, bed, &found,
                                 tries_kernels ? &kernels : NULL, &recipe, err));
    if (options->build.no_search && tries_kernels)
        hn_follow_kernel_recipe(bench, options, bed, &found.measured, &kernels);
    if (found.chosen && found.made.quantization)
        explain_kept_layers(found.made.quantization, &found.chosen->plan);
    if (kernels.search.chosen)
        explain_kept_layers(kernels.search.made.quantization, &kernels.search.chosen->plan);

    hn_log(&bench->logger, HONE_LOG_INFO, "build", "saving the models");
    json_t *stages = hn_put_object(job->manifest, "stages");
    for (int stage = 0; stage < HN_STAGE_COUNT; stage++)
        HN_TRY(save_stage(job, bed, &found, (hn_stage)stage, stages, err));
    if (*statistics && hn_path_exists(*statistics))
        hn_build_folder_add(&job->folder, HN_STATISTICS_FILE);
    put_choice(job, bed, &found, recipe.recipe.precision);
    HN_TRY(hn_save_kernels(job, bed, &kernels, err));
    recipe.build.no_search = true;
    HN_TRY(hn_config_write_recipe(arena, &recipe, hn_put_object(job->manifest, "recipe"), err));
    return hn_build_models_key(job, &recipe, recipe_key, err);
}

hone_status hn_build_models(hn_build_job *job, hn_measurements *measurements,
                            const char **recipe_key, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_testbed bed = {.schedule = job->schedule, .measurements = measurements};
    hone_status status = make_and_save(scratch, job, &bed, recipe_key, err);
    hn_testbed_close(&bed);
    hn_arena_free(scratch);
    return status;
}
