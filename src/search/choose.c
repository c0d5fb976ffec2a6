/* The course of a search, from the input to the best candidate. */
#include <math.h>

#include "search/steps.h"

/* The most that tuning has been seen to gain, with and without convolutions to lay out. */
static const double most_from_layouts = 1.35, most_from_fusions = 1.15;

/* Two candidates whose times differ by this factor need not be timed side by side. */
static const double clear_gain = 1.25, clear_gain_over_input = 1.15;

static const double least_size_gain = 1.01;

typedef HN_VEC(hn_candidate *) candidates;

bool hn_search_must_deliver(const hn_search_state *s)
{
    return hn_states_lossy_precision(s) || s->request->asks_for_rewrites;
}

/* Whether it passes, or the budget does not apply. */
static bool is_acceptable(hn_search_state *s, hn_candidate *candidate)
{
    return hn_candidate_passes(s, candidate) || (!hn_is_held_to_budget(s) && !candidate->problem);
}

static hone_status report_problem(const hn_candidate *candidate, hone_error *err)
{
    if (candidate->status != HONE_ERROR_RUNTIME)
        return hn_fail(err, candidate->status, "%s", candidate->problem);
    return hn_fail(err, candidate->status, "%s cannot be run: %s", candidate->name,
                   candidate->problem);
}

static hone_status add_input(hn_search_state *s, hone_error *err)
{
    hn_plan plan = {HN_PRECISION_FP32, .untouched = true};
    hn_candidate *input = s->plain = s->input = hn_candidate_make(s, plan, NULL);
    input->judged = input->verdict.within = input->verdict.comparison.equivalent = true;
    hn_make_best(s, input);
    if (!s->timed)
        return HONE_OK;
    input->time = 1;
    bool on_cpu = !s->bed->candidates.provider.name;
    return on_cpu || hn_candidate_load(s, input) ? HONE_OK : report_problem(input, err);
}

/* Rewrites are not verified, as each candidate is compared with the input anyway. Only if the first
 * one differs are they verified, and if one is wrong, then in all candidates. */
static hn_candidate *verify_if_different(hn_search_state *s, hn_candidate *plain)
{
    (void)hn_candidate_passes(s, plain);
    if (!plain->judged || plain->verdict.comparison.equivalent || s->request->no_verify)
        return plain;
    s->verifies = true;
    hn_candidate *verified = hn_candidate_begin(s, plain->plan, NULL);
    s->verified = verified->made;
    hn_arena_hold(s->arena, verified->store);
    s->verifies = verified->made.banned || verified->made.unfinished;
    if (s->verifies) {
        s->found->candidates.count--;
        hn_candidate_finish(s, verified, HN_TO_JUDGE);
    }
    hn_candidate_free(s->verifies ? plain : verified);
    return s->verifies ? verified : plain;
}

static hone_status add_optimized(hn_search_state *s, hone_error *err)
{
    if (s->request->no_optimize)
        return HONE_OK;
    hn_candidate *plain = hn_candidate_make(s, (hn_plan){.precision = HN_PRECISION_FP32}, NULL);
    if (plain->problem)
        return report_problem(plain, err);
    if (s->bed->judge)
        plain = verify_if_different(s, plain);
    if (plain->problem && s->request->asks_for_rewrites)
        return report_problem(plain, err);
    if (s->bed->judge && !is_acceptable(s, plain))
        return HONE_OK;
    s->plain = plain;
    bool competes = s->timed && !hn_states_lossy_precision(s);
    bool input_is_faster = competes && (hn_is_faster(s, s->input, plain, HN_GAIN_INPUT) ||
                                        hn_is_slower_at_prompt(s, plain));
    if (s->timed && isnan(plain->time))
        plain->time = 1;
    if (plain->problem)
        s->plain = s->input;
    else if (!input_is_faster || s->request->asks_for_rewrites)
        hn_make_best(s, plain);
    return HONE_OK;
}

