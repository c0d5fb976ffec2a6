#include "pipeline/search_precisions.h"

#include "base/system.h"
#include "pipeline/quantize.h"
#include "pipeline/quantize_recipe.h"
#include "quant/weights.h"
#include "runtime/catalog.h"

/* Of the time. Below these a precision cannot gain enough to win. */
static const double least_share = 0.05, least_thin_share = 0.25;

typedef enum hardware { ON_CPU, ON_GPU, ON_NPU } hardware;

static hardware hardware_of(const hn_options *options)
{
    if (hn_is_cpu_provider(options->provider))
        return ON_CPU;
    const hn_known_provider *known = hn_known_provider_named(options->provider);
    const char *device = options->device;
    if (hn_is_any_device(device))
        device = !known ? "gpu" : strstr(known->devices, "npu") ? "npu" : known->devices;
    return hn_starts_with(device, "npu") ? ON_NPU : hn_starts_with(device, "gpu") ? ON_GPU : ON_CPU;
}

static bool is_calibrated(hn_precision precision)
{
    return precision == HN_PRECISION_INT8 || precision == HN_PRECISION_W8A16;
}

static bool cpu_computes_halves(hn_arena *arena)
{
    const char *architecture = hn_machine_describe(arena).architecture;
    return hn_starts_with(architecture, "aarch64") || hn_starts_with(architecture, "arm64");
}

static const char *too_little(hn_seeker *s, const char *what, double share)
{
    return hn_format(s->arena, "%s take only %.0f%% of the time", what, 100 * share);
}

static const char *why_no_faster(hn_seeker *s, hn_precision precision)
{
    const hn_survey *survey = &s->survey;
    if (precision == HN_PRECISION_FP16 && hardware_of(s->options) == ON_CPU &&
        !cpu_computes_halves(s->arena))
        return "the runtime computes it in float32 on this processor";
    if (!survey->profiled)
        return NULL;
    if (precision == HN_PRECISION_INT4 && survey->thin < least_thin_share)
        return too_little(s, "it speeds up products of few rows, and those", survey->thin);
    if (precision == HN_PRECISION_DYNAMIC && survey->product < least_share)
        return too_little(s, "products with weights", survey->product);
    if (survey->product + survey->conv < least_share)
        return too_little(s, "layers with weights", survey->product + survey->conv);
    return NULL;
}

static const char *why_not(hn_seeker *s, hn_precision precision)
{
    const hn_options *options = s->options;
    if (s->survey.weights == 0)
        return "the model has no convolutions, products or tables with float weights";
    const char *reason = s->timed && !options->build.for_size ? why_no_faster(s, precision) : NULL;
    if (reason)
        return reason;
    if (is_calibrated(precision) && !options->input_data)
        return "it needs real samples to calibrate on; give them with --input-data";
    if (is_calibrated(precision) && hn_judge_is_biased(s->judge))
        return "it needs a sample to calibrate on and another to be judged on";
    hn_options quiet = *options;
    quiet.logger.write = NULL;
    quiet.no_verify = false;
    hn_quantize_job job = {s->arena, s->original, &quiet, precision, .searches = false};
    hone_error why;
    return hn_quantize_plan(&job, &why) == HONE_OK ? NULL : hn_strdup(s->arena, why.message);
}

static bool may_take_full_range(const hn_seeker *s, hn_precision precision)
{
    return (precision == HN_PRECISION_DYNAMIC || precision == HN_PRECISION_INT8) &&
           hn_is_cpu_provider(s->options->provider) && !hn_machine_saturates() &&
           !hn_option_given(s->options, "reduce-range");
}

/* Static int8 leaves tables in float, and so stores one that is tied to a product in both forms. */
static bool should_quantize_tables(const hn_seeker *s)
{
    const hn_survey *survey = &s->survey;
    for (size_t i = 0; i < survey->nodes.count; i++) {
        if (survey->nodes.items[i]->work == HN_WORK_CONV)
            return false;
    }
    return hn_is_cpu_provider(s->options->provider) && !s->options->op_types.count &&
           survey->table_weights * 10 > survey->weights;
}

static hn_plan first_plan(hn_seeker *s, hn_precision precision)
{
    hn_plan plan = s->plain->plan;
    plan.precision = precision;
    if (may_take_full_range(s, precision))
        plan = hn_plan_with(s, plan, (hn_tweak){"reduce-range", .value = "true"});
    if (precision == HN_PRECISION_INT8 && should_quantize_tables(s))
        plan = hn_plan_with(s, plan, (hn_tweak){"op-types", .value = "MatMul,Gemm,Gather"});
    return plan;
}

hn_plans hn_search_precisions(hn_seeker *s)
{
    /* Each list ends at auto. Unmeasured, a provider gets only what it is known to be good at. */
    static const hn_precision lists[][2][6] = {
        [ON_CPU] = {{HN_PRECISION_INT8},
                    {HN_PRECISION_DYNAMIC, HN_PRECISION_INT8, HN_PRECISION_INT4,
                     HN_PRECISION_FP16}},
        [ON_GPU] = {{HN_PRECISION_FP16}, {HN_PRECISION_FP16, HN_PRECISION_INT8, HN_PRECISION_INT4}},
        [ON_NPU] = {{HN_PRECISION_INT8, HN_PRECISION_W8A16},
                    {HN_PRECISION_INT8, HN_PRECISION_W8A16, HN_PRECISION_FP16}},
    };
    hn_plans plans = {0};
    for (const hn_precision *precision = lists[hardware_of(s->options)][s->timed];
         *precision != HN_PRECISION_AUTO; precision++) {
        const char *reason = why_not(s, *precision);
        if (reason)
            hn_seeker_skip(s, hn_precision_words(*precision), reason);
        else
            HN_PUSH(s->arena, plans, first_plan(s, *precision));
    }
    return plans;
}

hn_plans hn_search_remedies(hn_seeker *s, const hn_plan *plan)
{
    hn_plans plans = {0};
    if (!hn_seeker_chooses_precision(s))
        return plans;
    hn_plan wider = *plan;
    if (may_take_full_range(s, plan->precision)) {
        wider = hn_plan_with(s, wider, (hn_tweak){"reduce-range", "false", "full range"});
        HN_PUSH(s->arena, plans, wider);
    }
    if (is_calibrated(plan->precision)) {
        hn_plan clipped = hn_plan_with(s, wider, (hn_tweak){"method", "percentile", "percentile"});
        HN_PUSH(s->arena, plans, clipped);
    }
    return plans;
}

hn_plans hn_search_shrinkings(hn_seeker *s, const hn_plan *plan)
{
    static const hn_tweak blocks[] = {{"block-size", "128", "blocks of 128"},
                                      {"block-size", "64", "blocks of 64"}};
    hn_plans plans = {0};
    for (size_t i = 0; plan->precision == HN_PRECISION_INT4 && i < HN_COUNT(blocks); i++) {
        hn_plan coarser = hn_plan_with(s, *plan, blocks[i]);
        HN_PUSH(s->arena, plans, coarser);
    }
    return plans;
}
