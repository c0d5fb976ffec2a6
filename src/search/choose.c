#include "search/choose.h"

#include <math.h>

#include "search/duel.h"
#include "search/precisions.h"
#include "search/tune.h"

/* The most that tuning has been seen to gain, with and without convolutions to lay out. */
static const double reach_of_layouts = 1.35, reach_of_fusions = 1.15;

/* Between two times that were each measured against the input, it needs no duel of its own. */
static const double clear_lead = 1.25;

static const double least_shrinkage = 1.01;

/* In seconds. Under a time limit, a model that takes longer is profiled in a single run. */
static const double slow_run = 0.2;

typedef HN_VEC(hn_candidate *) candidates;

bool hn_search_is_bound(const hn_search_state *s)
{
    return hn_states_lossy_precision(s) || s->request->asks_for_rewrites;
}

static hone_status report_problem(const hn_candidate *candidate, hone_error *err)
{
    if (candidate->status != HONE_ERROR_RUNTIME)
        return hn_fail(err, candidate->status, "%s", candidate->problem);
    return hn_fail(err, candidate->status, "%s cannot be run: %s", candidate->name,
                   candidate->problem);
}

static hone_status enter_input(hn_search_state *s, hone_error *err)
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

/* Candidates go unverified, as each is compared with the input anyway. Only if the first differs is
 * a wrong rewrite looked for, and then in all. */
static hn_candidate *verify_if_need_be(hn_search_state *s, hn_candidate *plain)
{
    (void)hn_candidate_holds(s, plain);
    if (!plain->judged || plain->verdict.comparison.equivalent || s->request->no_verify)
        return plain;
    s->verifies = true;
    hn_candidate *verified = hn_candidate_begin(s, plain->plan, NULL);
    s->verified = verified->made;
    hn_arena_hold(s->arena, verified->store);
    s->verifies = verified->made.banned || verified->made.unfinished;
    if (s->verifies) {
        s->found->candidates.count--;
        hn_candidate_finish(s, verified);
    }
    hn_candidate_free(s->verifies ? plain : verified);
    return s->verifies ? verified : plain;
}

static hone_status enter_optimized(hn_search_state *s, hone_error *err)
{
    if (s->request->no_optimize)
        return HONE_OK;
    hn_candidate *plain = hn_candidate_make(s, (hn_plan){.precision = HN_PRECISION_FP32}, NULL);
    if (plain->problem)
        return report_problem(plain, err);
    if (s->bed->judge)
        plain = verify_if_need_be(s, plain);
    if (plain->problem && s->request->asks_for_rewrites)
        return report_problem(plain, err);
    if (s->bed->judge && !hn_candidate_is_fit(s, plain))
        return HONE_OK;
    s->plain = plain;
    bool competes = s->timed && !hn_states_lossy_precision(s);
    bool beaten =
        competes && (hn_duel(s, plain, s->input, HN_LEAD_INPUT) || hn_lags_at_prompt(s, plain));
    if (s->timed && isnan(plain->time))
        plain->time = 1;
    if (plain->problem)
        s->plain = s->input;
    else if (!beaten || s->request->asks_for_rewrites)
        hn_make_best(s, plain);
    return HONE_OK;
}

static bool is_slower_than_input(hn_search_state *s, hn_candidate *candidate)
{
    double seconds = s->input->latency[HN_MAIN_PHASE];
    double lead = HN_LEAD_EXACT * (seconds > 0 ? hn_allowed_slowdown(s, seconds) : 1);
    if (!candidate->met_input && !(candidate->time * clear_lead < lead))
        candidate->lags = hn_duel(s, candidate, s->input, lead);
    candidate->met_input = true;
    return candidate->lags;
}

