#include "build/search.h"

#include "build/screen.h"
#include "commands/quantize/shared.h"
#include "passes/defaults.h"

/* What the search's callbacks work with. */
typedef struct context {
    const hn_bench *bench;
    const hn_options *options;
    const hn_model *original;
    hn_testbed *bed;
    hn_screen screen;
    hn_shared_work *shared;
} context;

/* With auto, these are for whichever precision has a use for them. */
static void drop_idle_settings(hn_recipe_options *recipe, hn_precision precision)
{
    if (recipe->precision != HN_PRECISION_AUTO || precision == HN_PRECISION_DYNAMIC)
        return;
    recipe->float_channels = HN_UNSAID;
    if (precision != HN_PRECISION_INT4)
        recipe->gptq = HN_UNSAID;
}

/* The user's options, with the plan's choices on top. */
static hn_options *recipe_of(hn_arena *arena, const hn_options *options, const hn_plan *plan)
{
    static const char *const with_tables[] = {"MatMul", "Gemm", "Gather", "LSTM", "GRU", "RNN"};
    hn_options *all = HN_NEW(arena, hn_options);
    *all = hn_options_copy(options);
    all->no_optimize |= plan->untouched;
    if (plan->standard_operators)
        all->optimize.level = HN_LEVEL_EXTENDED;
    for (int i = 0; i < HN_CAP_COUNT; i++)
        if (plan->flipped[i])
            HN_PUSH(
                arena, all->optimize.capabilities,
                (hn_capability_choice){(hn_capability)i, hn_capabilities[i].use != HN_BY_LEVEL});

    hn_recipe_options *recipe = &all->recipe;
    drop_idle_settings(recipe, plan->precision);
    recipe->precision = plan->precision;
    recipe->kernel_run = plan->kernel_run;
    recipe->short_names |= plan->short_names;
    if (plan->range != HN_USUAL_RANGE)
        recipe->reduce_range = plan->range == HN_REDUCED_RANGE;
    if (plan->percentile) {
        recipe->method = HN_RANGE_PERCENTILE;
        recipe->method_stated = true;
    }
    if (plan->unequalized)
        recipe->equalization = HN_OFF;
    if (plan->no_float_channels)
        recipe->float_channels = HN_OFF;
    if (plan->scale != HN_SCALE_TOKEN) {
        recipe->activation_scale = plan->scale;
        recipe->scale_stated = true;
    }
    for (size_t i = 0; i < plan->wide.count; i++)
        HN_PUSH(arena, recipe->wide_nodes, plan->wide.items[i]);
    if (plan->block_size)
        recipe->block_size = plan->block_size;
    for (size_t i = 0; plan->quantizes_tables && i < HN_COUNT(with_tables); i++)
        HN_PUSH(arena, recipe->op_types, with_tables[i]);
    for (size_t i = 0; i < plan->kept.count; i++)
        HN_PUSH(arena, recipe->exclude_nodes, plan->kept.items[i]);
    /* The optimizer spares excluded nodes, but a float recipe's config has no place for them. */
    if (!hn_states_quantization(all))
        recipe->exclude_nodes = (hn_strings){0};
    return all;
}

static const hn_bench *bench_in(hn_arena *arena, const context *c, bool logs)
{
    hn_bench *bench = hn_bench_copy(arena, c->bench);
    bench->logger.write = logs ? bench->logger.write : NULL;
    return bench;
}

static const char *refusal(void *user, hn_arena *arena, hn_precision precision)
{
    const context *c = user;
    hn_quantize_job job = hn_quantize_job_of(bench_in(arena, c, false), c->options, c->original);
    job.precision = precision;
    drop_idle_settings(&job.request.options, precision);
    job.request.no_verify = false;
    hone_error why;
    return hn_quantize_plan(&job, &why) == HONE_OK ? NULL : hn_strdup(arena, why.message);
}

static hone_status optimize(void *user, hn_arena *arena, const hn_plan *plan, bool for_delivery,
                            hn_made *made, hone_error *err)
{
    const context *c = user;
    hn_options *recipe = recipe_of(arena, c->options, plan);
    /* A float candidate's graph is shared with quantized ones, which need those nodes. */
    if (!for_delivery && !hn_states_quantization(recipe))
        recipe->recipe.exclude_nodes = c->options->recipe.exclude_nodes;
    recipe->no_verify |= !for_delivery;
    return hn_make_optimized(bench_in(arena, c, for_delivery), recipe, c->original, c->bed, made,
                             err);
}

