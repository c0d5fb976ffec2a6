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

/* Adds the values whose ranges the plan can use. */
void hn_add_fp16_watches(hn_arena *arena, const hn_model *model, hn_watches *watches);

/* Chooses every node that float16 is safe for, and records the layers in the scope. */
hn_fp16_plan hn_plan_fp16(const hn_quant_job *job);

/* Accepts NULL. */
static inline bool hn_computes_half(hn_fp16_plan plan, const hn_node *node)
{
    return node && hn_output(node, 0) && plan.computes_half[hn_output(node, 0)->id];
}

/* Whether a node that computes in float16 has that type there. */
bool hn_input_follows_node(const hn_use *use);
bool hn_output_follows_node(const hn_node *node, int index);

#endif
