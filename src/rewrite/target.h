/* What the rules are rewriting for, and what that can run. */
#ifndef HN_REWRITE_TARGET_H
#define HN_REWRITE_TARGET_H

#include "ir/model.h"
#include "ops/support.h"
#include "os/path.h"

typedef struct hn_target {
    const char *provider, *device; /* NULL for any runtime, and for the provider's usual device */
    bool own_operators;            /* those of ONNX Runtime that the provider has may be made */
    hn_strings avoided;            /* operators that count as lacking, whatever the tables say */
    /* Runs a model that has no inputs, filling `outputs` from `arena`. May be NULL, or fail. */
    bool (*evaluate)(void *user, const hn_model *model, hn_arena *arena, const hn_tensor **outputs);
    void *user;
} hn_target;

/* Whether rules may cater to the ways of ONNX Runtime's CPU provider. */
bool hn_target_is_cpu(const hn_target *target);

/* Without a provider, every standard operator is supported. So is one that wants only to be
 * quantized, as that comes later. */
hn_support hn_target_has(const hn_target *target, const hn_graph *graph, hn_op op);
hn_support hn_target_runs(const hn_target *target, const hn_node *node); /* at its types too */

#endif
