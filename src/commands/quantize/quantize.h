/* `hone quantize`: a model at a lower precision, and how close it stays to the original. */
#ifndef HN_COMMANDS_QUANTIZE_QUANTIZE_H
#define HN_COMMANDS_QUANTIZE_QUANTIZE_H

#include "commands/common/testbed.h"
#include "search/mixed.h"
#include "views/view.h"

#define HN_KEPT_FOR_BUDGET "kept in float for the budget"

typedef struct hn_quantize_request {
    const hn_model *model;
    hn_recipe_options options;
    const hn_budget *budget;
    bool no_optimize, no_verify;
} hn_quantize_request;

/* What was done to a model. */
typedef struct hn_quantization {
    hn_precision precision;
    hn_quant_recipe recipe;
    struct {
        bool used;
        size_t samples, files;
        const hn_samples *source; /* NULL if the statistics came from files */
        bool is_rough;            /* good only for timing */
    } calibration;
    bool used_gptq;
    const hn_mixing *mixing;          /* the search for layers to keep in float, or NULL */
    hn_quant_scope layers, converted; /* the latter were QLinear nodes, and are now QDQ */
    int64_t opset, original_opset;
    hn_model *model;      /* NULL if there is nothing to quantize, or if it would grow: */
    uint64_t grown_bytes; /* then to this size; else 0 */
} hn_quantization;

/* All of it lives in the bench's arena. */
typedef struct hn_quantized {
    const hn_model *original;
    hn_quantization made;
    const char *not_verified; /* why there is no judgement, if there is a model */
    hn_judgement judgement;
    const char *checked_on; /* the provider that ran the model for that */
    hn_provider_check on_provider;
    bool passed; /* false if there is nothing to quantize, or the user's budget is missed */
} hn_quantized;

/* Cleans up, quantizes and compares. */
hone_status hn_quantize(hn_bench *bench, hn_quantize_request request, hn_quantized *out,
                        hone_error *err);

/* The middle of that, for a caller that optimizes and compares by itself. */
typedef struct hn_quantize_job {
    const hn_bench *bench;
    hn_quantize_request request;
    hn_precision precision;
    bool searches; /* for layers to keep in float, should the budget be missed */

    struct hn_shared_work *shared; /* with other jobs on the same original, or NULL */
    hn_model_use use;

    hn_quant_recipe recipe; /* from hn_quantize_plan() */

    /* hn_quantize() checks on the provider if that is here, and on the CPU if it then refuses. */
    bool tries_provider;
    const char *refusal;
} hn_quantize_job;

/* Settles the recipe, and refuses flags that do not fit it. */
hone_status hn_quantize_plan(hn_quantize_job *job, hone_error *err);

/* Calibrates and quantizes `clean`, an optimized form of the original. If the search fails, the
 * model has every layer quantized. */
hone_status hn_quantize_clean(hn_quantize_job *job, const hn_model *clean, hn_testbed *bed,
                              hn_quantization *out, hone_error *err);

/* The layers that it would quantize. They live as long as the job and its bench. With `widens`, a
 * layer that is kept gets twice the bits, and not floats. */
hone_status hn_quantize_layers(hn_quantize_job *job, const hn_model *clean, bool widens,
                               const hn_testbed *bed, hn_layers *out, hone_error *err);

/* json.c */

void hn_put_quantized(json_t *result, const hn_quantized *quantized);
void hn_put_quantization(json_t *object, const hn_quantization *made);

/* text.c */

hn_view hn_view_quantize;

/* The recipe, what was "quantized", what was "left" and why, and what the range assumes. */
void hn_print_quantization(hn_text *out, const json_t *record);

#endif
