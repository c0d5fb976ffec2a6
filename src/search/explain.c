/* Why each candidate was not chosen, and what the next one would gain. */
#include "search/steps.h"

#define EACH_CANDIDATE(c, s)                                                                    \
    for (hn_candidate **c##_at = (s)->found->candidates.items, *c;                              \
         c##_at < (s)->found->candidates.items + (s)->found->candidates.count && (c = *c##_at); \
         c##_at++)

static bool misses_budget(const hn_search_state *s, const hn_candidate *c)
{
    return c->judged && !hn_verdict_allows(s, c, &c->verdict);
}

static const char *outcome_of(const hn_search_state *s, const hn_candidate *c)
{
    const hn_candidate *chosen = s->found->chosen;
    if (c == chosen)
        return "chosen";
    if (c->problem)
        return "failed";
    if (hn_lacks_evidence(s, c))
        return "no evidence";
    if (misses_budget(s, c) && c->verdict.batches.depends && c->verdict.used <= 1)
        return "depends on its batch";
    if (misses_budget(s, c))
        return c->verdict.within ? "too near the budget" : "misses the budget";
    if (s->request->for_size && c->bytes > chosen->bytes)
        return "larger";
    if (c->outcome)
        return c->outcome;
    if (!s->timed)
        return "not the usual recipe";
    if (c->time < chosen->time && c->judged && c->verdict.used > chosen->verdict.used)
        return "less accurate";
    return c->time > chosen->time ? "slower" : s->found->cut_short ? "out of time" : "no faster";
}

static const char *miss_words(const hn_search_state *s, const hn_candidate *c)
{
    return hn_format(s->arena, "%s%s", hn_verdict_words(s->arena, &c->verdict),
                     c->verdict.within ? ", but other samples may well exceed the limit" : "");
}

static const char *why_none_was_judged(const hn_search_state *s, const hn_candidate *failed)
{
    const hn_search_result *found = s->found;
    if (found->workload.weights == 0 && found->skipped.count)
        return found->skipped.items->reason;
    if (s->no_evidence)
        return hn_format(s->arena, "%s, so nothing shows that a quantized one is right",
                         s->no_evidence);
    if (failed)
        return failed->is_empty
                   ? failed->problem
                   : hn_format(s->arena, "%s failed: %s", failed->name, failed->problem);
    if (found->cut_short || !found->skipped.count)
        return "no quantized model was tried";
    return hn_format(s->arena, "%s was not tried, as %s",
                     hn_precision_words(found->skipped.items->precision),
                     found->skipped.items->reason);
}

static const char *why_float(const hn_search_state *s)
{
    const hn_candidate *closest = NULL, *failed = NULL;
    bool some_pass = false;
    EACH_CANDIDATE (c, s) {
        /* One that was never judged is a slower variant of another. */
        if (hn_is_float(c) || !(c->judged || c->problem))
            continue;
        if (c->problem)
            failed = c;
        else if (!misses_budget(s, c))
            some_pass = true;
        else if (!closest || c->verdict.with_margin < closest->verdict.with_margin)
            closest = c;
    }
    if (some_pass)
        return hn_format(s->arena, "no quantized model %sis %s",
                         closest ? "within the budget " : "",
                         s->request->for_size ? "smaller and as fast" : "clearly faster");
    if (closest && closest == s->found->next)
        return "every quantized model misses the budget";
    if (closest)
        return hn_format(s->arena,
                         "every quantized model misses the budget; in the closest, %s, %s",
                         closest->name, miss_words(s, closest));
    return why_none_was_judged(s, failed);
}

static const char *why_stated(const hn_search_state *s, const hn_candidate *chosen)
{
    const char *name = hn_precision_names[chosen->plan.precision];
    size_t kept = chosen->plan.kept.count;
    if (chosen->is_empty)
        return hn_format(s->arena, "%s was asked for, but %s", name, chosen->problem);
    if (hn_budget_is_stated(s->bed->budget) && misses_budget(s, chosen) && !chosen->verdict.within)
        return hn_format(s->arena, "%s was asked for, but it misses the budget%s", name,
                         s->found->cut_short || kept
                             ? ""
                             : ", and hone found no choice of layers in float that meets it");
    if (kept)
        return hn_format(s->arena, "%s was asked for, and the budget keeps %zu layer%s in float",
                         name, kept, kept == 1 ? "" : "s");
    return hn_format(s->arena, "%s was asked for", name);
}

static const char *main_reason(const hn_search_state *s, const hn_candidate *chosen)
{
    const hn_search_request *request = s->request;
    if (hn_states_lossy_precision(s))
        return why_stated(s, chosen);
    const char *untouched = "";
    if (chosen == s->input && !request->no_optimize)
        untouched = hn_format(s->arena, "no optimized model is as %s and as close, and ",
                              request->for_size ? "small, as fast" : "fast");
    if (!hn_chooses_precision(s))
        return hn_format(s->arena, "%squantization was not asked for", untouched);
    if (!s->bed->judge)
        return "the model cannot be run here, so no quantized one could be checked";
    if (hn_is_float(chosen))
        return hn_format(s->arena, "%s%s", untouched, why_float(s));
    if (!s->timed)
        return hn_format(s->arena, "it is the usual recipe for %s that keeps the budget on the CPU",
                         request->provider);
    return hn_format(s->arena, "of %zu candidates, it is the %s that keeps the budget",
                     s->found->candidates.count, request->for_size ? "smallest" : "fastest");
}

/* Nobody asked for these, and they change the results of even a float model. */
static const char *approximations_of(const hn_search_state *s, const hn_plan *plan)
{
    hn_text words = {.arena = s->arena};
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (hn_capabilities[i].use == HN_CHANGES_RESULTS && plan->flipped[i])
            hn_text_printf(&words, "; it uses %s, which is faster but not exact",
                           hn_capabilities[i].name);
    }
    return hn_text_string(&words);
}

