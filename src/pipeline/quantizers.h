/* The quantizers of src/quant behind one face, chosen by a recipe's mode. */
#ifndef HN_PIPELINE_QUANTIZERS_H
#define HN_PIPELINE_QUANTIZERS_H

#include "pipeline/options.h"
#include "quant/calibration.h"
#include "quant/scope.h"

/* All that it takes to quantize one model any number of times. */
typedef struct hn_quantizer {
    const hn_options *options;
    const hn_quant_recipe *recipe;
    const hn_model *model;             /* sorted, inferred, and at the opset that is needed */
    hn_quant_scope converted;          /* the QLinear nodes that became QDQ */
    const hn_calibration *calibration; /* may be NULL */
} hn_quantizer;

/* Fails on an operator in --op-types that the recipe never quantizes. */
hone_status hn_quantizer_check(const hn_options *options, const hn_quant_recipe *recipe,
                               hone_error *err);

/* Readies a copy of the model, which lives as long as the arena. */
hone_status hn_quantizer_open(hn_arena *arena, const hn_model *model, const hn_options *options,
                              const hn_quant_recipe *recipe, hn_quantizer *out, hone_error *err);

/* What the user's flags leave to quantize. */
hn_quant_scope hn_quantizer_scope(hn_arena *arena, const hn_quantizer *quantizer);

/* The values whose statistics it needs, or can use. */
hn_watches hn_quantizer_watches(hn_arena *arena, const hn_quantizer *quantizer);

/* Quantizes a copy, which lives as long as the scope's arena. */
hone_status hn_quantizer_run(const hn_quantizer *quantizer, hn_quant_scope *scope, hn_model **out,
                             hone_error *err);

/* Only turns QLinear operators into QDQ. The caller frees *out, which is NULL if there are none. */
hone_status hn_model_as_qdq(const hn_model *model, hn_model **out, hone_error *err);

#endif
