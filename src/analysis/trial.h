/* Loading a model on a provider, past the nodes that stop it from loading. */
#ifndef HN_ANALYSIS_TRIAL_H
#define HN_ANALYSIS_TRIAL_H

#include "analysis/subject.h"
#include "runtime/placement.h"

typedef struct hn_load_trial {
    const char **refusals; /* for each node of the subject, why the runtime refuses it, or NULL */
    const char *problem;   /* why even the rest does not load, or NULL */
    hn_node_placement placement; /* of the rest; empty for the CPU's provider */
} hn_load_trial;

/* Fails only if the provider does not start. */
hone_status hn_try_loading(const hn_subject *subject, const hn_runtime *runtime,
                           hn_provider provider, hn_load_trial *out, hone_error *err);

#endif
