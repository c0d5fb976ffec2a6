/* The user's model on the bench, for measuring how close the models made from it stay. */
#ifndef HN_PIPELINE_JUDGE_H
#define HN_PIPELINE_JUDGE_H

#include "measure/accuracy.h"
#include "pipeline/bench.h"

/* Fitting is whatever shapes the new model: calibration, and the ranking of layers. */
typedef enum hn_sample_use { HN_JUDGE_ONLY, HN_FIT_AND_JUDGE, HN_FIT_ONLY } hn_sample_use;

typedef HN_VEC(size_t) hn_picks; /* indices of samples */

typedef struct hn_judge {
    hn_bench bench;
    hn_session *original; /* NULL for HN_FIT_ONLY */
    hn_samples *samples;
    const hn_labels *labels;   /* NULL unless the user asked about accuracy */
    hn_picks fitting, judging; /* they share a sample only if there is no other */
    hn_dtype precision;
    hn_session_options candidates; /* how those are loaded */
    bool off_target;               /* they are meant for another provider, so their speed is moot */
    hn_session *baseline;          /* see hn_judge_baseline() */

    bool by_sample; /* scores have `harms` */

    const char *problem; /* why the original cannot be run, or NULL */
    hone_status status;  /* of that problem */

    hn_map answers; /* the original's, by sample, */
    size_t room;    /* and the bytes that more of them may take */
} hn_judge;

/* That the original cannot be run is a failure only if the user gave a budget, samples or a runtime
 * that would then go unused. */
hone_status hn_judge_open(hn_arena *arena, const hn_model *original, const hn_options *options,
                          hn_sample_use use, hn_judge *out, hone_error *err);

/* For a judge that will score many models. It does so by itself under a budget of the user's. */
void hn_judge_keep_answers(hn_judge *judge);

/* The original, loaded as the candidates are, for timing them against. */
hone_status hn_judge_baseline(hn_judge *judge, const hn_model *original, hn_session **out,
                              hone_error *err);

/* Whether a sample is used both for fitting and for judging. */
static inline bool hn_judge_is_biased(const hn_judge *judge)
{
    return judge->fitting.items == judge->judging.items;
}

/* At most `most` of the picks, evenly spread. */
hn_picks hn_picks_thin(hn_arena *arena, hn_picks picks, size_t most);

typedef struct hn_score {
    hn_comparison comparison;
    HN_VEC(double) harms;      /* hn_worst_harm() of each sample, if the judge goes `by_sample` */
    hn_accuracy before, after; /* if there are labels, */
    uint64_t changed;          /* of which at least so many were right for just one of the two */
} hn_score;

/* Like 1 - cosine, it grows with the square of the error. It is 1 - C at the edge of budget C. */
double hn_harm_of(const hn_difference *output);
double hn_worst_harm(const hn_comparison *comparison);

/* The score lives in `arena`. */
hone_status hn_judge_score(hn_judge *judge, hn_arena *arena, hn_session *candidate, hn_picks picks,
                           hn_score *out, hone_error *err);

/* Whether it meets the budgets that the user gave, or without any the usual one. */
bool hn_score_meets(const hn_score *score, const hn_options *options);

/* Fills a "comparison" with a score on the judging samples. */
void hn_put_score(json_t *record, const hn_judge *judge, const hn_score *score);

/* Loads the candidate into *session, scores it on the judging samples, and puts "comparison" into
 * `result`. */
hone_status hn_judge_compare(hn_judge *judge, const hn_model *candidate, hn_session **session,
                             json_t *result, bool *within_budget, hone_error *err);

#endif
