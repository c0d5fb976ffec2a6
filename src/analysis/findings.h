/* What one provider does with each node of a model: by hone's table, or by asking the runtime. */
#ifndef HN_ANALYSIS_FINDINGS_H
#define HN_ANALYSIS_FINDINGS_H

#include "analysis/prepared.h"
#include "ops/support.h"
#include "runtime/runtime.h"

typedef enum hn_node_support {
    HN_SUPPORTED,
    HN_PARTIAL, /* it falls back to the CPU */
    HN_UNSUPPORTED,
    HN_UNDECIDED,
    HN_NODE_SUPPORT_COUNT
} hn_node_support;

typedef struct hn_finding {
    hn_node_support support;
    hn_support_reason reason;
    const char *detail, *fix; /* each may be NULL */
    bool by_runtime;
} hn_finding;

#define HN_FOLDED_AT_LOAD "it is computed once, as the model loads"

typedef struct hn_provider_findings {
    hn_finding *findings; /* for each node */
    size_t partitions;
    const char *problem; /* why the model does not load, where no node's finding says; or NULL */
} hn_provider_findings;

/* Without a table for the provider and its device, all is undecided. */
hn_provider_findings hn_findings_by_table(const hn_prepared *prepared, hn_provider provider);

/* Loads the model, in this process. Fails only if the provider does not start. */
hone_status hn_findings_by_runtime(const hn_prepared *prepared, const hn_runtime *runtime,
                                   hn_provider provider, hn_provider_findings *out,
                                   hone_error *err);

/* For a model that failed to load as a whole: its supported nodes become undecided. */
void hn_findings_fail_load(const hn_prepared *prepared, hn_provider_findings *all,
                           const char *problem);

/* The fewest partitions in which the provider can run its nodes between those of the CPU. */
size_t hn_count_partitions(const hn_prepared *prepared, const hn_finding *findings);

#endif
