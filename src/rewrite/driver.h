/* Applies rules to a model until none fires. */
#ifndef HN_REWRITE_DRIVER_H
#define HN_REWRITE_DRIVER_H

#include "base/log.h"
#include "rewrite/journal.h"

/* A place where a rule came close. */
typedef struct hn_miss {
    const hn_rule *rule;
    const char *node, *reason;
} hn_miss;

typedef HN_VEC(hn_miss) hn_misses;

typedef struct hn_rewrite_plan {
    HN_VEC(const hn_rule *) rules; /* at each node, tried in this order */
    /* The driver's own work, recorded under these rules. NULL leaves it undone. */
    const hn_rule *dead_code, *duplicate_constants;
    hn_target target;
    const hn_logger *logger; /* for cancelling; may be NULL */
    /* Unless NULL, receives where the rules of capability `explained` came close in the end. */
    hn_misses *misses;
    int explained;
    /* Names, or for unnamed nodes those of their first outputs, that a rule must not do away with.
     */
    hn_map kept_nodes;
} hn_rewrite_plan;

/* The model must be sorted, of IR version 4 or later, and have no subgraph that shadows a name or
 * returns an outer value. It is left sorted and inferred. Misses live in the journal's arena. */
hone_status hn_rewrite(hn_model *model, const hn_rewrite_plan *plan, hn_journal *journal,
                       hone_error *err);

#endif