static bool is_slower_than_input(hn_search_state *s, hn_candidate *candidate)
{
    double seconds = s->input->latency[HN_MAIN_PHASE];
    double least_gain = HN_GAIN_EXACT * (seconds > 0 ? hn_allowed_slowdown(s, seconds) : 1);
    if (!candidate->timed_with_input && !(candidate->time * clear_gain < least_gain))
        candidate->is_slower = hn_is_faster(s, s->input, candidate, least_gain);
    candidate->timed_with_input = true;
    return candidate->is_slower;
}

/* Makes it the best if it keeps the budget and beats the best so far. */
static void offer_as_best(hn_search_state *s, hn_candidate *candidate)
{
    hn_candidate *best = hn_best(s);
    if (candidate == best || candidate->was_offered || !hn_candidate_passes(s, candidate))
        return;
    candidate->was_offered = true;
    /* The input has no error in its time, since all others are measured against it. */
    double clear = best->hash == s->input->hash ? clear_gain_over_input : clear_gain;
    bool is_better;
    if (s->request->for_size) {
        is_better = (double)candidate->bytes * least_size_gain < (double)best->bytes;
        if (is_better && is_slower_than_input(s, candidate)) {
            candidate->outcome = "slower than the input";
            is_better = false;
        }
    } else if (candidate->time * clear < best->time || best->time * clear < candidate->time) {
        is_better = candidate->time < best->time;
    } else if (hn_is_float(candidate) && !hn_is_float(best)) {
        is_better = !hn_is_faster(s, best, candidate, HN_GAIN_LOSSY);
    } else {
        is_better = hn_is_faster(s, candidate, best,
                                 hn_is_float(best) && !hn_is_float(candidate) ? HN_GAIN_LOSSY
                                                                              : HN_GAIN_EXACT);
    }
    if (is_better && !hn_is_slower_at_prompt(s, candidate) && !candidate->problem)
        hn_make_best(s, candidate);
}

static double expected_cost(const hn_search_state *s, const hn_candidate *candidate)
{
    return hn_cost_when_mixed(hn_candidate_cost(s, s->plain), hn_candidate_cost(s, candidate),
                              hn_share_to_keep(candidate->verdict.with_margin));
}

/* For one that misses the budget. Ranking takes long, so one that is expected to lose must have
 * much to gain, and a miss that a few layers could explain. */
static bool is_worth_ranking(hn_search_state *s, const hn_candidate *candidate, bool may_lose)
{
    const double far_over = 10;
    const hn_candidate *best = hn_best(s);
    if (hn_wider_precision(s, candidate->plan.precision) != HN_PRECISION_AUTO)
        return true;
    /* It rounds the same products more coarsely, so it would keep still more of them in float. */
    if (candidate->plan.precision == HN_PRECISION_INT8 && !hn_is_convolutional(s) &&
        best->plan.precision == HN_PRECISION_DYNAMIC && best->plan.mixing)
        return false;
    return !may_lose || (candidate->time * most_from_fusions < best->time &&
                         candidate->verdict.with_margin < far_over);
}

/* Tuning comes before the budget, as it changes which layers there are. Under a time limit it comes
 * after, so that there is soon something to deliver. So it does for a candidate that is expected to
 * lose, which then seldom gets that far, and for convolutions that are clearly fast enough: tuning
 * changes only their first layer, which the budget is likely to keep in float. */
