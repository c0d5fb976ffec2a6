/* Which precisions are worth trying, and in what form. */
#include <math.h>

#include "os/system.h"
#include "quant/recipe.h"
#include "search/steps.h"

/* Shares of the time. Below these a precision cannot gain enough to be chosen. */
static const double least_share = 0.05, least_thin_share = 0.25;

static bool is_calibrated(hn_precision precision)
{
    return precision == HN_PRECISION_INT8 || precision == HN_PRECISION_W8A16;
}

static bool cpu_computes_halves(hn_arena *arena)
{
    const char *architecture = hn_machine_describe(arena).architecture;
    return hn_starts_with(architecture, "aarch64") || hn_starts_with(architecture, "arm64");
}

static const char *too_little(hn_search_state *s, const char *what, double share)
{
    return hn_format(s->arena, "%s take only %.0f%% of the time", what, 100 * share);
}

/* The profile is of the graph as it is written. The runtime's optimizer can make convolutions and
 * what lies between them several times faster, but not products, so their share of a real run is
 * larger. */
static double share_of_products(const hn_search_state *s)
{
    const hn_workload *workload = &s->found->workload;
    double real = s->input->latency[HN_MAIN_PHASE];
    return workload->product * (real > 0 ? fmax(workload->seconds / real, 1) : 1);
}

static const char *why_no_faster(hn_search_state *s, hn_precision precision)
{
    const hn_workload *workload = &s->found->workload;
    if (precision == HN_PRECISION_FP16 && s->request->hardware == HN_ON_CPU &&
        !cpu_computes_halves(s->arena))
        return "the runtime computes it in float32 on this processor";
    if (!workload->profiled)
        return NULL;
    if (precision == HN_PRECISION_INT4 && workload->thin < least_thin_share)
        return too_little(s, "it speeds up products of few rows, and those", workload->thin);
    if (precision == HN_PRECISION_DYNAMIC && share_of_products(s) < least_share)
        return too_little(s, "products with weights", share_of_products(s));
    if (workload->product + workload->conv < least_share)
        return too_little(s, "layers with weights", workload->product + workload->conv);
    return NULL;
}

static const char *why_not(hn_search_state *s, hn_precision precision)
{
    if (s->found->workload.weights == 0)
        return "the model has no convolutions, products or tables with float weights";
    const char *reason = s->timed && !s->request->for_size ? why_no_faster(s, precision) : NULL;
    if (reason)
        return reason;
    /* Without evidence a precision is made only to say what it would gain. */
    if (s->no_evidence && is_calibrated(precision) && s->request->hardware != HN_ON_NPU &&
        s->found->workload.conv < least_share)
        return s->no_evidence;
    return s->maker.refusal(s->maker.user, s->arena, precision);
}

static bool may_take_full_range(const hn_search_state *s, hn_precision precision)
{
    return (precision == HN_PRECISION_DYNAMIC || precision == HN_PRECISION_INT8) &&
           s->request->hardware == HN_ON_CPU && !hn_machine_saturates() &&
           !s->request->range_stated;
}

/* Static int8 leaves tables in float, and so stores one that is tied to a product in both forms. */
static bool should_quantize_tables(const hn_search_state *s)
{
    const hn_workload *workload = &s->found->workload;
    for (size_t i = 0; i < workload->nodes.count; i++) {
        if (workload->nodes.items[i]->kind == HN_LAYER_CONVOLUTION)
            return false;
    }
    return s->request->on_cpu_provider && !s->request->op_types_stated &&
           workload->table_weights * 10 > workload->weights;
}

/* Other providers may go by the names of nodes. */
static bool names_add_size(const hn_search_state *s)
{
    const uint64_t bytes_a_node = 20000; /* beyond which they are under 1% or so */
    return s->request->for_size && s->request->on_cpu_provider &&
           s->plain->bytes < bytes_a_node * s->plain->nodes;
}

static hn_plan first_plan(hn_search_state *s, hn_precision precision)
{
    hn_plan plan = s->plain->plan;
    plan.precision = precision;
    plan.range = may_take_full_range(s, precision) ? HN_REDUCED_RANGE : HN_USUAL_RANGE;
    plan.quantizes_tables = precision == HN_PRECISION_INT8 && should_quantize_tables(s);
    plan.no_float_channels = precision == HN_PRECISION_DYNAMIC && !s->request->for_size &&
                             !s->request->float_channels_stated;
    plan.short_names = is_calibrated(precision) && names_add_size(s);
    return plan;
}

hn_plans hn_search_precisions(hn_search_state *s)
{
    /* Each list ends at auto. Without timing, a provider gets only what it is known to be good at.
     */
    static const hn_precision lists[][2][6] = {
        [HN_ON_CPU] = {{HN_PRECISION_INT8},
                       {HN_PRECISION_DYNAMIC, HN_PRECISION_INT8, HN_PRECISION_INT4,
                        HN_PRECISION_FP16}},
        [HN_ON_GPU] = {{HN_PRECISION_FP16},
                       {HN_PRECISION_FP16, HN_PRECISION_INT8, HN_PRECISION_INT4}},
        [HN_ON_NPU] = {{HN_PRECISION_INT8, HN_PRECISION_W8A16},
                       {HN_PRECISION_INT8, HN_PRECISION_W8A16, HN_PRECISION_FP16}},
    };
    hn_plans plans = {0};
    bool needs_halves = s->no_evidence && s->request->hardware == HN_ON_NPU;
    for (const hn_precision *precision = lists[s->request->hardware][s->timed || needs_halves];
         *precision != HN_PRECISION_AUTO; precision++) {
        const char *reason = why_not(s, *precision);
        if (reason) {
            HN_PUSH(s->arena, s->found->skipped, (hn_skipped){*precision, reason});
            hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "skipping %s: %s",
                   hn_precision_words(*precision), reason);
        } else {
            HN_PUSH(s->arena, plans, first_plan(s, *precision));
        }
    }
    return plans;
}

hn_precision hn_wider_precision(hn_search_state *s, hn_precision precision)
{
    hn_precision wider = precision == HN_PRECISION_INT4 ? HN_PRECISION_W8
                         : precision == HN_PRECISION_INT8 && s->request->hardware == HN_ON_NPU
                             ? HN_PRECISION_W8A16
                             : HN_PRECISION_AUTO;
    return wider == HN_PRECISION_AUTO || s->maker.refusal(s->maker.user, s->arena, wider)
               ? HN_PRECISION_AUTO
               : wider;
}

hn_plans hn_more_accurate_plans(hn_search_state *s, const hn_plan *plan)
{
    hn_plans plans = {0};
    if (!hn_chooses_precision(s))
        return plans;
    hn_plan wider = *plan;
    if (may_take_full_range(s, plan->precision)) {
        wider.range = HN_FULL_RANGE;
        HN_PUSH(s->arena, plans, wider);
    }
    if (plan->no_float_channels) {
        wider.no_float_channels = false;
        HN_PUSH(s->arena, plans, wider);
    }
    /* Without convolutions it does worse, and passes only by the luck of few samples. */
    if (is_calibrated(plan->precision) && s->found->workload.conv > 0) {
        wider.percentile = true;
        HN_PUSH(s->arena, plans, wider);
    }
    return plans;
}
