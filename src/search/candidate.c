#include "search/candidate.h"

#include <assert.h>
#include <math.h>

#include "format/format.h"
#include "format/hash.h"
#include "os/system.h"

/* The number of candidates is not known ahead, so the progress stays a few steps from its end. */
enum { USUAL_STEPS = 16, STEPS_AHEAD = 3 };

static const char *figures_of(const hn_search_state *s, const hn_candidate *candidate)
{
    if (s->request->for_size)
        return hn_format(s->arena, ", %s", hn_format_bytes(s->arena, candidate->bytes));
    return isnan(candidate->time) ? "" : hn_format(s->arena, ", %.2fx", 1 / candidate->time);
}

/* A search for the smallest model accepts 0.1 ms more for a run, but not for each token. */
double hn_allowed_slowdown(const hn_search_state *s, double seconds)
{
    const double unnoticed = 1e-4;
    return s->request->for_size && s->bed->phases.count == 1 ? 1 + unnoticed / seconds : 1;
}

bool hn_search_goes_on(hn_search_state *s)
{
    const hn_candidate *best = hn_best(s);
    const char *task = "searching";
    if (best && best != s->input)
        task = hn_format(s->arena, "best: %s%s", hn_precision_words(best->plan.precision),
                         figures_of(s, best));
    size_t done = s->found->candidates.count;
    size_t total = done + STEPS_AHEAD > USUAL_STEPS ? done + STEPS_AHEAD : USUAL_STEPS;
    hn_progress(s->bed->logger, task, done, total);
    s->found->cut_short |= hn_time_is_up(s->bed->schedule.search);
    return !s->found->cut_short;
}

void hn_make_best(hn_search_state *s, hn_candidate *candidate)
{
    hn_candidate *former = hn_best(s);
    if (former == candidate)
        return;
    HN_PUSH(s->arena, s->bests, candidate);
    if (former)
        hn_candidate_unload(former);
    if (candidate != s->input)
        hn_log(s->bed->logger, HONE_LOG_INFO, "search", "best so far: %s%s", candidate->name,
               figures_of(s, candidate));
}

void hn_candidate_fail(hn_search_state *s, hn_candidate *candidate, const char *problem)
{
    candidate->status = candidate->status == HONE_OK ? HONE_ERROR_RUNTIME : candidate->status;
    candidate->problem = hn_strdup(s->arena, problem);
    hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "%s fails: %s", candidate->name, problem);
}

void hn_candidate_free(hn_candidate *candidate)
{
    hn_candidate_unload(candidate);
    hn_arena_free(candidate->store);
    candidate->store = NULL;
    candidate->made = (hn_made){0};
}

hn_candidate *hn_candidate_begin(hn_search_state *s, hn_plan plan, const hn_candidate *like)
{
    hn_candidate *candidate = HN_NEW(s->arena, hn_candidate);
    *candidate =
        (hn_candidate){plan, hn_plan_name(s->arena, &plan), .time = NAN, .store = hn_arena_new()};
    if (like && like->made.optimized) {
        hn_arena_hold(candidate->store, like->made.optimized->arena);
        candidate->made.optimized = like->made.optimized;
        memcpy(candidate->made.fired, like->made.fired, sizeof like->made.fired);
        return candidate;
    }
    hone_error why;
    candidate->status = s->maker.optimize(s->maker.user, candidate->store, &plan, s->verifies,
                                          &candidate->made, &why);
    if (candidate->status != HONE_OK)
        hn_candidate_fail(s, candidate, why.message);
    return candidate;
}

static void quantize(hn_search_state *s, hn_candidate *candidate, hn_model_use use)
{
    hone_error why;
    candidate->status = s->maker.quantize(s->maker.user, candidate->store, &candidate->plan, use,
                                          &candidate->made, &why);
    candidate->is_empty =
        candidate->status == HONE_OK && !hn_is_float(candidate) && !candidate->made.quantized;
    if (candidate->is_empty)
        candidate->status = hn_fail(&why, HONE_ERROR_DATA, "%s",
                                    candidate->made.would_grow ? "it would be larger than the input"
                                                               : "there is nothing to quantize");
    const hn_model *model = hn_made_model(&candidate->made, s->request->original);
    if (candidate->status == HONE_OK)
        candidate->status = hn_hash_model(model, &candidate->hash, &why);
    if (candidate->status != HONE_OK) {
        hn_candidate_fail(s, candidate, why.message);
        return;
    }
    candidate->bytes = hn_model_encoded_size(model);
    candidate->nodes = hn_graph_count_deep(model->graph);
}

