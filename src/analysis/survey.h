/* What one provider makes of each node of a model: by its table, or by its own word. */
#ifndef HN_ANALYSIS_SURVEY_H
#define HN_ANALYSIS_SURVEY_H

#include "analysis/subject.h"
#include "ops/support.h"
#include "runtime/runtime.h"

typedef enum hn_node_standing {
    HN_SUPPORTED,
    HN_PARTIAL, /* it falls back to the CPU */
    HN_UNSUPPORTED,
    HN_UNDECIDED,
    HN_STANDING_COUNT
} hn_node_standing;

typedef struct hn_finding {
    hn_node_standing standing;
    hn_support_reason reason;
    const char *detail, *fix; /* each may be NULL */
    bool by_runtime;
} hn_finding;

#define HN_FOLDED_AT_LOAD "it is computed once, as the model loads"

typedef struct hn_provider_survey {
    hn_finding *findings; /* for each node of the subject */
    size_t partitions;
    const char *problem; /* why the model does not load, where no node's finding says; or NULL */
} hn_provider_survey;

/* Without a table for the provider and its device, all is undecided. */
hn_provider_survey hn_survey_by_table(const hn_subject *subject, hn_provider provider);

/* Loads the model, in this process. Fails only if the provider does not start. */
hone_status hn_survey_by_runtime(const hn_subject *subject, const hn_runtime *runtime,
                                 hn_provider provider, hn_provider_survey *out, hone_error *err);

/* For a model that failed to load as a whole: keeps what speaks against a node, and no more. */
void hn_survey_refuse(const hn_subject *subject, hn_provider_survey *survey, const char *problem);

/* The fewest stretches in which the provider can run its nodes between those of the CPU. */
size_t hn_count_partitions(const hn_subject *subject, const hn_finding *findings);

#endif
