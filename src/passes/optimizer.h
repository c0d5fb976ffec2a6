/* The optimizer from end to end, without verification. */
#ifndef HN_PASSES_OPTIMIZER_H
#define HN_PASSES_OPTIMIZER_H

#include "ir/sizes.h"
#include "os/path.h"
#include "passes/capabilities.h"
#include "rewrite/driver.h"

typedef HN_VEC(const hn_rule *) hn_rules;

typedef struct hn_recipe {
    bool enabled[HN_CAP_COUNT];
    bool insists; /* on its fusions, also where their rounding shows in the outputs */
    hn_target target;
    const hn_logger *logger;    /* for cancelling; may be NULL */
    int opset;                  /* to upgrade to, or 0 */
    const hn_sizes *sizes;      /* may be NULL */
    const hn_rule *extra_rules; /* a further table, tried first; may be NULL */
    hn_misses *misses;          /* see hn_rewrite_plan */
    hn_capability explained;
    hn_strings kept_nodes; /* see hn_rewrite_plan */
} hn_recipe;

/* Every built-in rule, those that the driver carries out by itself included. */
hn_rules hn_all_rules(hn_arena *arena);

/* The model must have passed hn_model_check(). The caller frees *out, which is NULL on failure. */
hone_status hn_run_recipe(const hn_model *model, const hn_recipe *recipe, hn_journal *journal,
                          hn_model **out, hone_error *err);

#endif
