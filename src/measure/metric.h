/* A task's own metric on labelled samples, which the helper works out. It grades the outputs for
 * each sample, keeps those grades, and scores any set of them. */
#ifndef HN_MEASURE_METRIC_H
#define HN_MEASURE_METRIC_H

#include "data/prepared_samples.h"

typedef HN_VEC(int64_t) hn_grades; /* the helper's numbers for them */

typedef struct hn_score {
    double value; /* NaN if the samples are too few for one */
    uint64_t labels;
    bool beats_chance;
    int64_t correct;   /* these three are for a classifier; */
    double top1, top5; /* else NaN */
} hn_score;

typedef struct hn_scores {
    hn_metric metric;
    hn_score model, reference;
    double drop, error; /* of the model below the reference, and its standard error */
} hn_scores;

hone_status hn_grade(const hn_prepared_samples *prepared, size_t sample, const hn_record *outputs,
                     int64_t *grade, hone_error *err);

/* `reference` is empty, or has grades of the same samples. */
hone_status hn_score_grades(const hn_prepared_samples *prepared, hn_grades model,
                            hn_grades reference, hn_scores *out, hone_error *err);

/* From an answer of the helper's. */
hn_scores hn_scores_in(const hn_prepared_samples *prepared, const json_t *answer);

/* Fails if the score is one that guessing gets, since no drop could then show. */
hone_status hn_check_score(hn_metric metric, hn_score score, const char *whose, hone_error *err);

/* The same where a drop is limited. Otherwise it fails only if there is no figure at all. */
hone_status hn_check_scores(const hn_scores *scores, bool has_reference, bool has_limit,
                            hone_error *err);

/* "F1 goes from 91.20 to 91.05 on 300 labels" */
const char *hn_scores_words(hn_arena *arena, const hn_scores *scores);

#endif
