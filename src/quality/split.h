/* Which samples shape a new model, and which judge it. */
#ifndef HN_QUALITY_SPLIT_H
#define HN_QUALITY_SPLIT_H

#include "base/arena.h"

typedef HN_VEC(size_t) hn_picks; /* indices of samples */

hn_picks hn_picks_all(hn_arena *arena, size_t count);

/* At most `most` of the picks, evenly spread. */
hn_picks hn_picks_thin(hn_arena *arena, hn_picks picks, size_t most);

/* The same picks, in an order of which every beginning is evenly spread. */
hn_picks hn_picks_scatter(hn_arena *arena, hn_picks picks);

/* Fitting is whatever shapes the new model: calibration, and the ranking of layers. */
typedef enum hn_sample_use { HN_JUDGE_ONLY, HN_FIT_AND_JUDGE, HN_FIT_ONLY } hn_sample_use;

typedef struct hn_split {
    size_t count;              /* of all samples */
    hn_picks fitting, judging; /* they share a sample only if there is no other */
} hn_split;

/* Shares out at most `most` of the samples. */
hn_split hn_split_samples(hn_arena *arena, size_t count, hn_sample_use use, size_t most);

/* Whether a sample is used both for fitting and for judging. */
static inline bool hn_split_is_biased(const hn_split *split)
{
    return split->fitting.items == split->judging.items;
}

/* The judging samples, and then all others that are not fitted to, scattered. */
hn_picks hn_split_held_out(hn_arena *arena, const hn_split *split);

#endif
