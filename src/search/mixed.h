/* Mixed precision: meeting the budget by keeping in float the layers that add the most error for
 * what they save, or by giving them more bits. Both `build` and `quantize` go through here. */
#ifndef HN_SEARCH_MIXED_H
#define HN_SEARCH_MIXED_H

#include "quant/scope.h"
#include "search/testbed.h"

/* A model that can be quantized in any of its layers. */
typedef struct hn_layers {
    HN_VEC(const hn_quant_entry *) all;
    hn_picks ranking; /* some of the fitting samples */
    bool widens; /* a layer that is kept gets twice the bits; for ranking it is still in float */
    /* `quantized` has an entry for each layer. For ranking, the statistics are those of the other
     * samples. *out lives in `arena`, and is NULL if nothing came to be quantized. */
    hone_status (*make)(void *user, hn_arena *arena, const bool *quantized, bool for_ranking,
                        const hn_model **out, hone_error *err);
    void *user;
} hn_layers;

typedef struct hn_mixing_goal {
    const hn_verdict *whole; /* of the model with every layer quantized, which misses the budget */
    bool margin;             /* the budget must hold with it */
    /* Each layer's share of what quantizing saves, with the costs that those lie between. Without
     * them it looks for the fewest layers, however long that takes. */
    const double *savings;
    double float_cost, quantized_cost, to_beat;
} hn_mixing_goal;

typedef struct hn_kept {
    const char *node, *op_type;
    double error; /* of quantizing it alone */
} hn_kept;

typedef struct hn_mixing {
    size_t layers, trials, ranking_samples;
    bool widens;
    HN_VEC(hn_kept) kept; /* the most sensitive first; empty if no choice keeps the budget */
    /* Of the choice that came nearest to the budget. */
    double closest_cosine;
    const char *closest;
} hn_mixing;

/* The time limit ends it with the best so far. The outcome lives in `arena`. */
hone_status hn_mix(hn_testbed *bed, hn_arena *arena, const hn_layers *layers, hn_mixing_goal goal,
                   hn_mixing *out, hone_error *err);

/* A larger model takes longer for each sample, and averages over more values in it. */
size_t hn_ranking_sample_count(const hn_model *model);

#endif
