/* The first step of a build: its models, their figures, and the recipe that made them. */
#include <math.h>

#include "build/figures.h"
#include "build/job.h"
#include "build/search.h"
#include "options/config/write.h"

/* The parts of a config that a search settles. */
static const char *const recipe_keys[] = {"optim", "optim_level", "opset", "avoid_ops", "quant"};
static const char statistics_key[] = "calibration_load_path";

hone_status hn_build_models_key(const hn_build_job *job, const hn_options *options,
                                const char **key, hone_error *err)
{
    hn_options uncompiled = *options;
    uncompiled.build.no_compile = true;
    json_t *config = hn_document_new(job->arena);
    HN_TRY(hn_config_write(job->arena, &uncompiled, job->folder.path, config, err));
    if (options->calibration_save) /* the same statistics serve for any place */
        hn_put_bool(hn_get(config, "quant"), "calibration_save_path", true);
    *key = hn_build_key(job->arena, &job->plan, config);
    return HONE_OK;
}

static hone_status follow_recipe(hn_arena *arena, const hn_build_job *job, hn_testbed *bed,
                                 hn_search_result *out, hone_error *err)
{
    const hn_options *options = &job->plan.options;
    hn_log(&options->logger, HONE_LOG_INFO, "build", "following the config's recipe");
    *out = (hn_search_result){.reason = "it is the config's recipe"};
    HN_TRY(hn_make_optimized(arena, job->original, bed, options, &out->made, err));
    HN_TRY(hn_make_quantized(arena, job->original, bed, options, &out->made, err));
    const hn_model *models[] = {job->original, out->made.optimized, out->made.quantized};
    return hn_testbed_measure(bed, arena, models, &out->measured, err);
}

static const char *const stage_names[HN_STAGE_COUNT] = {"original", "optimized", "quantized"};

static hone_status put_stage(hn_build_job *job, const hn_testbed *bed,
                             const hn_search_result *found, hn_stage stage, hone_error *err)
{
    json_t *details[] = {NULL, found->made.optimization, found->made.quantization};
    const hn_model *model = found->measured.stages[stage].model;
    if (!model && !details[stage])
        return HONE_OK;
    const char *name = hn_build_file(job, stage_names[stage]);
    json_t *record = hn_put_object(hn_get(job->manifest, "stages"), stage_names[stage]);
    hn_put_string(record, "file", model ? name : NULL);
    if (model)
        hn_put_size(record, model);
    hn_put_members(record, details[stage]);
    if (!model)
        return HONE_OK;
    hn_put_stage_figures(record, bed, &found->measured, stage);
    hn_cancel_point(&job->plan.options.logger);
    return hn_build_folder_save(&job->folder, name, model, job->plan.options.external_data, err);
}

static const char *reason_of(const hn_build_job *job, const hn_search_result *found,
                             bool misses_budget)
{
    if (job->plan.preserves)
        return "the input is quantized already, and that is preserved";
    if (hn_recipe_quantizes(&job->plan.options) && !found->made.quantized)
        return hn_format(job->arena, "%s was asked for, but there is nothing to quantize",
                         hn_precision_name(job->plan.options.precision));
    bool was_searched = found->chosen && found->made.quantized;
    return misses_budget && !was_searched ? "the recipe that was asked for misses the budget"
                                          : found->reason;
}

/* A budget of the user's also binds a recipe that no search has judged. */
static void put_choice(const hn_build_job *job, const hn_testbed *bed,
                       const hn_search_result *found, hn_precision precision)
{
    json_t *manifest = job->manifest;
    const hn_measured *measured = &found->measured;
    int chosen = (int)measured->last;
    while (hn_has_budget(&job->plan.options) &&
           !(measured->stages[chosen].model && measured->stages[chosen].verdict.within))
        chosen--;
    bool misses_budget = chosen != (int)measured->last;
    hn_put_timing_conditions(manifest, bed, measured);
    if (bed->samples)
        hn_put_generated(manifest, bed->samples);
    hn_put_bool(manifest, "compared", measured->compared);
    hn_put_bool(manifest, "measured", measured->timed);
    hn_put_bool(manifest, "misses_budget", misses_budget);
    hn_put_string(manifest, "chosen", stage_names[chosen]);
    hn_put_string(manifest, "precision",
                  chosen == HN_QUANTIZED ? hn_precision_name(precision) : NULL);
    hn_put_string(manifest, "reason", reason_of(job, found, misses_budget));
    hn_put_shared(manifest, "search", NULL);
    if (found->chosen) {
        json_t *search = hn_put_object(manifest, "search");
        hn_put_search(search, bed, found);
        hn_put_string(search, "goal", hn_goal_name(&job->plan.options.build));
    }
}

