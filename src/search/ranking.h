/* Ranking layers by their error, just as far as it takes to find those that must stay in float. */
#ifndef HN_SEARCH_RANKING_H
#define HN_SEARCH_RANKING_H

#include "base/arena.h"

/* Each callback is told, for every layer, whether to quantize it. Some layer always is. */
typedef struct hn_ranking_problem {
    size_t layer_count;
    /* How much error that adds. The errors of separate layers should roughly add up. */
    hone_status (*error)(void *user, const bool *quantized, double *error, hone_error *err);
    /* Whether the budget holds. It does not with every layer quantized. */
    hone_status (*meets)(void *user, const bool *quantized, bool *meets, hone_error *err);
    void *user;
    /* Whether it is clear without a trial that those layers miss the budget. May be NULL. */
    bool (*falls_short)(void *user, const bool *quantized);
} hn_ranking_problem;

typedef HN_VEC(size_t) hn_ranked_layers; /* their indices */

/* The most sensitive come first. All layers are kept if no other choice was found to meet the
 * budget. A few sensitive layers among n cost O(log n) calls each, and any search O(n). */
hone_status hn_rank_layers(hn_arena *arena, const hn_ranking_problem *problem,
                           hn_ranked_layers *kept, hone_error *err);

#endif
