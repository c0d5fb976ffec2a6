/* The state of a search, and how its candidates are made, loaded and judged. Whatever goes wrong
 * with one is its own `problem`, and the search goes on. */
#ifndef HN_SEARCH_CANDIDATE_H
#define HN_SEARCH_CANDIDATE_H

#include "search/decide.h"
#include "search/search.h"

/* A flipped capability that was faster, but by too little. */
typedef struct hn_slight_gain {
    hn_precision precision;
    hn_capability capability;
    double ratio;
} hn_slight_gain;

typedef struct hn_search_state {
    hn_arena *arena;
    const hn_search_request *request;
    hn_maker maker;
    hn_testbed *bed;
    hn_search_result *found;

    bool timed;              /* the target runs here */
    const char *no_evidence; /* why the samples cannot judge a lossy model, or NULL */
    bool verifies;           /* each optimized model, since a rewrite was found wrong */
    bool keeps_margin;
    bool
        has_rival; /* some quantized candidate keeps the budget, though it is not among the bests */
    bool made_accurate[HN_PRECISION_COUNT], mixed_again[HN_PRECISION_COUNT];

    hn_made verified; /* `plain`'s models, once they are verified */
    HN_VEC(hn_slight_gain) slight_gains;
    hn_candidate *input, *plain; /* the model as it came, and the float one that others stem from */
    HN_VEC(hn_candidate *) bests; /* each that was the best so far, in turn */
} hn_search_state;

static inline hn_candidate *hn_best(const hn_search_state *s)
{
    return s->bests.count ? s->bests.items[s->bests.count - 1] : NULL;
}

static inline bool hn_chooses_precision(const hn_search_state *s)
{
    return s->request->precision == HN_PRECISION_AUTO;
}

static inline bool hn_states_lossy_precision(const hn_search_state *s)
{
    return !hn_chooses_precision(s) && s->request->precision != HN_PRECISION_FP32;
}

/* With a stated precision, the budget applies only if it is stated too. */
static inline bool hn_is_held_to_budget(const hn_search_state *s)
{
    return hn_chooses_precision(s) || hn_budget_is_stated(s->bed->budget);
}

static inline bool hn_is_convolutional(const hn_search_state *s)
{
    return s->found->workload.conv > s->found->workload.product;
}

static inline bool hn_is_float(const hn_candidate *candidate)
{
    return candidate->plan.precision == HN_PRECISION_FP32;
}

/* By what factor a run of the input's that takes `seconds` may grow. */
double hn_allowed_slowdown(const hn_search_state *s, double seconds);

/* A cancel point, which also reports the progress. False once the time is up. */
bool hn_search_goes_on(hn_search_state *s);

void hn_make_best(hn_search_state *s, hn_candidate *candidate);

/* Optimizes, unless `like`, which may be NULL, has that model already. Nothing is listed yet. */
hn_candidate *hn_candidate_begin(hn_search_state *s, hn_plan plan, const hn_candidate *like);

/* Quantizes, and lists the candidate. */
void hn_candidate_finish(hn_search_state *s, hn_candidate *candidate, hn_model_use use);

/* Both, for judging. */
hn_candidate *hn_candidate_make(hn_search_state *s, hn_plan plan, const hn_candidate *like);

void hn_candidate_fail(hn_search_state *s, hn_candidate *candidate, const char *problem);

bool hn_candidate_load(hn_search_state *s, hn_candidate *candidate);
void hn_candidate_unload(hn_candidate *candidate);

/* Frees its models, and keeps its figures. */
void hn_candidate_free(hn_candidate *candidate);

/* The same, unless it is the best so far, the input or `plain`. `outcome` may be NULL. */
void hn_candidate_drop(hn_search_state *s, hn_candidate *candidate, const char *outcome);

/* Whether nothing could show that it is right, so that it is timed but not judged. */
bool hn_lacks_evidence(const hn_search_state *s, const hn_candidate *candidate);

/* Whether a verdict on the candidate lets it be delivered. */
bool hn_verdict_allows(const hn_search_state *s, const hn_candidate *candidate,
                       const hn_verdict *verdict);

/* The same by its own verdict, for which it is judged the first time. */
bool hn_candidate_passes(hn_search_state *s, hn_candidate *candidate);

/* What the goal counts: its time or its bytes. */
double hn_candidate_cost(const hn_search_state *s, const hn_candidate *candidate);

/* `whole` misses the budget. Gives a candidate that keeps it with some layers as in `safe`, which
 * is `plain` or has twice the bits. NULL if none was found that promises a cost below `to_beat`. */
hn_candidate *hn_candidate_mix(hn_search_state *s, const hn_candidate *whole,
                               const hn_candidate *safe, double to_beat);

#endif
