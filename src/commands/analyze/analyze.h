/* `hone analyze`: what each provider makes of each node, and what the optimizer could fuse. */
#ifndef HN_COMMANDS_ANALYZE_ANALYZE_H
#define HN_COMMANDS_ANALYZE_ANALYZE_H

#include "analysis/findings.h"
#include "commands/common/child.h"
#include "views/view.h"

typedef struct hn_analyze_request {
    const hn_model *model;
    hn_analyze_options options;
    hn_level level; /* how far to look for patterns */
    bool check_optim;
} hn_analyze_request;

/* What one provider, on one device, makes of the model. */
typedef struct hn_provider_result {
    const char *name, *device;
    const char *asked;     /* the versions that answered; NULL if the table did */
    const char *not_asked; /* why the table did, or NULL */
    hn_provider_findings findings;
} hn_provider_result;

typedef HN_VEC(hn_provider_result) hn_provider_results;

/* What one capability of the optimizer would do. */
typedef struct hn_pattern_found {
    hn_capability capability;
    int64_t count;
    hn_strings places;

    /* With "check-optim" */
    bool fires;               /* for the provider, and not only for portable ONNX */
    hn_strings makes;         /* operators */
    hn_node_support *support; /* of those, for each result */
} hn_pattern_found;

typedef HN_VEC(hn_pattern_found) hn_patterns_found;

/* All of it lives in the bench's arena. */
typedef struct hn_analysis {
    hn_analyze_request request;
    const hn_model *model; /* with the sizes of "dim" and "shape" */
    hn_prepared prepared;
    const char *no_runtime; /* why the bench has none, unless "static" is why */
    hn_provider_results results;
    bool passed; /* the providers that were asked for can run the model */

    const char *only; /* the provider that --ep named, if it named just one */
    hn_patterns_found patterns, checks;
    const hn_prepared *optimized; /* NULL if no patterns were looked for */
} hn_analysis;

hone_status hn_analyze(hn_bench *bench, hn_analyze_request request, hn_analysis *a,
                       hone_error *err);

hn_child_job hn_analyze_in_child;

bool hn_is_runnable(const hn_prepared *prepared, const hn_provider_findings *findings);

/* patterns.c */

/* Also adds to the results' findings the fixes that the optimizer has. */
hone_status hn_find_patterns(const hn_bench *bench, hn_analysis *analysis, hone_error *err);

/* json.c */

void hn_put_analysis(json_t *result, const hn_analysis *analysis);

/* The optimizer's config that the model calls for, such as {"gelu_fusion": true}. */
void hn_put_optim_config(json_t *config, const hn_analysis *analysis);

/* Each once, as in "OP/ai.onnx/Conv". */
hn_strings hn_operators_that_are(hn_node_support support, const hn_prepared *prepared,
                                 const hn_provider_findings *findings);

/* text.c */

hn_view hn_view_analyze;

#endif