/* Without evidence, the one that would gain most. Else the one that costs least. */
static const hn_candidate *find_next(const hn_search_state *s)
{
    double to_beat = hn_candidate_cost(s, s->found->chosen) / HN_SAME_SPEED;
    const hn_candidate *next = NULL;
    EACH_CANDIDATE (c, s) {
        bool refused =
            hn_lacks_evidence(s, c) || (misses_budget(s, c) && c->verdict.used < HN_WORST_ERROR);
        if (c->problem || hn_is_float(c) || c->plan.mixing || c->is_slower || !refused ||
            !(hn_candidate_cost(s, c) < to_beat))
            continue;
        if (!next || (c->judged ? c->verdict.used < next->verdict.used
                                : hn_candidate_cost(s, c) < hn_candidate_cost(s, next)))
            next = c;
    }
    return next;
}

static const char *flags_for(const hn_search_state *s, const hn_candidate *c)
{
    const char *wider = c->judged && hn_budget_is_stated(s->bed->budget)
                            ? hn_verdict_flags(s->arena, &c->verdict)
                            : "";
    return hn_format(s->arena, "--precision %s%s%s%s", hn_precision_names[c->plan.precision],
                     c->plan.percentile ? " --method percentile" : "", *wider ? " " : "", wider);
}

static void describe_next(const hn_search_state *s, const hn_candidate *next)
{
    hn_search_result *found = s->found;
    double faster = found->chosen->time / next->time;
    double smaller = (double)found->chosen->bytes / (double)next->bytes;
    hn_text gain = {.arena = s->arena};
    if (faster >= HN_SAME_SPEED)
        hn_text_printf(&gain, "%.2fx faster", faster);
    if (smaller >= HN_SAME_SPEED)
        hn_text_printf(&gain, "%s%.1fx smaller", gain.size ? " and " : "", smaller);
    found->next_flags = flags_for(s, next);
    found->next_words =
        next->judged
            ? hn_format(s->arena, "%s is %s than this one; on %zu samples, %s; %s takes it",
                        hn_precision_words(next->plan.precision), hn_text_string(&gain),
                        next->verdict.samples, miss_words(s, next), found->next_flags)
            : hn_format(
                  s->arena,
                  "%s would be %s; %s with --input-data lets hone judge that, and %s takes it "
                  "unchecked",
                  hn_precision_words(next->plan.precision), hn_text_string(&gain),
                  s->bed->real_samples ? "a better set of samples" : "a set of real samples",
                  found->next_flags);
}

void hn_search_explain(hn_search_state *s)
{
    hn_search_result *found = s->found;
    found->next = find_next(s);
    if (found->next)
        describe_next(s, found->next);
    found->reason = hn_format(s->arena, "%s%s%s", main_reason(s, found->chosen),
                              approximations_of(s, &found->chosen->plan),
                              found->cut_short ? "; the time limit ended the search" : "");
    EACH_CANDIDATE (c, s)
        c->outcome = outcome_of(s, c);
}
