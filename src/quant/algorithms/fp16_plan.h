/* Which nodes can compute in float16. */
#ifndef HN_QUANT_ALGORITHMS_FP16_PLAN_H
#define HN_QUANT_ALGORITHMS_FP16_PLAN_H

#include "quant/calibrate/calibration.h"
#include "quant/scope.h"

/* Indexed by the ids of the values that the model had when it was made. */
typedef struct hn_fp16_plan {
    bool *computes_half; /* a node's first output: the node takes and gives float16 */
    bool *stores_half;   /* a weight that float16 holds, though some reader stays float32 */
} hn_fp16_plan;

/* Records the layers in the scope. */
hn_fp16_plan hn_plan_fp16(hn_arena *arena, const hn_model *model, hn_quant_scope *scope,
                          const hn_calibration *calibration);

static inline bool hn_is_float32(const hn_value *value)
{
    return value && value->type->kind == HN_TYPE_TENSOR && value->type->dtype == HN_FLOAT;
}

/* Whether a node that computes in float16 has that type there. */
bool hn_input_follows_node(const hn_use *use);
bool hn_output_follows_node(const hn_node *node, int index);

#endif
