/* The state of a search, and its trials: candidates that are made, loaded and judged. Whatever goes
 * wrong with one is its own `problem`, and the search goes on. */
#ifndef HN_PIPELINE_SEARCH_TRIAL_H
#define HN_PIPELINE_SEARCH_TRIAL_H

#include "pipeline/make.h"
#include "pipeline/search_survey.h"

/* An option that the search sets on top of the user's. */
typedef struct hn_tweak {
    const char *option, *value;
    const char *words; /* for the trial's name, or NULL */
} hn_tweak;

typedef struct hn_plan {
    hn_precision precision;
    HN_VEC(hn_tweak) tweaks;
    hn_strings kept; /* in float */
    json_t *mixing;  /* how the budget came to keep some of those, or NULL */
} hn_plan;

typedef struct hn_trial {
    hn_plan plan;
    const char *name;
    json_t *row;         /* its figures */
    const char *problem; /* why it could not be made or run */
    hone_status status;  /* of that problem */
    bool is_empty;       /* the problem is that it has nothing to quantize */
    const char *outcome; /* why it lost, once it has */

    hn_arena *store; /* of the models; NULL once the trial is dropped */
    hn_made made;
    uint64_t bytes, nodes;

    bool screened;
    hn_arena *loaded; /* of the session; NULL while there is none */
    hn_session *session;
    int warm_runs;

    double time;    /* of a run, where the input's is 1; NaN until it was in a duel */
    double latency; /* in seconds, in its last bout */

    bool met_input, lags; /* in a duel, and the input won */
    bool contended;       /* with the best so far */
    bool scored, equivalent;
    bool meets;    /* the budget, on the judging samples */
    double strain; /* the share of the budget that it takes, with the margin for other samples */
    double cosine;
} hn_trial;

/* A flipped capability that was faster, but by too little. */
typedef struct hn_slight_gain {
    hn_precision precision;
    hn_capability capability;
    double ratio;
} hn_slight_gain;

typedef struct hn_seeker {
    hn_arena *arena;
    const hn_model *original;
    hn_judge *judge;
    const hn_options *options;
    json_t *record;

    bool timed;       /* the target runs here, */
    hn_record inputs; /* on these */
    bool verifies;    /* each optimized model, since a rewrite was found wrong */
    bool keeps_margin;
    hn_survey survey;
    hn_map harmless; /* operators that have run without a crash */

    double start;
    bool cut_short; /* by the time limit */

    HN_VEC(hn_slight_gain) slight_gains;
    HN_VEC(hn_trial *) trials;
    hn_trial *input, *plain; /* the model as it came, and the float one that the others stem from */
    HN_VEC(hn_trial *) champions; /* each that was the best so far, in turn */
} hn_seeker;

static inline hn_trial *hn_seeker_best(const hn_seeker *s)
{
    return s->champions.count ? s->champions.items[s->champions.count - 1] : NULL;
}

static inline bool hn_seeker_chooses_precision(const hn_seeker *s)
{
    return s->options->precision == HN_PRECISION_AUTO && !s->options->no_quant;
}

/* A cancel point, which also reports the progress. False once the time is up. */
bool hn_seeker_goes_on(hn_seeker *s);

void hn_seeker_crown(hn_seeker *s, hn_trial *trial);

/* Notes what was not tried, and why. */
void hn_seeker_skip(hn_seeker *s, const char *name, const char *reason);

/* "dynamic int8" */
const char *hn_precision_words(hn_precision precision);

/* A copy with one more tweak, which takes the place of one of the same option and value. */
hn_plan hn_plan_with(hn_seeker *s, hn_plan plan, hn_tweak tweak);
void hn_plan_keep(hn_seeker *s, hn_plan *plan, hn_strings layers); /* more of them, in float */
bool hn_plan_has(const hn_plan *plan, const char *option, const char *value); /* NULL: any value */

hone_status hn_plan_recipe(hn_seeker *s, const hn_plan *plan, hn_options *out, hone_error *err);

/* The same for a trial, which logs nothing. */
hone_status hn_plan_quiet_recipe(hn_seeker *s, const hn_plan *plan, hn_options *out,
                                 hone_error *err);

/* Optimizes, unless `like`, which may be NULL, has that model already. Nothing is listed yet. */
hn_trial *hn_trial_begin(hn_seeker *s, hn_plan plan, const hn_trial *like);

/* Quantizes, and lists the trial. */
void hn_trial_finish(hn_seeker *s, hn_trial *trial);

/* Both. */
hn_trial *hn_trial_make(hn_seeker *s, hn_plan plan, const hn_trial *like);

void hn_trial_fail(hn_seeker *s, hn_trial *trial, const char *problem);

bool hn_trial_load(hn_seeker *s, hn_trial *trial);
void hn_trial_unload(hn_trial *trial);

/* Frees its models, and keeps its figures. */
void hn_trial_free(hn_trial *trial);

/* The same for one that has lost, unless it is the best so far. The input and `plain` keep theirs.
 */
void hn_trial_drop(hn_seeker *s, hn_trial *trial, const char *outcome);

/* Of a trial that was scored. One that computes as the input does needs no margin. */
static inline bool hn_trial_kept_budget(const hn_seeker *s, const hn_trial *trial)
{
    return trial->meets && (trial->strain <= 1 || trial->equivalent || !s->keeps_margin);
}

/* The same of any, which is scored the first time. */
bool hn_trial_holds(hn_seeker *s, hn_trial *trial);

/* Whether it may be delivered: a stated precision is bound only by a budget of the user's. */
bool hn_trial_is_fit(hn_seeker *s, hn_trial *trial);

/* What the goal counts: its time or its bytes. */
double hn_trial_cost(const hn_seeker *s, const hn_trial *trial);

#endif
