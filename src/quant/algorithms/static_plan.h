/* Static quantization: which nodes run as integers, and on which grid each of their values lies. */
#ifndef HN_QUANT_ALGORITHMS_STATIC_PLAN_H
#define HN_QUANT_ALGORITHMS_STATIC_PLAN_H

#include "quant/algorithms/roles.h"
#include "quant/calibrate/calibration.h"
#include "quant/layer.h"

#define HN_UNLIKE "one scale would not suit all the quantities in its result"

/* A layer computes (y - shifts) / gains, and float nodes behind it restore y. */
typedef struct hn_rescaling {
    float *gains, *shifts; /* for each filter; the latter may be NULL */
    hn_grid grid;          /* of what the layer computes, if that is rounded */
} hn_rescaling;

typedef struct hn_plan_step {
    hn_node *node;
    hn_role role;
    hn_layer *layer;    /* for HN_ROLE_LAYER */
    const char *reason; /* why it must stay in float; NULL if it need not */
    bool decided, chosen;
    bool is_bias; /* an Add that is part of the layer before it */
    bool wide;    /* its activations have 16 bits, where the recipe's have 8 */
    bool rounds_result;

    bool ends;              /* it is no layer, and none follows it */
    bool is_head;           /* it is a layer, and none follows it */
    hn_rescaling rescaling; /* of a head, if it has gains */
} hn_plan_step;

/* The form in which the file holds a constant that is read as integers. */
typedef enum hn_storage {
    HN_STORE_BOTH,  /* as far as they are read */
    HN_STORE_CODES, /* from which float nodes get theirs */
    HN_STORE_FLOATS /* which the runtime rounds as it loads the model */
} hn_storage;

typedef struct hn_value_plan {
    hn_plan_step *step; /* of its producer */
    /* If it feeds nothing but a clamp, that clamp's output, whose range it takes; else NULL. */
    const hn_value *clamped;
    bool made;    /* a chosen node makes it as integers */
    bool read;    /* a chosen node reads it as integers */
    bool in_tail; /* a head makes it, or a node after one */
    bool unlike;  /* it is such a value, and no one grid suits it */
    hn_storage storage;
    bool equalized;
    hn_range range;   /* if equalized, in place of the observed one */
    hn_grid grids[2]; /* by the `wide` of a step; of no type until hn_assign_grids() */
} hn_value_plan;

typedef struct hn_static_plan {
    hn_arena *arena;
    hn_quant_scope *scope;
    const hn_quant_recipe *recipe, *wide_recipe;
    const hn_calibration *calibration;
    hn_placement placement;
    hn_plan_step *steps; /* one for each node, in order */
    size_t step_count;
    hn_layer_list layers; /* of the chosen steps */
    double spare_work;    /* how many more multiplications heads may do in float */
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

static inline const hn_quant_recipe *hn_step_recipe(const hn_static_plan *plan,
                                                    const hn_plan_step *step)
{
    return step->wide ? plan->wide_recipe : plan->recipe;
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
hn_gate hn_gate_of(const hn_static_plan *plan, const hn_plan_step *step);

/* As hn_stated_range_of() gives it. It is empty for a value that was not observed. */
hn_range hn_whole_range(const hn_static_plan *plan, const hn_value *value);

/* NULL unless there are figures for that axis. Accepts NULL. */
const hn_channels *hn_observed_channels(const hn_observed *observed, int axis);

/* The addend, if the value serves only in Relu(value + addend); else NULL. */
const hn_value *hn_addend_before_relu(const hn_value *value);

/* In heads.c */

/* Sets `ends`, `is_head`, `in_tail` and `spare_work`, whatever the scope excludes. */
void hn_find_heads(hn_static_plan *plan);

/* For each step in order, once it is chosen or not. Sets `unlike`. Of a head, it may rescale
 * the layer, clear `rounds_result` or give a `reason`. */
void hn_plan_head_or_tail(hn_static_plan *plan, hn_plan_step *step);

/* Whether the step follows a head, and no one grid suits its result. */
bool hn_joins_unlike(const hn_static_plan *plan, const hn_plan_step *step);

void hn_add_head_watches(const hn_static_plan *plan, hn_watches *watches);

/* In shared_weights.c */

/* Sets `storage`, once the steps are chosen. */
void hn_choose_storage(hn_static_plan *plan, const hn_model *model);

/* Gains for a weight that several layers round would store it once for each. Other readers of a
 * matrix can have the gains taken out again. */
bool hn_may_take_gains(const hn_static_plan *plan, const hn_layer *layer);

/* In equalize.c */

/* Makes the layer compute (y - shifts) / gains. `shifts` must be NULL if it can have no bias. */
void hn_rescale_filters(hn_arena *arena, hn_layer *layer, const float *gains, const float *shifts);

/* In equalize_streams.c */

void hn_add_stream_watches(const hn_static_plan *plan, hn_watches *watches);
void hn_equalize_streams(const hn_static_plan *plan);

#endif