void hn_candidate_finish(hn_search_state *s, hn_candidate *candidate, hn_model_use use)
{
    HN_PUSH(s->arena, s->found->candidates, candidate);
    if (!candidate->problem)
        quantize(s, candidate, use);
}

hn_candidate *hn_candidate_make(hn_search_state *s, hn_plan plan, const hn_candidate *like)
{
    hn_candidate *candidate = hn_candidate_begin(s, plan, like);
    hn_candidate_finish(s, candidate, HN_TO_JUDGE);
    return candidate;
}

static hn_model_to_judge to_judge_of(const hn_search_state *s, const hn_candidate *candidate)
{
    hn_model_to_judge to_judge = {hn_made_model(&candidate->made, s->request->original),
                                  s->bed->candidates, .session = candidate->session};
    /* A provider for integers may take no float. */
    to_judge.options.any_placement |= !candidate->made.quantized;
    return to_judge;
}

bool hn_candidate_load(hn_search_state *s, hn_candidate *candidate)
{
    if (candidate->problem || candidate->session)
        return !candidate->problem;
    assert(candidate->store);
    hn_model_to_judge to_judge = to_judge_of(s, candidate);
    const char *crash =
        candidate->screened ? NULL : s->maker.screen(s->maker.user, s->arena, to_judge.model);
    candidate->screened = true;
    if (crash) {
        hn_candidate_fail(s, candidate, crash);
        return false;
    }
    hone_error why;
    candidate->loaded = hn_arena_new();
    if (hn_session_open(candidate->loaded, s->bed->runtime, to_judge.model, to_judge.options,
                        &candidate->session, &why) != HONE_OK) {
        hn_candidate_unload(candidate);
        hn_candidate_fail(s, candidate, why.message);
    }
    return !candidate->problem;
}

void hn_candidate_unload(hn_candidate *candidate)
{
    hn_arena_free(candidate->loaded);
    candidate->loaded = NULL;
    candidate->session = NULL;
    memset(candidate->warm_runs, 0, sizeof candidate->warm_runs);
}

void hn_candidate_drop(hn_search_state *s, hn_candidate *candidate, const char *outcome)
{
    if (candidate == hn_best(s))
        return;
    candidate->outcome = candidate->outcome ? candidate->outcome : outcome;
    if (candidate == s->input || candidate == s->plain)
        hn_candidate_unload(candidate);
    else
        hn_candidate_free(candidate);
}

/* A GPU or NPU is made for fp16, and computes in that or not at all. */
bool hn_lacks_evidence(const hn_search_state *s, const hn_candidate *candidate)
{
    bool is_native =
        candidate->plan.precision == HN_PRECISION_FP16 && s->request->hardware != HN_ON_CPU;
    return s->no_evidence && hn_chooses_precision(s) && !hn_is_float(candidate) && !is_native;
}

/* On generated inputs an output may vary by no more than it rounds. */
bool hn_verdict_allows(const hn_search_state *s, const hn_candidate *candidate,
                       const hn_verdict *verdict)
{
    bool is_exact = hn_is_float(candidate) && verdict->comparison.equivalent;
    return hn_keeps_budget(verdict, s->keeps_margin && !is_exact) ||
           (is_exact && s->no_evidence && !hn_budget_is_stated(s->bed->budget));
}

/* False if the candidate fails. It is loaded only if its verdict is not known. */
static bool find_verdict(hn_search_state *s, hn_candidate *candidate)
{
    if (candidate->made.is_rough) {
        hn_candidate_unload(candidate);
        quantize(s, candidate, HN_TO_JUDGE);
    }
    if (candidate->problem)
        return false;
    if (hn_testbed_recall(s->bed, s->arena, to_judge_of(s, candidate), &candidate->verdict))
        return true;
    hone_error why;
    if (hn_candidate_load(s, candidate) &&
        hn_testbed_try(s->bed, s->arena, to_judge_of(s, candidate), true, &candidate->verdict,
                       &why) != HONE_OK)
        hn_candidate_fail(s, candidate, why.message);
    return !candidate->problem;
}

