#include "build/search.h"

#include "build/screen.h"
#include "commands/quantize/quantize.h"
#include "options/recipe.h"
#include "quant/quantizer.h"

/* Under auto a flag must suit the precisions that are tried with or without samples. */
static hone_status check_for_auto(const hn_options *options, hone_error *err)
{
    if (options->calibration_save || options->calibration_load.count)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "a calibration file serves one precision; state it with --precision");
    hn_quant_recipe recipe;
    HN_TRY(hn_choose_recipe(options, HN_PRECISION_DYNAMIC, &recipe, err));
    if (hn_quantizer_check(hn_quant_request_of(options, &recipe), NULL) == HONE_OK)
        return HONE_OK;
    HN_TRY(hn_choose_recipe(options, HN_PRECISION_INT8, &recipe, err));
    return hn_quantizer_check(hn_quant_request_of(options, &recipe), err);
}

hone_status hn_build_search_check(const hn_options *options, hone_error *err)
{
    bool stated = options->precision != HN_PRECISION_AUTO;
    if (options->no_quant && stated && options->precision != HN_PRECISION_FP32)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--no-quant contradicts --precision %s; drop one",
                       hn_precision_name(options->precision));
    if (!stated && !options->no_quant)
        return check_for_auto(options, err);
    hn_quant_recipe recipe;
    return hn_choose_recipe(options, stated ? options->precision : HN_PRECISION_FP32, &recipe, err);
}

typedef struct workshop {
    const hn_model *original;
    const hn_options *options;
    hn_testbed *bed;
    hn_screen screen;
} workshop;

static hone_status recipe_of(hn_arena *arena, const hn_options *options, const hn_plan *plan,
                             hn_options *out, hone_error *err)
{
    const char *const settings[][2] = {
        {"precision", hn_precision_name(plan->precision)},
        {"no-optimize", plan->untouched ? "true" : NULL},
        {"level", plan->standard_operators ? "extended" : NULL},
        {"reduce-range", plan->range == HN_USUAL_RANGE     ? NULL
                         : plan->range == HN_REDUCED_RANGE ? "true"
                                                           : "false"},
        {"method", plan->percentile ? "percentile" : NULL},
        {"equalization", plan->unequalized ? "false" : NULL},
        {"short-names", plan->short_names ? "true" : NULL},
        {"op-types", plan->quantizes_tables ? "MatMul,Gemm,Gather" : NULL},
        {"block-size", plan->block_size ? hn_format(arena, "%d", plan->block_size) : NULL}};
    *out = hn_options_copy(arena, options);
    for (size_t i = 0; i < HN_COUNT(settings); i++) {
        if (settings[i][1])
            HN_TRY(hn_options_set(out, arena, settings[i][0], settings[i][1], err));
    }
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        const hn_capability_info *info = &hn_capabilities[i];
        if (plan->flipped[i])
            HN_TRY(hn_options_set(out, arena, info->use == HN_BY_LEVEL ? "disable" : "enable",
                                  info->name, err));
    }
    /* Not by the flag, which would split a name at its commas. */
    for (size_t i = 0; i < plan->kept.count; i++)
        HN_PUSH(arena, out->exclude_nodes, plan->kept.items[i]);
    /* The optimizer spares excluded nodes, but a float recipe's config has no place for them. */
    if (!hn_recipe_quantizes(out))
        out->exclude_nodes = (hn_strings){0};
    return HONE_OK;
}

static const char *refusal(void *user, hn_arena *arena, hn_precision precision)
{
    const workshop *w = user;
    hn_options quiet = *w->options;
    quiet.logger.write = NULL;
    quiet.no_verify = false;
    hn_quantize_job job = {arena, w->original, &quiet, precision, .searches = false};
    hone_error why;
    return hn_quantize_plan(&job, &why) == HONE_OK ? NULL : hn_strdup(arena, why.message);
}

