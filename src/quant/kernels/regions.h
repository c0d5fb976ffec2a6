/* Which nodes run with their channels last: convolutions that go to hone's kernels, and what lies
 * between them. Each connected region does so only if it saves more than its changes of layout
 * cost. */
#ifndef HN_QUANT_KERNELS_REGIONS_H
#define HN_QUANT_KERNELS_REGIONS_H

#include "quant/algorithms/conv_forms.h"

typedef struct hn_planned_conv {
    hn_layer *layer; /* with a reason if it stays with the runtime */
    hn_extent result;
} hn_planned_conv;

typedef struct hn_regions {
    HN_VEC(hn_planned_conv) convs; /* every Conv of the model's graphs, in order */
    hn_map members;                /* by node */
} hn_regions;

/* The model is sorted and inferred. No region depends on what the user or the budget excludes. */
hn_regions hn_plan_regions(hn_arena *arena, const hn_model *model, hn_arithmetic coarsest);

static inline bool hn_is_in_region(const hn_regions *regions, const hn_node *node)
{
    return hn_map_get(&regions->members, HN_KEY(node)) != NULL;
}

#endif
