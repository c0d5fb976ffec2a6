/* What a model stores and computes: parameters, bytes and FLOPs, in all and by operator. */
#ifndef HN_ANALYSIS_COSTS_H
#define HN_ANALYSIS_COSTS_H

#include "analysis/flops.h"
#include "ir/sizes.h"

/* Stored elements. Those of a type that hone does not know have only bytes, under HN_UNDEFINED. */
typedef struct hn_stored {
    uint64_t count, bytes;
    uint64_t count_by_type[HN_DTYPE_COUNT], bytes_by_type[HN_DTYPE_COUNT];
} hn_stored;

typedef struct hn_cost {
    const char *name;         /* of the operator */
    int64_t nodes, uncounted; /* all, and those whose work is not known */
    hn_stored weights;        /* those that its nodes are the first to read */
    hn_arithmetic work;       /* `unknown` is that of the first uncounted node */
} hn_cost;

typedef HN_VEC(hn_cost *) hn_operator_costs; /* the costliest first */

typedef struct hn_costs {
    hn_operator_costs operators; /* with functions expanded */
    hn_arithmetic work;          /* of all, as is the next */
    int64_t uncounted;
    HN_VEC(hn_fixed_dim) assumed; /* the sizes that were open; a name may come twice */
    const char *problem;          /* what inference finds wrong with the model, or NULL */
} hn_costs;

/* Sizes that `sizes` leaves open are those that timing starts with. */
hn_costs hn_costs_of(hn_arena *arena, const hn_model *model, const hn_sizes *sizes);

/* Only `name` and `nodes`, for the model as it is written. */
hn_operator_costs hn_count_operators(hn_arena *arena, const hn_model *model);

/* All initializers and constants. */
hn_stored hn_model_stored(const hn_model *model);

/* As --precision names it. NULL if the model is not quantized and stores no floats. */
const char *hn_stored_precision(const hn_model *model, const hn_stored *stored);

/* A copy whose inputs are declared with these sizes. Nothing in it is inferred. */
hn_model *hn_model_sized(const hn_model *model, const hn_sizes *sizes);

/* The same with its functions' bodies in place of their calls, if that can be done. */
hn_model *hn_model_expanded(const hn_model *model, const hn_sizes *sizes);

/* With its domain, unless that is the default one. */
const char *hn_operator_name(hn_arena *arena, const hn_node *node);

/* The data of an initializer or a Constant, or NULL. Of a sparse one, the values that it lists. */
const hn_tensor *hn_stored_tensor(const hn_value *value);

#endif
