#include "search/kernel_plans.h"

#include "kernels/operators.h"
#include "search/kernels.h"

/* With less of the time, even kernels that took none would not gain enough. */
#define LEAST_SHARE (1 - 1 / HN_GAIN_KERNELS)

static hn_plan plan_for(const hn_search_state *s, hn_precision precision)
{
    /* Among blocks, only the few layers that need more bits have runs. */
    hn_plan plan = {precision,
                    .kernel_run = precision == HN_PRECISION_INT4 ? HK_SHORT_RUN : HK_LONG_RUN};
    const hn_capability to_conv = HN_CAP_TRANSPOSED_CONV_TO_CONV;
    plan.flipped[to_conv] = hn_workload_share(&s->found->workload, "ConvTranspose") > 0 &&
                            !s->request->no_optimize && !s->request->capability_stated[to_conv] &&
                            s->request->level >= hn_capabilities[to_conv].level;
    plan.no_float_channels = precision == HN_PRECISION_DYNAMIC &&
                             !s->request->float_channels_stated && !hn_is_convolutional(s);
    return plan;
}

/* The fastest that kept the budget in that precision, or NULL. */
static const hn_candidate *passing_in(const hn_search_result *found, hn_precision precision)
{
    const hn_candidate *best = NULL;
    for (size_t i = 0; i < found->candidates.count; i++) {
        const hn_candidate *other = found->candidates.items[i];
        if (other->plan.precision == precision && other->judged && other->verdict.within &&
            (!best || other->time < best->time))
            best = other;
    }
    return best;
}

/* Four bits seldom keep the budget, and finding the layers that need more takes long. So they are
 * tried only where the first search has found that, and from its choice of layers. */
static hn_plans plans_in_integers(hn_search_state *s, hn_precision only,
                                  const hn_search_result *shipped)
{
    hn_plans plans = {0};
    if (only == HN_PRECISION_AUTO || only == HN_PRECISION_DYNAMIC)
        HN_PUSH(s->arena, plans, plan_for(s, HN_PRECISION_DYNAMIC));
    const hn_candidate *blocks = passing_in(shipped, HN_PRECISION_INT4);
    if (only == HN_PRECISION_INT4 || (only == HN_PRECISION_AUTO && blocks)) {
        hn_plan plan = plan_for(s, HN_PRECISION_INT4);
        if (blocks && !blocks->plan.flipped[HN_CAP_MERGED_PROJECTIONS]) { /* which renames layers */
            plan.wide = blocks->plan.wide;
            plan.kept = blocks->plan.kept;
        }
        HN_PUSH(s->arena, plans, plan);
    }
    return plans;
}

hn_plans hn_kernel_plans(hn_search_state *s, const hn_search_request *asked,
                         const hn_search_result *shipped, const char **why)
{
    const hn_workload *workload = &shipped->workload;
    hn_precision only = asked->for_size ? shipped->chosen->plan.precision : asked->precision;
    hn_plans plans = plans_in_integers(s, only, shipped);
    bool is_idle = workload->profiled && workload->product == 0 && workload->conv < LEAST_SHARE;
    *why = only == HN_PRECISION_FP32 ? "in float they are only for convolutions"
           : plans.count == 0        ? "they are for dynamic int8, int4 and float"
           : s->no_evidence          ? s->no_evidence
           : is_idle ? "matrix products and convolutions take too little of the time"
                     : NULL;
    plans.count = *why ? 0 : plans.count;
    if ((only == HN_PRECISION_AUTO || only == HN_PRECISION_FP32) && workload->conv >= LEAST_SHARE)
        HN_PUSH(s->arena, plans, plan_for(s, HN_PRECISION_FP32));
    *why = plans.count ? NULL : *why;
    return plans;
}

bool hn_make_kernels_more_accurate(hn_plan *plan)
{
    if (plan->kernel_run == HK_LONG_RUN && plan->precision != HN_PRECISION_FP32)
        plan->kernel_run = HK_SHORT_RUN;
    else if (plan->no_float_channels)
        plan->no_float_channels = false;
    else
        return false;
    return true;
}
