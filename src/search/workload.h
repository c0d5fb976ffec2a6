/* Where a float model's time and bytes are, which tells the search what is worth trying. */
#ifndef HN_SEARCH_WORKLOAD_H
#define HN_SEARCH_WORKLOAD_H

#include "runtime/session.h"

typedef enum hn_weight_use {
    HN_NO_WEIGHTS,
    HN_CONV_WEIGHTS,
    HN_PRODUCT_WEIGHTS,
    HN_TABLE_WEIGHTS
} hn_weight_use;

typedef struct hn_workload_node {
    const char *name, *op_type;
    hn_weight_use use; /* only float weights count */
    uint64_t weights;  /* their count */
    bool is_thin;      /* a product of so few rows that reading its weights is the work */
    bool is_narrow;    /* a convolution over so few channels that integer kernels idle */
    double share;      /* of the time */
} hn_workload_node;

typedef struct hn_workload {
    HN_VEC(hn_workload_node *) nodes;
    hn_map by_name;
    bool profiled;              /* else the shares are those of the weights */
    double conv, product, thin; /* shares of the time */
    uint64_t weights, table_weights;
} hn_workload;

/* Profiles the graph as it is written, on the CPU, so that each time has a node of the model's.
 * `inputs` may be NULL. A model that `is_slow` is run only once. */
hn_workload hn_workload_of(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                           const hn_record *inputs, bool is_slow);

/* Of the time. `op_types` are words between spaces. */
double hn_workload_share(const hn_workload *workload, const char *op_types);

/* NULL if there is no such node. */
const hn_workload_node *hn_workload_find(const hn_workload *workload, const char *name);

#endif
