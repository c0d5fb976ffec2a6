/* The first step of a build: its models, their figures, and the recipe that made them. */
#include <math.h>

#include "pipeline/build_job.h"
#include "pipeline/config_write.h"
#include "pipeline/search.h"

/* The parts of a config that a search settles. */
static const char *const recipe_keys[] = {"optim", "optim_level", "opset", "avoid_ops", "quant"};
static const char statistics_key[] = "calibration_load_path";

hone_status hn_build_models_key(const hn_build_job *job, const hn_options *options,
                                const char **key, hone_error *err)
{
    hn_options uncompiled = *options;
    uncompiled.build.no_compile = true;
    json_t *config = hn_document_new(job->arena);
    HN_TRY(hn_config_write(job->arena, &uncompiled, config, err));
    *key = hn_build_key(job->arena, &job->plan, config);
    return HONE_OK;
}

static hone_status follow_recipe(hn_arena *arena, const hn_build_job *job, hn_judge *judge,
                                 hn_found *out, hone_error *err)
{
    const hn_options *options = &job->plan.options;
    hn_log(&options->logger, HONE_LOG_INFO, "build", "following the config's recipe");
    *out = (hn_found){.recipe = *options, .reason = "it is the config's recipe"};
    HN_TRY(hn_make(arena, job->original, judge, options, &out->made, err));
    return hn_measure_made(arena, job->original, judge, &out->made, &out->measured, err);
}

/* A budget of the user's also binds a recipe that no search has judged. */
static void hold_to_budget(const hn_options *options, hn_found *found)
{
    const hn_figures *last = found->made.quantized   ? &found->measured.quantized
                             : found->made.optimized ? &found->measured.optimized
                                                     : &found->measured.original;
    if (found->misses_budget || !found->measured.compared || !hn_has_budget(options) ||
        last->within_budget)
        return;
    found->misses_budget = true;
    found->reason = "the recipe that was asked for misses the budget";
}

/* `model` is NULL if the stage made none. */
static hone_status put_stage(hn_build_job *job, const char *stage, const hn_model *model,
                             json_t *details, const hn_figures *figures, hone_error *err)
{
    if (!model && !details)
        return HONE_OK;
    const char *name = hn_build_file(job, stage);
    json_t *record = hn_put_object(hn_get(job->manifest, "stages"), stage);
    hn_put_string(record, "file", model ? name : NULL);
    if (model)
        hn_put_size(record, model);
    hn_put_members(record, details);
    hn_put_members(record, figures->record);
    hn_cancel_point(&job->plan.options.logger);
    return model ? hn_build_folder_save(&job->folder, name, model, job->plan.options.external_data,
                                        err)
                 : HONE_OK;
}

static const char *chosen_stage(const hn_found *found)
{
    if (found->made.quantized && !found->misses_budget)
        return "quantized";
    bool misses = found->misses_budget && !found->measured.optimized.within_budget;
    return found->made.optimized && !misses ? "optimized" : "original";
}

static const char *reason_of(const hn_build_job *job, const hn_found *found)
{
    if (job->plan.preserves)
        return "the input is quantized already, and that is preserved";
    if (hn_recipe_quantizes(&job->plan.options) && !found->made.quantized)
        return hn_format(job->arena, "%s was asked for, but there is nothing to quantize",
                         hn_precision_name(job->plan.options.precision));
    return found->reason;
}

static void put_choice(const hn_build_job *job, const hn_found *found)
{
    json_t *manifest = job->manifest;
    const char *chosen = chosen_stage(found);
    hn_put_members(manifest, found->measured.conditions);
    hn_put_bool(manifest, "compared", found->measured.compared);
    hn_put_bool(manifest, "measured", found->measured.timed);
    hn_put_bool(manifest, "misses_budget", found->misses_budget);
    hn_put_string(manifest, "chosen", chosen);
    hn_put_string(manifest, "precision",
                  hn_streq(chosen, "quantized") ? hn_precision_name(found->recipe.precision)
                                                : NULL);
    hn_put_string(manifest, "reason", reason_of(job, found));
    hn_put_shared(manifest, "search", found->record);
}

/* Without paths, which stay out of the manifest. */
static hone_status put_recipe(const hn_build_job *job, const hn_options *recipe, hone_error *err)
{
    json_t *config = hn_document_new(job->arena), *kept = hn_put_object(job->manifest, "recipe");
    HN_TRY(hn_config_write(job->arena, recipe, config, err));
    for (size_t i = 0; i < HN_COUNT(recipe_keys); i++)
        hn_put_shared(kept, recipe_keys[i], hn_get(config, recipe_keys[i]));
    json_object_del(hn_get(kept, "quant"), statistics_key);
    json_object_del(hn_get(kept, "quant"), "calibration_save_path");
    return HONE_OK;
}

static hone_status make_and_save(hn_arena *arena, hn_build_job *job, const char **recipe_key,
                                 hone_error *err)
{
    const hn_options *options = &job->plan.options;
    hn_log(&options->logger, HONE_LOG_INFO, "build", "loading and running the original");
    hn_judge judge;
    HN_TRY(hn_make_open_judge(arena, job->original, options, !job->plan.off_target, &judge, err));
    job->problem = judge.problem ? hn_strdup(job->arena, judge.problem) : NULL;
    hn_found found;
    HN_TRY(options->build.no_search
               ? follow_recipe(arena, job, &judge, &found, err)
               : hn_search(arena, job->original, &judge, options, &found, err));

    hold_to_budget(options, &found);

    hn_log(&options->logger, HONE_LOG_INFO, "build", "saving the models");
    const hn_made *made = &found.made;
    const hn_measured *measured = &found.measured;
    hn_put_object(job->manifest, "stages");
    HN_TRY(put_stage(job, "original", job->original, NULL, &measured->original, err));
    HN_TRY(put_stage(job, "optimized", made->optimized, made->optimization, &measured->optimized,
                     err));
    HN_TRY(put_stage(job, "quantized", made->quantized, made->quantization, &measured->quantized,
                     err));
    put_choice(job, &found);
    found.recipe.build.no_search = true;
    HN_TRY(put_recipe(job, &found.recipe, err));
    return hn_build_models_key(job, &found.recipe, recipe_key, err);
}

hone_status hn_build_models(hn_build_job *job, const char **recipe_key, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = make_and_save(scratch, job, recipe_key, err);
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
        hn_log(&options->logger, HONE_LOG_WARNING, "build",
               "%s misses the usual budget, a cosine of %g", name, hn_budget(options));
    const json_t *optimized = hn_get(hn_build_stage(job, "optimized"), "speedup");
    double to_beat = fmax(1, hn_get_real(optimized, "median"));
    if (hn_get_real(hn_get(quantized, "speedup"), "high") < to_beat)
        hn_log(&options->logger, HONE_LOG_WARNING, "build", "%s is slower than the float model",
               name);
}

hone_status hn_build_record_config(const hn_build_job *job, json_t *config, hone_error *err)
{
    HN_TRY(hn_config_write(job->arena, &job->plan.options, config, err));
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