bool hn_candidate_passes(hn_search_state *s, hn_candidate *candidate)
{
    if (hn_lacks_evidence(s, candidate))
        return false;
    if (!candidate->judged && !candidate->problem && find_verdict(s, candidate)) {
        candidate->judged = true;
        hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "%s uses %.0f%% of the budget: %s",
               candidate->name, 100 * candidate->verdict.with_margin,
               hn_verdict_words(s->arena, &candidate->verdict));
    }
    return !candidate->problem && hn_verdict_allows(s, candidate, &candidate->verdict);
}

double hn_candidate_cost(const hn_search_state *s, const hn_candidate *candidate)
{
    return s->request->for_size || !s->timed ? (double)candidate->bytes : candidate->time;
}

/* A layer that saves no time still saves bytes, and one that saves no bytes still saves time. */
static const double *savings_of(const hn_search_state *s, hn_arena *arena, const hn_layers *layers)
{
    const hn_workload *workload = &s->found->workload;
    const double lesser_goal = 0.02;
    double by_size = s->request->for_size ? 1 - lesser_goal : lesser_goal, total = 0;
    size_t count = layers->all.count;
    double *savings = HN_ARRAY(arena, double, count);
    for (size_t i = 0; i < count; i++) {
        const hn_workload_node *layer =
            hn_map_get(&workload->by_name, hn_bytes_of(layers->all.items[i]->node));
        double share = 1 / (double)count;
        if (layer && workload->weights)
            share = (1 - by_size) * layer->share +
                    by_size * (double)layer->weights / (double)workload->weights;
        total += savings[i] = fmax(share, lesser_goal / (double)count);
    }
    for (size_t i = 0; i < count; i++)
        savings[i] /= total;
    return savings;
}

hn_candidate *hn_candidate_mix(hn_search_state *s, const hn_candidate *whole,
                               const hn_candidate *safe, double to_beat)
{
    if (!hn_search_goes_on(s))
        return NULL;
    /* Among a transformer's kernels, a wide product is in float and a wide convolution in words. */
    bool has_some_words = whole->plan.kernel_run && whole->plan.precision == HN_PRECISION_DYNAMIC &&
                          s->found->workload.conv > 0 && !hn_is_convolutional(s);
    bool widens = !hn_is_float(safe) || has_some_words;
    hn_log(s->bed->logger, HONE_LOG_INFO, "search", "%s needs some layers in %s; ranking them",
           hn_precision_words(whole->plan.precision),
           safe->plan.precision == whole->plan.precision
               ? "16 bits"
               : hn_precision_words(safe->plan.precision));
    hn_arena *scratch = hn_arena_new();
    hn_mixing *mixing = HN_NEW(s->arena, hn_mixing);
    hn_layers layers;
    hone_error why;
    hone_status status = s->maker.open_layers(s->maker.user, scratch, &whole->plan, &whole->made,
                                              widens, &layers, &why);
    if (status == HONE_OK) {
        hn_mixing_goal goal = {&whole->verdict,
                               s->keeps_margin,
                               savings_of(s, scratch, &layers),
                               hn_candidate_cost(s, safe),
                               hn_candidate_cost(s, whole),
                               to_beat,
                               .has_rival = s->has_rival || !hn_is_float(hn_best(s)),
                               .hash = whole->hash};
        status = hn_mix(s->bed, s->arena, &layers, goal, mixing, &why);
    }
    hn_arena_free(scratch);
    if (status != HONE_OK)
        hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "the ranking stops: %s", why.message);
    if (!mixing->kept.count)
        return NULL;
    hn_strings names = {0};
    for (size_t i = 0; i < mixing->kept.count; i++)
        HN_PUSH(s->arena, names, mixing->kept.items[i].node);
    hn_plan plan = hn_plan_keeping(s->arena, whole->plan, names, widens);
    const hn_mixing *earlier = whole->plan.mixing;
    for (size_t i = 0; earlier && earlier->widens == widens && i < earlier->kept.count; i++)
        HN_PUSH(s->arena, mixing->kept, earlier->kept.items[i]);
    plan.mixing = mixing;
    hn_candidate *mixed = hn_candidate_make(s, plan, whole);
    if (hn_candidate_passes(s, mixed))
        return mixed;
    hn_candidate_drop(s, mixed, NULL);
    return NULL;
}
