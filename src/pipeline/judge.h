/* The user's model on the bench, for measuring how close the models made from it stay. */
#ifndef HN_PIPELINE_JUDGE_H
#define HN_PIPELINE_JUDGE_H

#include "pipeline/bench.h"

typedef struct hn_judge {
    hn_bench bench;
    hn_session *original;
    hn_samples *samples;
    hn_dtype precision;
    const char *problem; /* why the original cannot be run, or NULL */
} hn_judge;

/* That the original cannot be run is a failure only if the user gave a budget, samples or a runtime
 * that would then go unused. */
hone_status hn_judge_open(hn_arena *arena, const hn_model *original, const hn_options *options,
                          hn_judge *out, hone_error *err);

/* Loads the candidate into *session, and puts "comparison" into `result`. */
hone_status hn_judge_compare(const hn_judge *judge, const hn_model *candidate, hn_session **session,
                             json_t *result, bool *within_budget, hone_error *err);

#endif
