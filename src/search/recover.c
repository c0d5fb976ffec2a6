/* Bringing a candidate that misses the budget within it. */
#include <math.h>

#include "search/steps.h"

hn_candidate *hn_try_more_accurate(hn_search_state *s, hn_candidate *candidate)
{
    bool *was_tried = &s->made_accurate[candidate->plan.precision];
    hn_plans plans = *was_tried ? (hn_plans){0} : hn_more_accurate_plans(s, &candidate->plan);
    *was_tried = true;
    for (size_t i = 0;
         i < plans.count && !hn_candidate_passes(s, candidate) && hn_search_goes_on(s); i++) {
        hn_candidate *other = hn_candidate_make(s, plans.items[i], candidate);
        if (other->nodes == candidate->nodes) /* only its scales differ */
            other->time = candidate->time;
        bool closer =
            hn_candidate_passes(s, other) ||
            (other->judged && other->verdict.with_margin < candidate->verdict.with_margin);
        hn_candidate_time(s, closer ? other : NULL);
        hn_candidate_drop(s, closer ? candidate : other, NULL);
        candidate = closer ? other : candidate;
    }
    return candidate;
}

/* A ranking takes about one trial for each layer. */
static bool is_futile(const hn_search_state *s, const hn_candidate *candidate,
                      const hn_candidate *safe, double to_beat)
{
    const hn_judge *judge = s->bed->judge;
    size_t runs =
        candidate->made.layers.count * hn_quick_ranking_sample_count(s->request->original, judge);
    double expected = hn_cost_when_mixed(safe->time, candidate->time,
                                         hn_share_to_keep(candidate->verdict.with_margin));
    return !s->request->for_size &&
           hn_ranking_is_futile(expected, to_beat, (double)runs * judge->seconds_per_sample);
}

static hn_candidate *mix(hn_search_state *s, hn_candidate *candidate, const hn_candidate *safe,
                         double to_beat)
{
    hn_candidate_unload(candidate);
    if (candidate->problem || is_futile(s, candidate, safe, to_beat))
        return NULL;
    hn_candidate *mixed = hn_candidate_mix(s, candidate, safe, to_beat);
    hn_candidate_time(s, mixed);
    return mixed && !mixed->problem ? mixed : NULL;
}

hn_candidate *hn_keep_layers_in_float(hn_search_state *s, hn_candidate *candidate, double to_beat)
{
    return hn_candidate_passes(s, candidate) ? candidate : mix(s, candidate, s->plain, to_beat);
}

/* The same with twice the bits in every layer. Its precision is auto if there is no such plan. */
static hn_plan wider_plan(hn_search_state *s, const hn_candidate *candidate)
{
    hn_plan plan = candidate->plan;
    if (plan.kernel_run && plan.precision == HN_PRECISION_DYNAMIC && hn_is_convolutional(s))
        return hn_plan_keeping(s->arena, plan, candidate->made.layers, true);
    plan.precision = hn_wider_precision(s, plan.precision);
    return plan;
}

hn_candidate *hn_keep_sensitive_layers(hn_search_state *s, hn_candidate *candidate, double to_beat)
{
    hn_plan plan = wider_plan(s, candidate);
    if (hn_candidate_passes(s, candidate) || candidate->problem ||
        plan.precision == HN_PRECISION_AUTO || !hn_search_goes_on(s))
        return hn_keep_layers_in_float(s, candidate, to_beat);
    hn_candidate *wide = hn_candidate_make(s, plan, candidate);
    hn_candidate_time(s, wide);
    bool is_cheap = !wide->problem && hn_candidate_cost(s, wide) < to_beat;
    hn_candidate *found;
    if (!hn_candidate_passes(s, wide)) {
        found = hn_keep_layers_in_float(s, is_cheap ? wide : candidate, to_beat);
    } else if (hn_candidate_cost(s, wide) >= hn_candidate_cost(s, s->plain)) {
        found = hn_keep_layers_in_float(s, candidate, to_beat);
    } else {
        /* Now that it is loaded, so that it is not preferred later and then turned down. */
        if (hn_chooses_precision(s) && !s->request->for_size)
            is_cheap &= !hn_is_slower_at_prompt(s, wide);
        hn_candidate_unload(wide);
        found = mix(s, candidate, wide, fmin(to_beat, hn_candidate_cost(s, wide)));
        if (is_cheap && (!found || hn_candidate_cost(s, wide) <= hn_candidate_cost(s, found))) {
            if (found)
                hn_candidate_drop(s, found, NULL);
            return wide;
        }
    }
    hn_candidate_drop(s, wide, NULL);
    return found;
}
