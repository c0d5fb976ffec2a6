/* A trial that quantizes a few layers computes the same as the float model up to the first of them.
 * So the float model runs once on each sample, and the trials start from the values that it gave.
 */
#ifndef HN_SEARCH_HEAD_START_H
#define HN_SEARCH_HEAD_START_H

#include "search/testbed.h"

typedef struct hn_head_start {
    hn_map values;           /* the float model's, by name */
    const hn_record *inputs; /* some of those, for each sample; NULL if there is no head start */
} hn_head_start;

/* There is none for a model that runs step by step or draws noise, or if it takes much memory. */
hn_head_start hn_head_start_of(hn_arena *arena, const hn_testbed *bed, const hn_model *model,
                               hn_picks samples);

/* `trial` is a changed copy of that model. Gives a copy of it that takes those values as inputs,
 * as far as it would compute the same ones. */
const hn_model *hn_with_head_start(hn_arena *arena, const hn_head_start *start,
                                   const hn_model *trial);

#endif
