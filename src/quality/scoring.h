/* The running sums behind a verdict. */
#ifndef HN_QUALITY_SCORING_H
#define HN_QUALITY_SCORING_H

#include "quality/verdict.h"

typedef struct hn_scoring {
    hn_judge *judge;
    hn_arena *arena;
    hn_runner *candidate;
    bool of_samples; /* false for batches and padded copies, which have no labels */
    hn_tally *tally;
    hn_sums *sums; /* by check, as is the next */
    const char **problems;
    size_t samples;
    bool prompts_only;
    hn_record more_inputs; /* for the candidate, in the next sample */
} hn_scoring;

/* Rewinds both models. */
hone_status hn_scoring_start(hn_judge *judge, hn_arena *arena, hn_runner *candidate,
                             bool of_samples, hn_scoring *out, hone_error *err);

/* Runs the candidate through the original's episode. */
hone_status hn_scoring_add(hn_scoring *scoring, size_t sample, const hn_episode *episode,
                           hone_error *err);

/* The same for a sample, on which it runs the original if need be. */
hone_status hn_scoring_add_sample(hn_scoring *scoring, size_t sample, hone_error *err);

/* Of what was added so far. More may follow. */
hn_verdict hn_scoring_verdict(const hn_scoring *scoring);

/* batches.c: adds its findings to the verdict. */
hone_status hn_try_batches(hn_judge *judge, hn_arena *arena, hn_runner *candidate,
                           hn_verdict_request request, hn_verdict *verdict, hone_error *err);

#endif