/* Makes it the best if it keeps the budget and beats the best so far. */
static void contend(hn_search_state *s, hn_candidate *candidate)
{
    hn_candidate *best = hn_best(s);
    if (candidate == best || candidate->contended || !hn_candidate_holds(s, candidate))
        return;
    candidate->contended = true;
    bool wins;
    if (s->request->for_size) {
        wins = (double)candidate->bytes * least_shrinkage < (double)best->bytes;
        if (wins && is_slower_than_input(s, candidate)) {
            candidate->outcome = "slower than the input";
            wins = false;
        }
    } else if (candidate->time * clear_lead < best->time ||
               best->time * clear_lead < candidate->time) {
        wins = candidate->time < best->time;
    } else if (hn_is_float(candidate) && !hn_is_float(best)) {
        wins = !hn_duel(s, candidate, best, HN_LEAD_LOSSY);
    } else {
        wins =
            hn_duel(s, best, candidate,
                    hn_is_float(best) && !hn_is_float(candidate) ? HN_LEAD_LOSSY : HN_LEAD_EXACT);
    }
    if (wins && !hn_lags_at_prompt(s, candidate) && !candidate->problem)
        hn_make_best(s, candidate);
}

/* The first other setting that keeps the budget, else the candidate that comes closest. */
static hn_candidate *try_remedies(hn_search_state *s, hn_candidate *candidate)
{
    hn_plans remedies = hn_search_remedies(s, &candidate->plan);
    for (size_t i = 0;
         i < remedies.count && !hn_candidate_holds(s, candidate) && hn_search_goes_on(s); i++) {
        hn_candidate *other = hn_candidate_make(s, remedies.items[i], candidate);
        other->time = candidate->time; /* only its scales differ */
        bool closer = hn_candidate_holds(s, other) ||
                      (other->judged && other->verdict.cautious < candidate->verdict.cautious);
        hn_candidate_drop(s, closer ? candidate : other, NULL);
        candidate = closer ? other : candidate;
    }
    return candidate;
}

/* NULL if it cannot be brought within the budget at a cost below `to_beat`. */
static hn_candidate *keep_layers_in_float(hn_search_state *s, hn_candidate *candidate,
                                          double to_beat)
{
    if (hn_candidate_holds(s, candidate))
        return candidate;
    hn_candidate_unload(candidate);
    hn_candidate *mixed = candidate->problem ? NULL : hn_candidate_mix(s, candidate, to_beat);
    hn_candidate_time(s, mixed);
    return mixed && !mixed->problem ? mixed : NULL;
}

/* Tuning comes before the budget, as it changes which layers there are. Under a time limit it comes
 * after, so that there is soon something to deliver. */
static hn_candidate *develop_for_speed(hn_search_state *s, hn_candidate *candidate,
                                       const hn_candidate *after)
{
    bool tunes_first = !(s->bed->schedule.search > 0) || hn_candidate_holds(s, candidate);
    if (tunes_first)
        candidate = hn_tune_exact(s, candidate, after);
    double to_beat = hn_best(s)->time / (hn_is_float(hn_best(s)) ? HN_LEAD_LOSSY : 1);
    if (!hn_candidate_holds(s, candidate) && candidate->time < to_beat) {
        candidate = try_remedies(s, candidate);
        hn_candidate *mixed = keep_layers_in_float(s, candidate, to_beat);
        if (!mixed)
            return candidate;
        if (mixed != candidate)
            hn_candidate_drop(s, candidate, NULL);
        candidate = mixed;
    }
    contend(s, candidate);
    if (!tunes_first && hn_candidate_holds(s, candidate))
        candidate = hn_tune_exact(s, candidate, after);
    candidate = hn_tune_inexact(s, candidate, after);
    contend(s, candidate);
    return candidate;
}

static hn_candidate *develop_for_size(hn_search_state *s, hn_candidate *candidate)
{
    if (is_slower_than_input(s, candidate))
        candidate = hn_tune_exact(s, candidate, NULL);
    if (is_slower_than_input(s, candidate)) {
        candidate->outcome = "slower than the input";
        return candidate;
    }
    candidate = try_remedies(s, candidate);
    double to_beat = (double)hn_best(s)->bytes / least_shrinkage;
    hn_candidate *mixed = keep_layers_in_float(s, candidate, to_beat);
    if (!mixed)
        return candidate;
    if (mixed != candidate)
        hn_candidate_drop(s, candidate, NULL);
    contend(s, mixed);
    hn_plans smaller = hn_search_shrinkings(s, &mixed->plan);
    for (size_t i = 0; i < smaller.count && mixed == hn_best(s) && hn_search_goes_on(s); i++) {
        hn_candidate *other = hn_candidate_make(s, smaller.items[i], mixed);
        contend(s, other);
        hn_candidate_drop(s, other, NULL);
    }
    return mixed;
}