static hone_status optimize(void *user, hn_arena *arena, const hn_plan *plan, bool for_delivery,
                            hn_made *made, hone_error *err)
{
    const workshop *w = user;
    hn_options recipe;
    HN_TRY(recipe_of(arena, w->options, plan, &recipe, err));
    /* A float candidate's graph is shared with quantized ones, which need those nodes. */
    if (!for_delivery && !hn_recipe_quantizes(&recipe))
        recipe.exclude_nodes = w->options->exclude_nodes;
    recipe.no_verify |= !for_delivery;
    recipe.logger.write = for_delivery ? recipe.logger.write : NULL;
    return hn_make_optimized(arena, w->original, w->bed, &recipe, made, err);
}

static hone_status quantize(void *user, hn_arena *arena, const hn_plan *plan, bool for_delivery,
                            hn_made *made, hone_error *err)
{
    const workshop *w = user;
    hn_options recipe;
    HN_TRY(recipe_of(arena, w->options, plan, &recipe, err));
    recipe.logger.write = for_delivery ? recipe.logger.write : NULL;
    return hn_make_quantized(arena, w->original, w->bed, &recipe, made, err);
}

static hone_status open_layers(void *user, hn_arena *arena, const hn_plan *plan,
                               const hn_made *made, hn_layers *out, hone_error *err)
{
    const workshop *w = user;
    hn_options *recipe = HN_NEW(arena, hn_options);
    HN_TRY(recipe_of(arena, w->options, plan, recipe, err));
    recipe->logger.write = NULL;
    hn_quantize_job *job = HN_NEW(arena, hn_quantize_job);
    *job = (hn_quantize_job){arena, w->original, recipe, plan->precision, .searches = false};
    HN_TRY(hn_quantize_plan(job, err));
    return hn_quantize_layers(job, made->optimized ? made->optimized : w->original, w->bed, out,
                              err);
}

static const char *screen(void *user, hn_arena *arena, const hn_model *model)
{
    return hn_screen_model(&((workshop *)user)->screen, arena, model);
}

static hn_hardware hardware_of(const hn_options *options)
{
    if (hn_is_cpu_provider(options->provider))
        return HN_ON_CPU;
    const hn_known_provider *known = hn_known_provider_named(options->provider);
    const char *device = options->device;
    if (hn_is_any_device(device))
        device = !known ? "gpu" : strstr(known->devices, "npu") ? "npu" : known->devices;
    return hn_starts_with(device, "npu")   ? HN_ON_NPU
           : hn_starts_with(device, "gpu") ? HN_ON_GPU
                                           : HN_ON_CPU;
}

static hn_search_request request_of(const hn_model *original, const hn_options *options)
{
    hn_search_request request = {.original = original,
                                 .precision =
                                     options->no_quant ? HN_PRECISION_FP32 : options->precision,
                                 .for_size = options->build.for_size,
                                 .provider = options->provider,
                                 .hardware = hardware_of(options),
                                 .on_cpu_provider = hn_is_cpu_provider(options->provider),
                                 .no_optimize = options->no_optimize,
                                 .no_verify = options->no_verify,
                                 .asks_for_rewrites = options->opset || options->avoid_ops.count ||
                                                      hn_option_given(options, "rule"),
                                 .level = options->level,
                                 .range_stated = hn_option_given(options, "reduce-range"),
                                 .equalization_stated = hn_option_given(options, "equalization"),
                                 .op_types_stated = options->op_types.count > 0};
    for (size_t i = 0; i < options->capabilities.count; i++) {
        hn_capability capability = hn_capability_find(options->capabilities.items[i].name);
        if (capability != HN_CAP_COUNT)
            request.capability_stated[capability] = true;
        request.asks_for_rewrites |= options->capabilities.items[i].enabled;
    }
    request.asks_for_rewrites &= !options->no_optimize;
    return request;
}

hone_status hn_build_search(hn_arena *arena, const hn_model *original, const hn_options *options,
                            hn_testbed *bed, hn_search_result *out, hn_options *recipe,
                            hone_error *err)
{
    hn_options screening = *options;
    screening.deadline = bed->schedule.confirm;
    workshop w = {original, options, bed, {original, &screening, bed, {.arena = arena}}};
    hn_search_request request = request_of(original, options);
    HN_TRY(hn_search(arena, &request,
                     (hn_maker){&w, refusal, optimize, quantize, open_layers, screen}, bed, out,
                     err));
    return recipe_of(arena, options, &out->chosen->plan, recipe, err);
}
