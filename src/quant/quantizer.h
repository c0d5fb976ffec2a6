/* The way in: quantizes a model in the mode that its recipe names.
 *
 * quantizer.c joins the folders around the one model of a layer in layer.h. calibrate/ gathers
 * statistics. algorithms/ chooses layers, gains, scales and integers, and changes no graph. emit/
 * writes those choices as nodes. For hone's own kernels, kernels/ then fuses those. */
#ifndef HN_QUANT_QUANTIZER_H
#define HN_QUANT_QUANTIZER_H

#include "quant/algorithms/rounded.h"
#include "quant/calibrate/calibration.h"
#include "quant/recipe.h"
#include "quant/scope.h"

typedef struct hn_quant_request {
    const hn_quant_recipe *recipe;
    hn_strings op_types, exclude_nodes, wide_nodes; /* as the user gave them */
    bool saves_statistics;                          /* so they must serve other recipes too */
} hn_quant_request;

/* All that it takes to quantize one model any number of times. */
typedef struct hn_quantizer {
    hn_quant_request request;
    const hn_model *model;             /* sorted, inferred, and at the opset that is needed */
    hn_quant_scope converted;          /* the QLinear nodes that became QDQ */
    const hn_calibration *calibration; /* may be NULL */
    hn_rounded *rounded;               /* may be NULL */
} hn_quantizer;

/* Fails on an operator in --op-types that the recipe never quantizes. */
hone_status hn_quantizer_check(hn_quant_request request, hone_error *err);

/* Readies a copy of the model, which lives as long as the arena. */
hone_status hn_quantizer_open(hn_arena *arena, const hn_model *model, hn_quant_request request,
                              hn_quantizer *out, hone_error *err);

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