static hone_status quantize(void *user, hn_arena *arena, const hn_plan *plan, hn_model_use use,
                            hn_made *made, hone_error *err)
{
    const context *c = user;
    return hn_make_quantized(bench_in(arena, c, use == HN_TO_DELIVER),
                             recipe_of(arena, c->options, plan), c->original, c->bed, c->shared,
                             use, made, err);
}

static hone_status open_layers(void *user, hn_arena *arena, const hn_plan *plan,
                               const hn_made *made, bool widens, hn_layers *out, hone_error *err)
{
    const context *c = user;
    hn_quantize_job *job = HN_NEW(arena, hn_quantize_job);
    *job = hn_quantize_job_of(bench_in(arena, c, false), recipe_of(arena, c->options, plan),
                              c->original);
    job->shared = c->shared;
    job->use = HN_TO_JUDGE;
    HN_TRY(hn_quantize_plan(job, err));
    return hn_quantize_layers(job, made->optimized ? made->optimized : c->original, widens, c->bed,
                              out, err);
}

static const char *screen(void *user, hn_arena *arena, const hn_model *model)
{
    return hn_screen_model(&((context *)user)->screen, arena, model);
}

static hn_hardware hardware_of(const hn_target_options *target)
{
    if (hn_is_cpu_provider(target->provider))
        return HN_ON_CPU;
    const hn_known_provider *known = hn_known_provider_named(target->provider);
    const char *device = target->device;
    if (hn_is_any_device(device))
        device = !known ? "gpu" : strstr(known->devices, "npu") ? "npu" : known->devices;
    return hn_starts_with(device, "npu")   ? HN_ON_NPU
           : hn_starts_with(device, "gpu") ? HN_ON_GPU
                                           : HN_ON_CPU;
}

static hn_search_request request_of(const hn_model *original, const hn_options *options)
{
    const hn_optimize_options *rewrites = &options->optimize;
    hn_search_request request = {
        .original = original,
        .precision = options->build.no_quant ? HN_PRECISION_FP32 : options->recipe.precision,
        .for_size = options->build.goal == HN_FOR_SIZE,
        .provider = options->target.provider,
        .hardware = hardware_of(&options->target),
        .on_cpu_provider = hn_is_cpu_provider(options->target.provider),
        .no_optimize = options->no_optimize,
        .no_verify = options->no_verify,
        .asks_for_rewrites = rewrites->opset || rewrites->avoid_ops.count || rewrites->extra_rules,
        .level = rewrites->level,
        .range_stated = options->recipe.range_stated,
        .equalization_stated = options->recipe.equalization != HN_UNSAID,
        .scale_stated = options->recipe.scale_stated,
        .float_channels_stated = options->recipe.float_channels != HN_UNSAID,
        .op_types_stated = options->recipe.op_types.count > 0};
    for (size_t i = 0; i < rewrites->capabilities.count; i++) {
        request.capability_stated[rewrites->capabilities.items[i].capability] = true;
        request.asks_for_rewrites |= rewrites->capabilities.items[i].enabled;
    }
    request.asks_for_rewrites |= options->freeze_weights && hn_lists_weights(original);
    request.asks_for_rewrites &= !options->no_optimize;
    return request;
}

hone_status hn_build_search(const hn_bench *bench, const hn_options *options,
                            const hn_model *original, hn_testbed *bed, hn_search_result *out,
                            hn_kernel_result *kernels, hn_options *recipe, hone_error *err)
{
    context c = {bench,
                 options,
                 original,
                 bed,
                 {bench, original, bed, {.arena = bench->arena}},
                 hn_shared_work_new(bench->arena, original)};
    c.shared->serves_kernels = kernels != NULL;
    hn_search_request request = request_of(original, options);
    hn_maker maker = {&c, refusal, optimize, quantize, open_layers, screen};
    HN_TRY(hn_search(bench->arena, &request, maker, bed, out, err));
    *recipe = *recipe_of(bench->arena, options, &out->chosen->plan);
    if (!kernels)
        return HONE_OK;
    /* The statistics that are saved are those of the model to ship. */
    hn_options unsaved = *options;
    unsaved.recipe.calibration_save = NULL;
    c.options = &unsaved;
    hn_search_kernels(bench->arena, &request, maker, bed, out, kernels);
    if (kernels->is_offered) {
        hn_options *second = recipe_of(bench->arena, options, &kernels->search.chosen->plan);
        second->build.no_search = true;
        recipe->build.kernel_recipe = second;
    }
    return HONE_OK;
}
