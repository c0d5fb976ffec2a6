/* Mixed precision: meeting the budget by keeping in float the layers that add the most error for
 * what they save, or by giving them more bits. Both `build` and `quantize` go through here. */
#ifndef HN_SEARCH_MIXED_H
#define HN_SEARCH_MIXED_H

#include "quant/scope.h"
#include "search/testbed.h"

/* What a quantized model is made for. The less it must show, the more work it can share. */
typedef enum hn_model_use {
    HN_TO_DELIVER, /* it has the bytes that its recipe gives */
    HN_TO_JUDGE,   /* its statistics may be those of a graph that computes much the same */
    HN_TO_TIME     /* and some may be of very few samples */
} hn_model_use;

/* A model that can be quantized in any of its layers. */
typedef struct hn_layers {
    HN_VEC(const hn_quant_entry *) all;
    hn_picks ranking; /* some of the fitting samples */
    bool widens; /* a layer that is kept gets twice the bits; for ranking it is still in float */
    /* `quantized` has an entry for each layer. For ranking, the statistics are those of the other
     * samples. *out lives in `arena`, and is NULL if some layers were to be quantized and none was.
     */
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
    bool has_rival; /* another quantized model keeps the budget, so a guess may rule this one out */
    uint64_t hash;  /* of the whole model, by which the measurements of its layers are kept */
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

/* For a search, which may rank several times: fewer, if each sample gives many values. */
size_t hn_quick_ranking_sample_count(const hn_model *model, const hn_judge *judge);

#endif
