/* A model quantized in some of its layers, and the harm that those do. */
#ifndef HN_PIPELINE_LAYER_TRIALS_H
#define HN_PIPELINE_LAYER_TRIALS_H

#include "pipeline/judge.h"
#include "pipeline/quantizers.h"

#define HN_KEPT_FOR_BUDGET "kept in float for the budget"

typedef struct hn_layer_trials {
    const hn_quantizer *quantizer;
    hn_judge *judge;
    HN_VEC(const hn_quant_entry *) layers;
    hn_picks ranking;    /* some of the fitting samples */
    hn_quantizer ranker; /* calibrated without those */
} hn_layer_trials;

/* The layers are those that hn_quantizer_run() quantized in `scope`, whose arena holds the rest. */
hone_status hn_layer_trials_open(const hn_quantizer *quantizer, hn_judge *judge,
                                 const hn_quant_scope *scope, size_t most_ranking_samples,
                                 hn_layer_trials *out, hone_error *err);

/* `quantized` has an entry for each layer. */
hone_status hn_layer_trials_make(const hn_layer_trials *trials, hn_arena *arena,
                                 const bool *quantized, hn_quant_scope *scope, hn_model **model,
                                 hone_error *err);

/* On the ranking samples, summed over the outputs. */
hone_status hn_layer_trials_harm(const hn_layer_trials *trials, const bool *quantized, double *harm,
                                 hone_error *err);

/* Adds to the list "kept" of a search's record. */
void hn_put_kept_layer(json_t *list, const hn_quant_entry *layer, double harm);

#endif
