/* The search for the recipe that gives the fastest, or smallest, model within the budget. */
#ifndef HN_PIPELINE_SEARCH_H
#define HN_PIPELINE_SEARCH_H

#include "pipeline/make.h"

/* Refuses flags that contradict the precision, or that fit none. It runs nothing. */
hone_status hn_search_check(const hn_options *options, hone_error *err);

/* Everything here lives as long as the arena. */
typedef struct hn_found {
    /* The options with the winner's choices set on top, so that hn_make() gives `made` again. Its
     * precision is never auto, and it has "no-optimize" if the input itself won. */
    hn_options recipe;
    hn_made made;
    hn_measured measured;
    /* The model to ship is hn_made_model(), unless a stated precision misses the user's budget
     * whatever stays in float. `made.quantized` is then the one that misses it. */
    bool misses_budget;
    const char *reason; /* for the choice, in plain words */
    json_t *record;     /* "candidates", "skipped" and more; see docs/search.md */
} hn_found;

/* With a precision of auto it tries all that may win. With another, or "no-quant", it settles only
 * the tunable capabilities and, under a budget of the user's, the layers that stay in float. Where
 * nothing can be timed it takes the provider's usual recipe. The judge is hn_make_open_judge()'s.
 */
hone_status hn_search(hn_arena *arena, const hn_model *original, hn_judge *judge,
                      const hn_options *options, hn_found *out, hone_error *err);

#endif
