#include "search/kernels.h"

#include <math.h>

#include "os/system.h"
#include "runtime/operators.h"
#include "search/kernel_plans.h"

static const hn_stage_figures *figures_of(const hn_measured *measured)
{
    return &measured->stages[measured->last];
}

static double speedup_in(const hn_measured *measured, hn_stage stage, size_t phase)
{
    return stage == HN_ORIGINAL ? 1 : measured->stages[stage].speeds[phase].speedup.median;
}

/* A decoder's next token waits for memory with any kernel. So it may gain on its prompt instead, if
 * it loses nothing there. */
static bool gains_enough(const hn_kernel_figures *figures)
{
    double main = figures->gains[HN_MAIN_PHASE], prompt = figures->gains[HN_PROMPT_PHASE];
    return main >= HN_GAIN_KERNELS || (main >= 1 && prompt >= HN_GAIN_KERNELS);
}

hone_status hn_measure_kernels(hn_testbed *bed, hn_arena *arena, const hn_measured *shipped,
                               const hn_model *model, hn_kernel_figures *out, hone_error *err)
{
    hn_stage rival = hn_stage_to_ship(bed, shipped);
    bool ships_original = rival == HN_ORIGINAL;
    const hn_model *models[] = {shipped->stages[HN_ORIGINAL].model,
                                ships_original ? NULL : shipped->stages[rival].model, model};
    *out = (hn_kernel_figures){.gains = {NAN, NAN}};
    HN_TRY(hn_testbed_measure(bed, arena, models, HN_LAST_STAGE, &out->with_library, err));
    hn_stage beside = ships_original ? HN_ORIGINAL : HN_OPTIMIZED;
    for (size_t i = 0; out->with_library.timed && i < bed->phases.count; i++)
        out->gains[i] = speedup_in(&out->with_library, HN_QUANTIZED, i) /
                        speedup_in(&out->with_library, beside, i);
    models[HN_OPTIMIZED] = NULL;
    bed->candidates.kernels = false;
    hone_status status =
        hn_testbed_measure(bed, arena, models, HN_LAST_STAGE_BRIEFLY, &out->without, err);
    bed->candidates.kernels = true;
    return status;
}

bool hn_kernels_keep_budget(const hn_testbed *bed, const hn_kernel_figures *figures, bool in_float)
{
    const hn_verdict *both[] = {&figures_of(&figures->with_library)->verdict,
                                &figures_of(&figures->without)->verdict};
    /* On generated inputs an output may vary by no more than it rounds. */
    bool may_be_exact = in_float && !bed->real_samples && !hn_budget_is_stated(bed->budget);
    for (size_t i = 0; i < HN_COUNT(both); i++)
        if (!both[i]->within && !(may_be_exact && both[i]->comparison.equivalent))
            return false;
    return true;
}

/* One plan, and its more accurate forms */

static hn_candidate *make_with_kernels(hn_search_state *s, hn_plan plan, const hn_candidate *like)
{
    hn_candidate *candidate = hn_candidate_make(s, plan, like);
    const hn_model *made = candidate->made.quantized;
    if (!candidate->problem && (!made || !hn_uses_kernels(made)))
        hn_candidate_fail(s, candidate, "no layer suits the kernels");
    return candidate;
}

/* NULL unless it may take less than `to_beat`. Only the last timing decides. */
static hn_candidate *if_promising(hn_search_state *s, hn_candidate *candidate, double to_beat)
{
    const double doubt = 1.05;
    hn_candidate_time(s, candidate);
    if (!candidate->problem && candidate->time < to_beat * doubt)
        return candidate;
    hn_candidate_drop(s, candidate, "not fast enough");
    return NULL;
}

/* The first form that keeps the budget, or else the last. Those on the way are not timed. */
static hn_candidate *first_accurate_form(hn_search_state *s, hn_candidate *candidate)
{
    const double most_from_one_step = 3; /* by which the error has been seen to fall */
    hn_plan plan = candidate->plan;
    while (!hn_candidate_passes(s, candidate) && !candidate->problem && hn_search_goes_on(s) &&
           hn_make_kernels_more_accurate(&plan)) {
        if (candidate->verdict.with_margin > most_from_one_step)
            (void)hn_make_kernels_more_accurate(&plan);
        hn_candidate *former = candidate;
        candidate = make_with_kernels(s, plan, former);
        hn_candidate_drop(s, former, "over the budget");
    }
    return candidate;
}

/* NULL if no form of the plan keeps the budget in less than `to_beat`. */
static hn_candidate *try_plan(hn_search_state *s, hn_plan plan, double to_beat)
{
    hn_candidate *candidate = if_promising(s, make_with_kernels(s, plan, NULL), to_beat);
    if (candidate)
        candidate = if_promising(s, first_accurate_form(s, candidate), to_beat);
    if (!candidate)
        return NULL;
    /* Ranking takes long, so beside a rival there must be much to gain. */
    bool may_rank =
        !hn_is_float(candidate) && (!s->has_rival || candidate->time * HN_GAIN_KERNELS < to_beat);
    hn_candidate *passing = hn_candidate_passes(s, candidate) ? candidate
                            : may_rank ? hn_keep_sensitive_layers(s, candidate, to_beat)
                                       : NULL;
    if (passing != candidate)
        hn_candidate_drop(s, candidate, "over the budget");
    if (!passing || !hn_is_slower_at_prompt(s, passing))
        return passing;
    hn_candidate_drop(s, passing, NULL);
    return NULL;
}

