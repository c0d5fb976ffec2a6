/* Loading a model on a provider. Nodes that stop the load are cut out, and it is tried again. */
#ifndef HN_ANALYSIS_LOADING_H
#define HN_ANALYSIS_LOADING_H

#include "analysis/prepared.h"
#include "runtime/placement.h"

typedef struct hn_load_result {
    const char **refusals;       /* for each node, why the runtime refuses it, or NULL */
    const char *problem;         /* why even the rest does not load, or NULL */
    hn_node_placement placement; /* of the rest; empty for the CPU's provider */
} hn_load_result;

/* Fails only if the provider does not start. */
hone_status hn_try_loading(const hn_prepared *prepared, const hn_runtime *runtime,
                           hn_provider provider, hn_load_result *out, hone_error *err);

#endif
