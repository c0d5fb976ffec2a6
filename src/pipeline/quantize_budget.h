/* Meeting the user's budget by keeping layers in float. */
#ifndef HN_PIPELINE_QUANTIZE_BUDGET_H
#define HN_PIPELINE_QUANTIZE_BUDGET_H

#include "pipeline/judge.h"
#include "pipeline/quantizers.h"

/* `scope` and `model` come as hn_quantizer_run() left them. If that model misses the budget and one
 * with fewer layers quantized meets it, they become that one's. Puts "search" into `result` if
 * there was one. */
hone_status hn_meet_budget(const hn_quantizer *quantizer, hn_judge *judge, hn_quant_scope *scope,
                           hn_model **model, json_t *result, hone_error *err);

#endif