static hn_candidate *improve_for_speed(hn_search_state *s, hn_candidate *candidate,
                                       const hn_candidate *after)
{
    bool may_lose = !hn_is_float(hn_best(s)) && expected_cost(s, candidate) > hn_best(s)->time;
    bool can_wait = hn_is_convolutional(s) && candidate->time * clear_gain < hn_best(s)->time;
    bool tunes_first =
        !(s->bed->schedule.search > 0 || may_lose || can_wait) || hn_candidate_passes(s, candidate);
    if (tunes_first)
        candidate = hn_tune_exact(s, candidate, after);
    double to_beat = hn_best(s)->time / (hn_is_float(hn_best(s)) ? HN_GAIN_LOSSY : 1);
    if (!hn_candidate_passes(s, candidate) && candidate->time < to_beat) {
        candidate = hn_try_more_accurate(s, candidate);
        if (!hn_candidate_passes(s, candidate) && !is_worth_ranking(s, candidate, may_lose))
            return candidate;
        hn_candidate *mixed = hn_keep_sensitive_layers(s, candidate, to_beat);
        if (!mixed)
            return candidate;
        if (mixed != candidate)
            hn_candidate_drop(s, candidate, NULL);
        candidate = mixed;
    }
    offer_as_best(s, candidate);
    if (!tunes_first && hn_candidate_passes(s, candidate))
        candidate = hn_tune_exact(s, candidate, after);
    candidate = hn_tune_inexact(s, candidate, after);
    offer_as_best(s, candidate);
    return candidate;
}

static hn_candidate *improve_for_size(hn_search_state *s, hn_candidate *candidate)
{
    if (is_slower_than_input(s, candidate))
        candidate = hn_tune_exact(s, candidate, NULL);
    if (is_slower_than_input(s, candidate)) {
        candidate->outcome = "slower than the input";
        return candidate;
    }
    candidate = hn_try_more_accurate(s, candidate);
    double to_beat = (double)hn_best(s)->bytes / least_size_gain;
    hn_candidate *mixed = hn_keep_sensitive_layers(s, candidate, to_beat);
    if (!mixed)
        return candidate;
    if (mixed != candidate)
        hn_candidate_drop(s, candidate, NULL);
    offer_as_best(s, mixed);
    static const int larger_blocks[] = {128, 64}; /* the smallest file first */
    hn_plan plan = mixed->plan;
    for (size_t i = 0; plan.precision == HN_PRECISION_INT4 && i < HN_COUNT(larger_blocks) &&
                       mixed == hn_best(s) && hn_search_goes_on(s);
         i++) {
        plan.block_size = larger_blocks[i];
        hn_candidate *other = hn_candidate_make(s, plan, mixed);
        offer_as_best(s, other);
        hn_candidate_drop(s, other, NULL);
    }
    return mixed;
}

static hn_candidate *take_most_promising(const hn_search_state *s, candidates *waiting)
{
    hn_candidate **items = waiting->items, **best = items;
    for (size_t i = 1; i < waiting->count; i++) {
        if (expected_cost(s, items[i]) < expected_cost(s, *best))
            best = &items[i];
    }
    hn_candidate *taken = *best;
    *best = items[--waiting->count];
    return taken;
}

static bool may_be_best(const hn_search_state *s, const hn_candidate *candidate)
{
    const hn_candidate *best = hn_best(s);
    if (hn_lacks_evidence(s, candidate))
        return false;
    if (s->request->for_size)
        return !hn_is_float(candidate) && (candidate == best || candidate->bytes < best->bytes);
    double most_gain = s->found->workload.conv > 0.05 ? most_from_layouts : most_from_fusions;
    return candidate->time < best->time * most_gain;
}

static bool may_be_recovered(hn_search_state *s, hn_candidate *candidate)
{
    return !hn_is_float(candidate) && candidate->judged &&
           candidate->time * HN_GAIN_LOSSY < hn_best(s)->time && !hn_candidate_passes(s, candidate);
}

/* More accurate settings are quick to try, and can change which precision is the most promising. So
 * if several miss the budget, they come before any layers are ranked. */
static void make_rivals_accurate(hn_search_state *s, candidates waiting)
{
    size_t rivals = 0;
    for (size_t i = 0; i < waiting.count; i++)
        rivals += may_be_recovered(s, waiting.items[i]);
    for (size_t i = 0; rivals > 1 && i < waiting.count; i++) {
        if (!may_be_recovered(s, waiting.items[i]))
            continue;
        hn_candidate *closest = waiting.items[i] = hn_try_more_accurate(s, waiting.items[i]);
        offer_as_best(s, closest);
        if (closest != hn_best(s))
            hn_candidate_unload(closest);
    }
}

