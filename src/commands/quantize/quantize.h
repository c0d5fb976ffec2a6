/* The quantization stage. */
#ifndef HN_COMMANDS_QUANTIZE_QUANTIZE_H
#define HN_COMMANDS_QUANTIZE_QUANTIZE_H

#include "commands/common/testbed.h"
#include "search/mixed.h"

/* Cleans up, quantizes and compares. The caller frees *out, which is NULL on failure and when the
 * answer is no: there is nothing to quantize, or the user's budget is missed. */
hone_status hn_quantize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err);

/* The middle of that, for a caller that optimizes and compares by itself. */
typedef struct hn_quantize_job {
    hn_arena *arena;
    const hn_model *original;
    const hn_options *options;
    hn_precision precision;
    bool searches; /* for layers to keep in float, should the budget be missed */

    hn_quant_recipe recipe; /* from hn_quantize_plan() */
    hn_strings layers;      /* that hn_quantize_clean() has quantized */

    /* hn_quantize() checks on the provider if that is here, and on the CPU if it then refuses. */
    bool tries_provider;
    const char *refusal;
} hn_quantize_job;

/* Settles the recipe, and refuses flags that do not fit it. */
hone_status hn_quantize_plan(hn_quantize_job *job, hone_error *err);

/* Calibrates and quantizes `clean`, an optimized form of the original, and says in `result` what
 * was done. *out lives as long as the job's arena, and is NULL if there is nothing to quantize. If
 * the search fails, it has every layer quantized. */
hone_status hn_quantize_clean(hn_quantize_job *job, const hn_model *clean, hn_testbed *bed,
                              hn_model **out, json_t *result, hone_error *err);

/* The layers that it would quantize. They live as long as the job and its arena. */
hone_status hn_quantize_layers(const hn_quantize_job *job, const hn_model *clean,
                               const hn_testbed *bed, hn_layers *out, hone_error *err);

#endif
