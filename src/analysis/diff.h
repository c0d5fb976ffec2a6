/* What differs between two models. Parts are paired by name, so their order does not count. */
#ifndef HN_ANALYSIS_DIFF_H
#define HN_ANALYSIS_DIFF_H

#include "base/log.h"
#include "ir/model.h"

typedef enum hn_change_kind { HN_PART_ADDED, HN_PART_REMOVED, HN_PART_CHANGED } hn_change_kind;

typedef struct hn_change {
    hn_change_kind kind;
    const char *name;   /* with its path if it is in a subgraph: "loop/body/add" */
    const char *detail; /* may be NULL */
    const char *op;     /* of a node; else NULL */
} hn_change;

typedef HN_VEC(hn_change) hn_changes;

typedef struct hn_model_changes {
    hn_changes header; /* versions, metadata and functions */
    hn_changes interface, nodes, weights;
} hn_model_changes;

/* The result borrows from `arena` and from both models. `logger` may be NULL. */
hn_model_changes hn_diff_models(hn_arena *arena, const hn_model *before, const hn_model *after,
                                const hn_logger *logger);

#endif