/* Each precision gets one candidate, with every layer quantized. Those that may still become the
 * best are then improved, the most promising first. */
static hone_status compare_precisions(hn_search_state *s, hone_error *err)
{
    candidates waiting = {0};
    HN_PUSH(s->arena, waiting, s->plain);
    hn_plans plans = hn_search_precisions(s);
    for (size_t i = 0; i < plans.count && hn_search_goes_on(s); i++) {
        hn_candidate *candidate = hn_candidate_make(s, plans.items[i], s->plain);
        if (candidate->status == HONE_ERROR_ARGUMENT)
            return report_problem(candidate, err);
        hn_candidate_time(s, candidate);
        offer_as_best(s, candidate);
        if (candidate->problem)
            hn_candidate_drop(s, candidate, NULL);
        else
            HN_PUSH(s->arena, waiting, candidate);
        if (candidate != hn_best(s))
            hn_candidate_unload(candidate);
    }
    if (!s->request->for_size)
        make_rivals_accurate(s, waiting);
    const hn_candidate *tuned = NULL;
    while (waiting.count && !s->input->problem) {
        hn_candidate *candidate = take_most_promising(s, &waiting);
        if (may_be_best(s, candidate) && hn_search_goes_on(s)) {
            candidate = s->request->for_size ? improve_for_size(s, candidate)
                                             : improve_for_speed(s, candidate, tuned);
            tuned = tuned ? tuned : candidate;
        }
        hn_candidate_drop(s, candidate, NULL);
    }
    return HONE_OK;
}

/* The runtime's own operators make a model less portable, so they stay only if they are faster. */
static void prefer_portable(hn_search_state *s)
{
    hn_candidate *best = hn_best(s);
    if (!hn_is_float(best) || !best->made.optimized || s->request->level != HN_LEVEL_ALL ||
        s->request->asks_for_rewrites ||
        !hn_model_uses_domain(best->made.optimized, HN_DOMAIN_MICROSOFT) ||
        hn_model_uses_domain(s->request->original, HN_DOMAIN_MICROSOFT) || !hn_search_goes_on(s))
        return;
    hn_plan plan = {HN_PRECISION_FP32, .standard_operators = true};
    hn_candidate *portable = hn_candidate_make(s, plan, NULL);
    if (hn_candidate_passes(s, portable) && !hn_is_faster(s, best, portable, HN_GAIN_INEXACT) &&
        !is_slower_than_input(s, portable) && !hn_is_slower_at_prompt(s, portable))
        hn_make_best(s, portable);
}

/* Of candidates that are about as fast, the most accurate is chosen. */
static void prefer_accurate(hn_search_state *s)
{
    const hn_candidate *fastest = hn_best(s);
    hn_candidate *preferred = hn_best(s);
    for (size_t i = 0; i < s->found->candidates.count && s->timed && !s->request->for_size; i++) {
        hn_candidate *other = s->found->candidates.items[i];
        bool is_allowed = hn_states_lossy_precision(s) ? !hn_is_float(other) : other != s->input;
        if (is_allowed && other->judged && !other->problem && !other->is_slower &&
            other->time <= fastest->time * HN_SAME_SPEED &&
            hn_verdict_allows(s, other, &other->verdict) &&
            hn_is_more_accurate(other->verdict.used, preferred->verdict.used))
            preferred = other;
    }
    if (preferred != fastest) {
        hn_best(s)->outcome = "less accurate";
        s->bests.count -= s->bests.count > 1;
        hn_make_best(s, preferred);
    }
}

/* Folding constants can make a model larger. */
static void prefer_smaller_input(hn_search_state *s)
{
    if (s->request->for_size && s->timed && !s->request->asks_for_rewrites &&
        (double)s->input->bytes * least_size_gain < (double)hn_best(s)->bytes)
        hn_make_best(s, s->input);
}

/* With nothing to time, a provider's precisions are tried in turn. Layers in float come last, since
 * they may fall back to the CPU. */
