/* Where a float model's time and bytes are, which tells the search what is worth trying. */
#ifndef HN_SEARCH_WORKLOAD_H
#define HN_SEARCH_WORKLOAD_H

#include "quant/layer.h"
#include "search/testbed.h"

typedef struct hn_workload_node {
    const char *name, *op_type;
    hn_layer_kind kind; /* a convolution, product or lookup with float weights; else none */
    uint64_t weights;   /* the count of those */
    bool is_thin;       /* a product of so few rows that reading its weights is the work */
    bool is_small;      /* few channels in a convolution, or few weights in a product */
    double share;       /* of the time */
} hn_workload_node;

typedef struct hn_workload {
    HN_VEC(hn_workload_node *) nodes;
    hn_map by_name;             /* of the nodes */
    bool profiled;              /* else the shares are those of the weights */
    double seconds;             /* of the profiled run */
    double conv, product, thin; /* shares of the time */
    uint64_t weights, table_weights;
} hn_workload;

/* Profiles the graph as it is written, on the CPU, so that each time has a node of the model's.
 * Nothing runs if the testbed times nothing. */
hn_workload hn_workload_of(hn_arena *arena, const hn_testbed *bed, const hn_model *model);

/* Of the time. `op_types` are words between spaces. */
double hn_workload_share(const hn_workload *workload, const char *op_types);

#endif