static hn_candidate *find_fastest(hn_search_state *s, hn_plans plans, double to_beat)
{
    hn_candidate *best = NULL;
    for (size_t i = 0; i < plans.count && hn_search_goes_on(s); i++) {
        if (best && plans.items[i].precision == HN_PRECISION_FP32)
            break;
        s->has_rival = best != NULL;
        hn_candidate *other =
            try_plan(s, plans.items[i], best ? best->time / HN_SAME_SPEED : to_beat);
        bool wins = other && (!best || hn_is_faster(s, other, best, HN_SAME_SPEED));
        if (other && best)
            hn_candidate_drop(s, wins ? best : other, "no faster");
        best = wins ? other : best;
    }
    return best;
}

/* The result */

/* Makes it as a later build will from the recipe. Returns why it is not written, or NULL. */
static const char *confirm(hn_search_state *s, hn_candidate *candidate,
                           const hn_search_result *shipped, hn_kernel_figures *figures)
{
    hn_made *made = &s->found->made;
    hone_error why;
    *made = shipped->made;
    bool is_verified = made->quantized && !made->unfinished &&
                       hn_plans_optimize_alike(&candidate->plan, &shipped->chosen->plan);
    if ((!is_verified && s->maker.optimize(s->maker.user, s->arena, &candidate->plan, true, made,
                                           &why) != HONE_OK) ||
        s->maker.quantize(s->maker.user, s->arena, &candidate->plan, HN_TO_DELIVER, made, &why) !=
            HONE_OK ||
        (made->quantized && hn_measure_kernels(s->bed, s->arena, &shipped->measured,
                                               made->quantized, figures, &why) != HONE_OK))
        return hn_strdup(s->arena, why.message);
    if (!made->quantized || !hn_uses_kernels(made->quantized))
        return "no layer suits them";
    s->found->measured = figures->with_library;
    candidate->verdict = figures_of(&figures->with_library)->verdict;
    candidate->time = 1 / speedup_in(&figures->with_library, HN_QUANTIZED, HN_MAIN_PHASE);
    if (!hn_kernels_keep_budget(s->bed, figures, hn_is_float(candidate)))
        return "the model with them misses the budget";
    return gains_enough(figures) ? NULL : "they gain less than 10%";
}

/* Under a time limit it gets what the first search has left, if that is enough to measure in. */
static bool find_time(hn_testbed *bed, const hn_search_result *shipped)
{
    const double least_share = 0.3;
    double now = hn_wall_time(), left = bed->schedule.timing - now;
    if (!(bed->schedule.timing > 0))
        return true;
    bed->schedule = hn_schedule_of(now, left, false);
    return left > least_share * shipped->seconds;
}

static const char *obstacle(hn_testbed *bed, const hn_search_result *shipped)
{
    if (!shipped->measured.timed)
        return "nothing could be timed";
    return find_time(bed, shipped) ? NULL : "the time limit left no room for them";
}

/* Gives the reason for the outcome. */
static const char *search(hn_search_state *s, hn_plans plans, const hn_search_result *shipped,
                          hn_kernel_figures *figures)
{
    hn_candidate input = {{HN_PRECISION_FP32, .untouched = true}, "the input", .time = 1};
    hn_candidate plain = {.plan.precision = HN_PRECISION_FP32, .time = 1};
    input.hash = shipped->candidates.items[0]->hash;
    s->input = &input;
    s->plain = &plain;
    HN_PUSH(s->arena, s->bests, &input);
    hn_stage rival = hn_stage_to_ship(s->bed, &shipped->measured);
    double to_beat = 1 / speedup_in(&shipped->measured, rival, HN_MAIN_PHASE);
    to_beat /= s->bed->phases.count > HN_PROMPT_PHASE ? 1 : HN_GAIN_KERNELS;
    const char *refusal = "no model with them keeps the budget and gains 10%";
    /* A model that only just passed may fail on more samples. The second round judges on those. */
    for (int round = 0; round < 2; round++) {
        input.store = hn_arena_new();
        s->bed->is_thorough = round > 0;
        hn_candidate *best = find_fastest(s, plans, to_beat);
        hn_candidate_free(&input);
        if (!best)
            break;
        hn_candidate_free(best);
        refusal = confirm(s, best, shipped, figures);
        best->outcome = refusal ? refusal : "chosen";
        s->found->chosen = refusal ? NULL : best;
        if (!figures->without.compared ||
            hn_kernels_keep_budget(s->bed, figures, hn_is_float(best)))
            break;
    }
    return refusal ? refusal
                   : hn_format(s->arena, "%s is %.2fx as fast as the model to ship",
                               s->found->chosen->name, figures->gains[HN_MAIN_PHASE]);
}

void hn_search_kernels(hn_arena *arena, const hn_search_request *request, hn_maker maker,
                       hn_testbed *bed, const hn_search_result *shipped, hn_kernel_result *out)
{
    double start = hn_wall_time();
    *out = (hn_kernel_result){
        .search = {.workload = shipped->workload, .measured = shipped->measured}};
    /* Whatever was asked of the model to ship, this one is held to the budget, and timed. */
    hn_search_request own = *request;
    own.precision = HN_PRECISION_AUTO;
    own.for_size = false;
    hn_search_state s = {arena,
                         &own,
                         maker,
                         bed,
                         &out->search,
                         .timed = true,
                         .no_evidence = hn_lack_of_evidence(arena, bed),
                         .keeps_margin = true};
    hn_plans plans = hn_kernel_plans(&s, request, shipped, &out->search.reason);
    if (plans.count)
        out->search.reason = obstacle(bed, shipped);
    if (out->search.reason)
        return;
    hn_log(bed->logger, HONE_LOG_INFO, "search", "trying hone's own kernels");
    out->search.reason = search(&s, plans, shipped, &out->figures);
    out->is_offered = out->search.chosen != NULL;
    hn_progress(bed->logger, "searching", 1, 1);
    out->search.seconds = hn_wall_time() - start;
}