static hone_status use_usual_recipe(hn_search_state *s, hone_error *err)
{
    hn_plans plans = hn_search_precisions(s);
    hn_candidate *closest = NULL, *narrower = NULL;
    for (size_t i = 0; i < plans.count && hn_search_goes_on(s); i++) {
        hn_candidate *candidate = hn_candidate_make(s, plans.items[i], s->plain);
        if (candidate->status == HONE_ERROR_ARGUMENT)
            return report_problem(candidate, err);
        if (candidate->problem || hn_lacks_evidence(s, candidate))
            continue;
        narrower = closest;
        closest = candidate = hn_try_more_accurate(s, candidate);
        if (hn_candidate_passes(s, candidate))
            break;
    }
    hn_candidate *passing = closest ? hn_keep_layers_in_float(s, closest, INFINITY) : NULL;
    if (!passing)
        return HONE_OK;
    hn_make_best(s, passing);
    bool may_mix = passing == closest && narrower && !narrower->problem &&
                   hn_wider_precision(s, narrower->plan.precision) == passing->plan.precision;
    hn_candidate *mixed = may_mix ? hn_candidate_mix(s, narrower, passing, INFINITY) : NULL;
    if (mixed)
        hn_make_best(s, mixed);
    return HONE_OK;
}

/* With a stated precision, a model inside the budget is accepted even without the margin. */
static hn_candidate *meet_users_budget(hn_search_state *s, hn_candidate *candidate)
{
    bool meets = candidate->verdict.within;
    hn_candidate *passing = hn_keep_layers_in_float(s, candidate, INFINITY);
    s->keeps_margin = passing != NULL;
    if (!passing && !meets)
        passing = hn_keep_layers_in_float(s, candidate, INFINITY);
    return passing ? passing : candidate;
}

static hone_status use_stated_precision(hn_search_state *s, hone_error *err)
{
    hn_plan plan = s->plain->plan;
    plan.precision = s->request->precision;
    hn_candidate *candidate = hn_candidate_make(s, plan, s->plain);
    if (candidate->is_empty || (!candidate->problem && !s->bed->judge)) {
        s->bests.count = 0;
        hn_make_best(s, candidate);
        return HONE_OK;
    }
    hn_candidate_time(s, candidate);
    bool tunes_first = is_acceptable(s, candidate) || !(s->bed->schedule.search > 0);
    if (candidate->problem)
        return report_problem(candidate, err);
    if (tunes_first)
        candidate = hn_tune_exact(s, candidate, NULL);
    if (hn_budget_is_stated(s->bed->budget))
        candidate = meet_users_budget(s, candidate);
    if (!tunes_first)
        candidate = hn_tune_exact(s, candidate, NULL);
    s->bests.count = 0; /* nothing else may be delivered */
    hn_make_best(s, candidate);
    (void)hn_tune_inexact(s, candidate, NULL);
    prefer_accurate(s);
    return HONE_OK;
}

static bool has_choices(const hn_search_state *s)
{
    if (!s->bed->judge)
        return false;
    return hn_chooses_precision(s) || hn_states_lossy_precision(s) ||
           (s->timed && s->plain != s->input);
}

hone_status hn_search_choose(hn_search_state *s, hone_error *err)
{
    HN_TRY(add_input(s, err));
    HN_TRY(add_optimized(s, err));
    if (has_choices(s))
        s->found->workload =
            hn_workload_of(s->arena, s->bed, hn_made_model(&s->plain->made, s->request->original));
    if (hn_states_lossy_precision(s))
        return use_stated_precision(s, err);
    if (!has_choices(s))
        return HONE_OK;
    if (!hn_chooses_precision(s)) {
        if (!s->request->for_size)
            offer_as_best(s, hn_tune_exact(s, s->plain, NULL));
    } else if (s->timed) {
        HN_TRY(compare_precisions(s, err));
        prefer_portable(s);
        prefer_accurate(s);
    } else {
        HN_TRY(use_usual_recipe(s, err));
    }
    prefer_smaller_input(s);
    return s->input->problem ? report_problem(s->input, err) : HONE_OK;
}
