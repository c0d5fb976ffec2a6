/* The quantization stage. */
#ifndef HN_PIPELINE_QUANTIZE_H
#define HN_PIPELINE_QUANTIZE_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* Cleans up, quantizes and compares. The caller frees *out, which is NULL on failure and when the
 * answer is no: there is nothing to quantize, or the user's budget is missed. */
hone_status hn_quantize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err);

/* Whether the options that steer quantization fit the model as the user gave it. */
hone_status hn_quantize_check(const hn_model *model, const hn_options *options, hone_error *err);

/* The middle step alone. Puts "quantized", "left" and "reduce_range" into `result`. *out is NULL if
 * there is nothing to quantize. */
hone_status hn_quantize_as_is(const hn_model *model, const hn_options *options, hn_model **out,
                              json_t *result, hone_error *err);

#endif
