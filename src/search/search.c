#include "search/search.h"

#include <math.h>

#include "os/system.h"
#include "search/steps.h"

/* A sample that gives a single answer shows less than one of many tokens or pixels. */
static size_t fewest_samples(const hn_judge *judge)
{
    enum { OF_MANY_ANSWERS = 8, OF_ONE_ANSWER = 16 };
    for (size_t i = 0; i < judge->checks.count; i++) {
        const hn_check *check = &judge->checks.items[i];
        if (check->measure == HN_MEASURE_KL && check->judged->stats.one_row &&
            !judge->stepping.decoder)
            return OF_ONE_ANSWER;
    }
    return OF_MANY_ANSWERS;
}

const char *hn_lack_of_evidence(hn_arena *arena, const hn_testbed *bed)
{
    if (!bed->real_samples || !bed->judge)
        return "no real samples were given with --input-data";
    if (hn_split_is_biased(&bed->split))
        return "a single sample cannot both calibrate and judge";
    if (hn_budget_replaces_default(bed->budget))
        return NULL;
    const hn_output_role *unproven = hn_judge_unproven(bed->judge);
    if (unproven)
        return hn_format(arena, "on these samples '%s' and what feeds it never vary",
                         unproven->own.name);
    size_t fewest = fewest_samples(bed->judge);
    return bed->split.count < fewest
               ? hn_format(arena, "a verdict takes at least %zu samples", fewest)
               : NULL;
}

/* Makes the models as a later build will from the recipe, with every rewrite verified. */
static hone_status deliver(hn_search_state *s, const hn_candidate *chosen, hone_error *err)
{
    hn_made *made = &s->found->made;
    if (s->verified.verified && hn_plans_optimize_alike(&chosen->plan, &s->plain->plan))
        *made = s->verified;
    else
        HN_TRY(s->maker.optimize(s->maker.user, s->arena, &chosen->plan, true, made, err));
    HN_TRY(s->maker.quantize(s->maker.user, s->arena, &chosen->plan, HN_TO_DELIVER, made, err));
    const hn_model *models[] = {s->request->original, made->optimized, made->quantized};
    return hn_testbed_measure(s->bed, s->arena, models, HN_ALL_STAGES, &s->found->measured, err);
}

/* The last measurement is a new one on more samples, so it replaces the earlier verdict. */
static bool is_confirmed(hn_search_state *s, hn_candidate *chosen)
{
    const hn_measured *measured = &s->found->measured;
    const hn_stage_figures *figures = &measured->stages[measured->last];
    if (measured->compared && measured->last != HN_ORIGINAL) {
        chosen->verdict = figures->verdict;
        chosen->judged = true;
        if (hn_is_held_to_budget(s) && !hn_verdict_allows(s, chosen, &chosen->verdict))
            return false;
    }
    for (size_t phase = 0; measured->timed && phase < s->bed->phases.count; phase++) {
        const hn_speed *speed = &figures->speeds[phase];
        double allowed = hn_allowed_slowdown(s, measured->stages->speeds[phase].timing.wall.p50);
        chosen->is_slower |= speed->verdict == HN_SLOWER && speed->speedup.median * allowed < 1;
    }
    if (!chosen->is_slower || hn_search_must_deliver(s))
        return true;
    chosen->outcome = "slower than the input";
    return false;
}

/* A candidate's time is a product of ratios, which it shares with those of its precision. So all
 * are scaled with the one that was measured last, and the tables of the result agree. */
static void adopt_time(const hn_search_state *s, hn_candidate *measured,
                       const hn_stage_figures *figures)
{
    double time = 1 / figures->speeds[HN_MAIN_PHASE].speedup.median, factor = time / measured->time;
    for (size_t i = 0; i < s->found->candidates.count && isfinite(factor); i++) {
        hn_candidate *other = s->found->candidates.items[i];
        if (other != s->input && other->plan.precision == measured->plan.precision)
            other->time *= factor;
    }
    measured->time = time;
}

