/* Mixed precision: the search for the fewest layers that must stay in float. */
#ifndef HN_QUANT_MIXED_H
#define HN_QUANT_MIXED_H

#include "base/arena.h"

/* Each callback is told, for every layer, whether to quantize it. Some layer always is. */
typedef struct hn_mixed_problem {
    size_t layer_count;
    /* How much harm that does. The harms of separate layers should roughly add up. */
    hone_status (*harm)(void *user, const bool *quantized, double *harm, hone_error *err);
    /* Whether the budget holds. It does not with every layer quantized. */
    hone_status (*meets)(void *user, const bool *quantized, bool *meets, hone_error *err);
    void *user;
} hn_mixed_problem;

typedef struct hn_kept_layer {
    size_t layer;
    double harm; /* of quantizing it alone */
} hn_kept_layer;

typedef HN_VEC(hn_kept_layer) hn_kept_layers;

/* The most harmful come first. All layers are kept if no other choice was found to meet the budget.
 * A few culprits among n layers cost O(log n) calls each, and any search O(n). */
hone_status hn_mixed_search(hn_arena *arena, const hn_mixed_problem *problem, hn_kept_layers *kept,
                            hone_error *err);

#endif
