/* Static quantization: which nodes run as integers, and on which grid each of their values lies. */
#ifndef HN_QUANT_ALGORITHMS_STATIC_PLAN_H
#define HN_QUANT_ALGORITHMS_STATIC_PLAN_H

#include "quant/algorithms/roles.h"
#include "quant/calibrate/calibration.h"
#include "quant/layer.h"

typedef struct hn_plan_step {
    hn_node *node;
    hn_role role;
    hn_layer *layer;    /* for HN_ROLE_LAYER */
    const char *reason; /* why it must stay in float; NULL if it need not */
    bool chosen;
    bool is_bias; /* an Add that is part of the layer before it */
} hn_plan_step;

typedef struct hn_value_plan {
    hn_plan_step *step; /* of its producer */
    /* If it feeds nothing but a clamp, that clamp's output, whose range it takes; else NULL. */
    const hn_value *clamped;
    bool made; /* a chosen node makes it as integers */
    bool read; /* a chosen node reads it as integers */
    bool equalized;
    hn_range range; /* if equalized, in place of the observed one */
    hn_grid grid;   /* of no type until hn_assign_grids() */
} hn_value_plan;

typedef struct hn_static_plan {
    hn_arena *arena;
    hn_quant_scope *scope;
    const hn_quant_recipe *recipe;
    const hn_calibration *calibration;
    hn_placement placement;
    hn_plan_step *steps; /* one for each node, in order */
    size_t step_count;
    hn_layer_list layers; /* of the chosen steps */
    /* By id, for the values that the model had. */
    hn_value_plan *values;
    const char *const *why_exact;
} hn_static_plan;

/* Changes nothing in the model. Without statistics, it assumes that they will raise no obstacle. */
hn_static_plan hn_plan_static(const hn_quant_job *job);

/* What the plan needs observed. That also serves any scope that excludes more nodes. */
void hn_add_static_watches(const hn_static_plan *plan, hn_watches *watches);

/* Tells the scope what is quantized, and why the rest is not. */
void hn_record_static_plan(const hn_static_plan *plan, const hn_model *model);

/* Also gives a bias of zeros to each layer that needs one. */
void hn_assign_grids(hn_static_plan *plan);

static inline hn_value_plan *hn_plan_of(const hn_static_plan *plan, const hn_value *value)
{
    return &plan->values[value->id];
}

/* Input `index` if it is float data of the step, else NULL. */
hn_value *hn_step_operand(const hn_plan_step *step, int index);

/* HardSigmoid and HardSwish have no integer kernels, but their gate, clip(alpha * x + beta, 0, 1),
 * can be decomposed into an Add that saturates. */
bool hn_step_is_decomposed(const hn_static_plan *plan, const hn_plan_step *step);

typedef struct hn_gate {
    hn_grid slope; /* on which the codes of x stand for alpha * x */
    float beta;
    hn_grid offset, unit; /* for beta, and from 0 to 1 */
} hn_gate;

/* For such a node, once its input has a grid. */
hn_gate hn_gate_of(const hn_static_plan *plan, const hn_node *node);

#endif