static void adopt_times(const hn_search_state *s, hn_candidate *chosen)
{
    const hn_measured *measured = &s->found->measured;
    if (!measured->timed || measured->last == HN_ORIGINAL)
        return;
    adopt_time(s, chosen, &measured->stages[measured->last]);
    if (measured->last == HN_QUANTIZED && s->plain != s->input &&
        hn_plans_optimize_alike(&chosen->plan, &s->plain->plan))
        adopt_time(s, s->plain, &measured->stages[HN_OPTIMIZED]);
}

static void free_candidates(const hn_search_state *s)
{
    for (size_t i = 0; i < s->found->candidates.count; i++)
        hn_candidate_free(s->found->candidates.items[i]);
}

/* Of the model to fall back on. Earlier bests of that precision would likely miss the budget too.
 */
static double cost_without(const hn_search_state *s, hn_precision precision)
{
    double cost = hn_candidate_cost(s, s->plain) / HN_GAIN_LOSSY;
    for (size_t i = 0; i < s->bests.count; i++)
        if (s->bests.items[i]->plan.precision != precision && !s->bests.items[i]->problem)
            cost = fmin(cost, hn_candidate_cost(s, s->bests.items[i]));
    return cost;
}

/* The search judged on too few samples to show that the best needs layers in float. So it looks for
 * those again, on all the samples of the last measurement. */
static hn_candidate *mix_again(hn_search_state *s, hn_candidate *rejected)
{
    bool is_stated = hn_states_lossy_precision(s);
    bool *was_tried = &s->mixed_again[rejected->plan.precision];
    if (*was_tried || hn_is_float(rejected) || rejected->is_slower ||
        rejected->verdict.batches.depends || (is_stated && rejected->verdict.within))
        return NULL;
    *was_tried = s->bed->is_thorough = true;
    rejected->store = hn_arena_new();
    rejected->made = s->found->made;
    s->input->store = hn_arena_new();
    double to_beat = is_stated ? INFINITY : cost_without(s, rejected->plan.precision);
    hn_candidate *mixed = hn_candidate_mix(s, rejected, s->plain, to_beat);
    hn_candidate_time(s, mixed);
    free_candidates(s);
    return mixed && !mixed->problem && hn_candidate_cost(s, mixed) < to_beat ? mixed : NULL;
}

static hone_status conclude(hn_search_state *s, hone_error *err)
{
    hn_candidate *chosen;
    for (;;) {
        chosen = hn_best(s);
        bool is_last = s->bests.count == 1;
        /* Once one has failed and the time is up, only a float model is sure to be confirmed. */
        bool is_late = hn_time_is_up(s->bed->schedule.confirm) && s->found->measured.compared &&
                       !hn_is_float(chosen);
        if ((chosen->problem || is_late) && !is_last) {
            s->bests.count--;
            continue;
        }
        hone_error why;
        hone_status status = deliver(s, chosen, &why);
        if (status != HONE_OK && (is_last || hn_search_must_deliver(s)))
            return hn_fail(err, status, "%s", why.message);
        if (status != HONE_OK)
            hn_candidate_fail(s, chosen, why.message);
        else if (is_confirmed(s, chosen))
            break;
        hn_candidate *better = status == HONE_OK ? mix_again(s, chosen) : NULL;
        if (!better && is_last)
            break;
        s->bests.count--;
        if (better)
            hn_make_best(s, better);
    }
    s->found->chosen = chosen;
    adopt_times(s, chosen);
    hn_search_explain(s);
    return HONE_OK;
}

hone_status hn_search(hn_arena *arena, const hn_search_request *request, hn_maker maker,
                      hn_testbed *bed, hn_search_result *out, hone_error *err)
{
    double start = hn_wall_time();
    *out = (hn_search_result){0};
    hn_search_state s = {arena,
                         request,
                         maker,
                         bed,
                         out,
                         .timed = bed->phases.count > 0,
                         .no_evidence = hn_lack_of_evidence(arena, bed),
                         .keeps_margin = true};
    hone_status status = hn_search_choose(&s, err);
    free_candidates(&s);
    HN_TRY(status);
    hn_progress(bed->logger, "searching", out->candidates.count, out->candidates.count);
    HN_TRY(conclude(&s, err));
    out->seconds = hn_wall_time() - start;
    return HONE_OK;
}