/* Without paths, which stay out of the manifest. */
static hone_status put_recipe(const hn_build_job *job, const hn_options *recipe, hone_error *err)
{
    json_t *config = hn_document_new(job->arena), *kept = hn_put_object(job->manifest, "recipe");
    HN_TRY(hn_config_write(job->arena, recipe, job->folder.path, config, err));
    for (size_t i = 0; i < HN_COUNT(recipe_keys); i++)
        hn_put_shared(kept, recipe_keys[i], hn_get(config, recipe_keys[i]));
    json_object_del(hn_get(kept, "quant"), statistics_key);
    json_object_del(hn_get(kept, "quant"), "calibration_save_path");
    return HONE_OK;
}

static hone_status make_and_save(hn_arena *arena, hn_build_job *job, hn_testbed *bed,
                                 const char **recipe_key, hone_error *err)
{
    hn_options *options = HN_NEW(arena, hn_options);
    *options = hn_options_copy(arena, &job->plan.options);
    if (options->calibration_save)
        options->calibration_save = hn_build_folder_find(&job->folder, HN_STATISTICS_FILE);
    hn_log(&options->logger, HONE_LOG_INFO, "build", "loading and running the original");
    HN_TRY(hn_testbed_open_for_build(arena, job->original, options, !job->plan.off_target,
                                     job->schedule, bed, err));
    job->problem = bed->problem ? hn_strdup(job->arena, bed->problem) : NULL;
    hn_search_result found;
    hn_options recipe = *options;
    HN_TRY(options->build.no_search
               ? follow_recipe(arena, job, bed, &found, err)
               : hn_build_search(arena, job->original, options, bed, &found, &recipe, err));
    if (found.chosen)
        hn_explain_kept_layers(found.made.quantization, &found.chosen->plan);

    hn_log(&options->logger, HONE_LOG_INFO, "build", "saving the models");
    hn_put_object(job->manifest, "stages");
    for (int stage = 0; stage < HN_STAGE_COUNT; stage++)
        HN_TRY(put_stage(job, bed, &found, (hn_stage)stage, err));
    if (options->calibration_save && hn_path_exists(options->calibration_save))
        hn_build_folder_add(&job->folder, HN_STATISTICS_FILE);
    put_choice(job, bed, &found, recipe.precision);
    recipe.build.no_search = true;
    HN_TRY(put_recipe(job, &recipe, err));
    return hn_build_models_key(job, &recipe, recipe_key, err);
}

hone_status hn_build_models(hn_build_job *job, const char **recipe_key, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_testbed bed = {0};
    hone_status status = make_and_save(scratch, job, &bed, recipe_key, err);
    hn_testbed_close(&bed);
    hn_arena_free(scratch);
    return status;
}

void hn_build_warn_of_drawbacks(const hn_build_job *job)
{
    const hn_options *options = &job->plan.options;
    if (!hn_recipe_quantizes(options) || !hn_get(job->manifest, "precision"))
        return;
    const char *name = options->precision == HN_PRECISION_DYNAMIC
                           ? "dynamic int8"
                           : hn_precision_name(options->precision);
    const json_t *quantized = hn_build_stage(job, "quantized");
    const json_t *comparison = hn_get(quantized, "comparison");
    if (comparison && !hn_has_budget(options) && !hn_get_bool(comparison, "within_budget"))
        hn_log(&options->logger, HONE_LOG_WARNING, "build", "%s misses the default budget: %s",
               name, hn_get_string(comparison, "summary"));
    const json_t *optimized = hn_get(hn_build_stage(job, "optimized"), "speedup");
    double to_beat = fmax(1, hn_get_real(optimized, "median"));
    if (hn_get_real(hn_get(quantized, "speedup"), "high") < to_beat)
        hn_log(&options->logger, HONE_LOG_WARNING, "build", "%s is slower than the float model",
               name);
    else if (hn_streq(hn_get_string(hn_get(hn_get(quantized, "prompt"), "speedup"), "verdict"),
                      "slower"))
        hn_log(&options->logger, HONE_LOG_WARNING, "build",
               "%s reads a prompt more slowly than the input", name);
}

hone_status hn_build_record_config(const hn_build_job *job, json_t *config, hone_error *err)
{
    HN_TRY(hn_config_write(job->arena, &job->plan.options, job->folder.path, config, err));
    json_t *recipe = hn_get(job->manifest, "recipe"), *quant = hn_document_new(job->arena);
    hn_put_members(quant, hn_get(recipe, "quant"));
    hn_put_shared(quant, statistics_key, hn_get(hn_get(config, "quant"), statistics_key));
    hn_put_members(config, recipe);
    if (hn_get(recipe, "quant"))
        hn_put_shared(config, "quant", quant);
    hn_put_shared(config, "search", NULL);
    hn_put_shared(config, "origin", job->plan.origin);
    return HONE_OK;
}
