/* The arithmetic that one node does. */
#ifndef HN_ANALYSIS_FLOPS_H
#define HN_ANALYSIS_FLOPS_H

#include "ir/model.h"

/* A multiply-add is two operations, whatever its type. Moving data is none. */
typedef struct hn_arithmetic {
    double multiply_adds; /* in convolutions and matrix products */
    double others;
    const char *unknown; /* why there is no count; then both are 0 */
} hn_arithmetic;

/* Of an inferred node, without its subgraphs. */
hn_arithmetic hn_node_work(const hn_node *node);

static inline double hn_work_flops(hn_arithmetic work)
{
    return 2 * work.multiply_adds + work.others;
}

#endif