static double expected_cost(const hn_search_state *s, const hn_candidate *candidate)
{
    return hn_cost_when_mixed(hn_candidate_cost(s, s->plain), hn_candidate_cost(s, candidate),
                              hn_share_to_keep(candidate->verdict.cautious));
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

static bool may_win(const hn_search_state *s, const hn_candidate *candidate)
{
    const hn_candidate *best = hn_best(s);
    if (hn_lacks_evidence(s, candidate) || candidate->verdict.batches.depends)
        return false;
    if (s->request->for_size)
        return !hn_is_float(candidate) && (candidate == best || candidate->bytes < best->bytes);
    double reach = s->found->survey.conv > 0.05 ? reach_of_layouts : reach_of_fusions;
    return candidate->time < best->time * reach;
}

/* Each precision gets one candidate, with every layer quantized. Those that may yet win are then
 * worked on, the most promising first. */
static hone_status race_precisions(hn_search_state *s, hone_error *err)
{
    candidates waiting = {0};
    HN_PUSH(s->arena, waiting, s->plain);
    hn_plans plans = hn_search_precisions(s);
    for (size_t i = 0; i < plans.count && hn_search_goes_on(s); i++) {
        hn_candidate *candidate = hn_candidate_make(s, plans.items[i], s->plain);
        if (candidate->status == HONE_ERROR_ARGUMENT)
            return report_problem(candidate, err);
        hn_candidate_time(s, candidate);
        contend(s, candidate);
        if (candidate->problem)
            hn_candidate_drop(s, candidate, NULL);
        else
            HN_PUSH(s->arena, waiting, candidate);
        if (candidate != hn_best(s))
            hn_candidate_unload(candidate);
    }
    const hn_candidate *tuned = NULL;
    while (waiting.count && !s->input->problem) {
        hn_candidate *candidate = take_most_promising(s, &waiting);
        if (may_win(s, candidate) && hn_search_goes_on(s)) {
            candidate = s->request->for_size ? develop_for_size(s, candidate)
                                             : develop_for_speed(s, candidate, tuned);
            tuned = tuned ? tuned : candidate;
        }
        hn_candidate_drop(s, candidate, NULL);
    }
    return HONE_OK;
}

static bool has_own_operators(const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_streq(node->domain, HN_DOMAIN_MICROSOFT))
            return true;
    return false;
}

/* The runtime's own operators tie a model to it, so they must earn their place. */
static void prefer_portable(hn_search_state *s)
{
    hn_candidate *best = hn_best(s);
    if (!hn_is_float(best) || !best->made.optimized || s->request->level != HN_LEVEL_ALL ||
        s->request->asks_for_rewrites || !has_own_operators(best->made.optimized) ||
        has_own_operators(s->request->original) || !hn_search_goes_on(s))
        return;
    hn_plan plan = {HN_PRECISION_FP32, .standard_operators = true};
    hn_candidate *portable = hn_candidate_make(s, plan, NULL);
    if (hn_candidate_holds(s, portable) && !hn_duel(s, portable, best, HN_LEAD_INEXACT) &&
        !is_slower_than_input(s, portable) && !hn_lags_at_prompt(s, portable))
        hn_make_best(s, portable);
}

/* Accuracy is not sold for a gain that nobody would notice. */
static void prefer_accurate(hn_search_state *s)
{
    const hn_candidate *fastest = hn_best(s);
    hn_candidate *chosen = hn_best(s);
    for (size_t i = 0; i < s->found->candidates.count && s->timed && !s->request->for_size; i++) {
        hn_candidate *other = s->found->candidates.items[i];
        bool is_allowed = hn_states_lossy_precision(s) ? !hn_is_float(other) : other != s->input;
        if (is_allowed && other->judged && !other->problem && !other->lags &&
            other->time <= fastest->time * HN_SAME_SPEED &&
            hn_verdict_allows(s, other, &other->verdict) &&
            hn_is_more_accurate(other->verdict.used, chosen->verdict.used))
            chosen = other;
    }
    if (chosen != fastest) {
        hn_best(s)->outcome = "less accurate";
        s->leaders.count -= s->leaders.count > 1;
        hn_make_best(s, chosen);
    }
}

