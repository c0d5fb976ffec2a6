#include "build/kernels.h"

#include "build/figures.h"
#include "commands/common/json.h"
#include "runtime/operators.h"

const char *hn_why_no_kernels(const hn_options *options, const hn_model *original)
{
    const hn_recipe_options *recipe = &options->recipe;
    if (options->target.no_kernels)
        return "--no-kernels was given";
    if (!hn_is_cpu_provider(options->target.provider))
        return "they are for the CPU provider";
    if (hn_uses_kernels(original))
        return "the input uses them already";
    if (options->build.no_search)
        return options->build.kernel_recipe ? NULL : "the config has no recipe for them";
    if (recipe->activation_scale != HN_SCALE_TOKEN || recipe->weight_type == HN_UINT8)
        return "they take signed weights, and a scale for each token";
    return NULL;
}

static hone_status follow_recipe(const hn_bench *bench, const hn_options *options, hn_testbed *bed,
                                 const hn_measured *shipped, hn_kernel_result *out, hone_error *err)
{
    bool in_float = hn_stays_float(options->build.kernel_recipe);
    const char *lack = in_float ? bed->problem : hn_lack_of_evidence(bench->arena, bed);
    if (lack)
        return hn_fail(err, HONE_ERROR_DATA, "%s", lack);
    const hn_model *original = shipped->stages[HN_ORIGINAL].model;
    hn_options recipe = *options->build.kernel_recipe;
    recipe.recipe.calibration_save = NULL;
    recipe.recipe.calibration_samples = options->recipe.calibration_samples;
    hn_made *made = &out->search.made;
    HN_TRY(hn_make_optimized(bench, &recipe, original, bed, made, err));
    HN_TRY(hn_make_quantized(bench, &recipe, original, bed, NULL, HN_TO_DELIVER, made, err));
    if (!made->quantized || !hn_uses_kernels(made->quantized))
        return hn_fail(err, HONE_ERROR_DATA, "no layer suits them");
    HN_TRY(hn_measure_kernels(bed, bench->arena, shipped, made->quantized, &out->figures, err));
    return hn_kernels_keep_budget(bed, &out->figures, in_float)
               ? HONE_OK
               : hn_fail(err, HONE_ERROR_DATA, "the config's recipe misses the budget");
}

void hn_follow_kernel_recipe(const hn_bench *bench, const hn_options *options, hn_testbed *bed,
                             const hn_measured *shipped, hn_kernel_result *out)
{
    hone_error why;
    out->is_offered = follow_recipe(bench, options, bed, shipped, out, &why) == HONE_OK;
    out->search.reason =
        out->is_offered ? "it is the config's recipe" : hn_strdup(bench->arena, why.message);
    if (!out->is_offered)
        hn_log(&bench->logger, HONE_LOG_WARNING, "build", HN_KERNELS_MODEL " is not written: %s",
               why.message);
}

hone_status hn_save_kernels(hn_build_job *job, const hn_testbed *bed, const hn_kernel_result *found,
                            hone_error *err)
{
    json_t *record = hn_put_object(job->manifest, "kernels");
    hn_put_string(record, "file", found->is_offered ? HN_KERNELS_MODEL : NULL);
    hn_put_string(record, "reason", found->search.reason);
    hn_put_candidates(record, bed, &found->search);
    if (!found->is_offered)
        return HONE_OK;
    const hn_made *made = &found->search.made;
    const hn_kernel_figures *figures = &found->figures;
    hn_put_string(record, "library", HN_KERNELS_LIBRARY);
    hn_put_size(record, made->quantized);
    hn_put_quantization(record, made->quantization);
    hn_put_stage_figures(record, bed, &figures->with_library, HN_QUANTIZED);
    hn_put_real(record, "gain", figures->gains[HN_MAIN_PHASE]);
    hn_put_real(record, "prompt_gain", figures->gains[HN_PROMPT_PHASE]);
    hn_put_stage_figures(hn_put_object(record, "original"), bed, &figures->with_library,
                         HN_ORIGINAL);
    hn_put_stage_figures(hn_put_object(record, "without_library"), bed, &figures->without,
                         HN_QUANTIZED);
    HN_TRY(hn_build_folder_save(&job->folder, HN_KERNELS_MODEL, made->quantized,
                                job->plan.options.external_data, err));
    return hn_build_folder_write(&job->folder, HN_KERNELS_LIBRARY, hn_kernels_library(), err);
}
