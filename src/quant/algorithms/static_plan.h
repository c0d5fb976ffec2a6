/* Which nodes run as integers, and on which grid each of their values lies. */
#ifndef HN_QUANT_ALGORITHMS_STATIC_PLAN_H
#define HN_QUANT_ALGORITHMS_STATIC_PLAN_H

#include "quant/algorithms/roles.h"
#include "quant/layer.h"
#include "quant/scope.h"

typedef struct hn_qdq_step {
    hn_node *node;
    hn_role role;
    hn_qdq_layer *layer; /* for HN_ROLE_LAYER */
    const char *reason;  /* why it must stay in float; NULL if it need not */
    bool chosen;
    bool absorbed; /* an Add that is a layer's bias */
} hn_qdq_step;

typedef struct hn_qdq_site {
    hn_qdq_step *step; /* of its producer */
    /* If it feeds nothing but a clamp, that clamp's output, whose range it takes; else NULL. */
    const hn_value *gauge;
    bool made; /* a chosen node makes it as integers */
    bool read; /* a chosen node reads it as integers */
    bool equalized;
    hn_range range; /* if equalized, in place of the observed one */
    hn_grid grid;   /* of no type until hn_qdq_assign_grids() */
} hn_qdq_site;

typedef struct hn_qdq_plan {
    hn_arena *arena;
    const hn_quant_recipe *recipe;
    const hn_calibration *calibration;
    hn_placement placement;
    hn_qdq_step *steps; /* one for each node, in order */
    size_t step_count;
    hn_qdq_site *sites; /* by id, for the values that the model had */
} hn_qdq_plan;

/* Changes nothing in the model. Without statistics, it assumes that they will raise no obstacle. */
hn_qdq_plan hn_qdq_make_plan(hn_arena *arena, const hn_model *model, const hn_quant_scope *scope,
                             const hn_quant_recipe *recipe, const hn_calibration *calibration);

void hn_qdq_assign_grids(hn_qdq_plan *plan);

static inline hn_qdq_site *hn_site(const hn_qdq_plan *plan, const hn_value *value)
{
    return &plan->sites[value->id];
}

/* The name under which the value's range is observed. */
const char *hn_qdq_gauge_name(const hn_qdq_plan *plan, const hn_value *value);

/* Input `index` if it is float data of the step, else NULL. */
hn_value *hn_step_operand(const hn_qdq_step *step, int index);

/* Output `index`, which for a layer comes after its bias. */
hn_value *hn_step_result(const hn_qdq_step *step, int index);

/* HardSigmoid and HardSwish have no kernels, but can be spelled with an Add that saturates. */
bool hn_step_is_spelled_out(const hn_qdq_plan *plan, const hn_qdq_step *step);

/* HardSigmoid's alpha and beta, which are fixed for HardSwish. */
void hn_gate_terms(const hn_node *node, float *alpha, float *beta);

/* From 0 to 1. */
hn_grid hn_gate_grid(const hn_qdq_plan *plan);

#endif