/* Folding constants can make a model larger. */
static void prefer_smaller_input(hn_search_state *s)
{
    if (s->request->for_size && s->timed && !s->request->asks_for_rewrites &&
        (double)s->input->bytes * least_shrinkage < (double)hn_best(s)->bytes)
        hn_make_best(s, s->input);
}

/* With nothing to time, a provider's precisions are tried in turn. Layers in float come last, since
 * they may fall back to the CPU. */
static hone_status follow_custom(hn_search_state *s, hone_error *err)
{
    hn_plans plans = hn_search_precisions(s);
    hn_candidate *closest = NULL;
    for (size_t i = 0; i < plans.count && hn_search_goes_on(s); i++) {
        hn_candidate *candidate = hn_candidate_make(s, plans.items[i], s->plain);
        if (candidate->status == HONE_ERROR_ARGUMENT)
            return report_problem(candidate, err);
        if (candidate->problem || hn_lacks_evidence(s, candidate))
            continue;
        closest = candidate = try_remedies(s, candidate);
        if (hn_candidate_holds(s, candidate))
            break;
    }
    hn_candidate *fit = closest ? keep_layers_in_float(s, closest, INFINITY) : NULL;
    if (fit)
        hn_make_best(s, fit);
    return HONE_OK;
}

/* The margin is hone's own caution, so it yields before a stated precision does. */
static hn_candidate *meet_users_budget(hn_search_state *s, hn_candidate *candidate)
{
    bool meets = candidate->verdict.within;
    hn_candidate *fit = keep_layers_in_float(s, candidate, INFINITY);
    s->keeps_margin = fit != NULL;
    if (!fit && !meets)
        fit = keep_layers_in_float(s, candidate, INFINITY);
    return fit ? fit : candidate;
}

static hone_status obey_precision(hn_search_state *s, hone_error *err)
{
    hn_plan plan = s->plain->plan;
    plan.precision = s->request->precision;
    hn_candidate *candidate = hn_candidate_make(s, plan, s->plain);
    if (candidate->is_empty || (!candidate->problem && !s->bed->judge)) {
        s->leaders.count = 0;
        hn_make_best(s, candidate);
        return HONE_OK;
    }
    hn_candidate_time(s, candidate);
    bool tunes_first = hn_candidate_is_fit(s, candidate) || !(s->bed->schedule.search > 0);
    if (candidate->problem)
        return report_problem(candidate, err);
    if (tunes_first)
        candidate = hn_tune_exact(s, candidate, NULL);
    if (hn_budget_is_stated(s->bed->budget))
        candidate = meet_users_budget(s, candidate);
    if (!tunes_first)
        candidate = hn_tune_exact(s, candidate, NULL);
    s->leaders.count = 0; /* nothing else may be delivered */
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
    HN_TRY(enter_input(s, err));
    HN_TRY(enter_optimized(s, err));
    if (has_choices(s))
        s->found->survey = hn_survey_take(
            s->arena, s->bed->runtime, hn_made_model(&s->plain->made, s->request->original),
            s->timed ? &s->bed->phases.inputs[HN_MAIN_PHASE] : NULL,
            s->bed->schedule.search > 0 && s->bed->judge->seconds_per_run > slow_run);
    if (hn_states_lossy_precision(s))
        return obey_precision(s, err);
    if (!has_choices(s))
        return HONE_OK;
    if (!hn_chooses_precision(s)) {
        if (!s->request->for_size)
            contend(s, hn_tune_exact(s, s->plain, NULL));
    } else if (s->timed) {
        HN_TRY(race_precisions(s, err));
        prefer_portable(s);
        prefer_accurate(s);
    } else {
        HN_TRY(follow_custom(s, err));
    }
    prefer_smaller_input(s);
    return s->input->problem ? report_problem(s->input, err) : HONE_OK;
}
