/* What the files of the analyze stage share. */
#ifndef HN_COMMANDS_ANALYZE_PARTS_H
#define HN_COMMANDS_ANALYZE_PARTS_H

#include "analysis/findings.h"
#include "base/document.h"
#include "options/options.h"

typedef struct hn_analysis {
    hn_arena *arena;
    const hn_options *options;
    const hn_model *original;
    const hn_model *model; /* with the sizes of "dim" and "shape" */
    hn_prepared subject;
    const hn_runtime *runtime; /* or NULL, and then `no_runtime` says why unless it is "static" */
    const char *no_runtime;
} hn_analysis;

/* analyze_record.c */

typedef struct hn_survey_origin {
    const char *device;
    const char *asked;     /* the versions that answered; NULL if the table did */
    const char *not_asked; /* why the table did, or NULL */
} hn_survey_origin;

/* Fills an entry of "results". */
void hn_put_survey(const hn_prepared *subject, hn_provider provider,
                   const hn_provider_findings *survey, hn_survey_origin origin, json_t *entry);
void hn_put_operator_counts(const hn_prepared *subject, json_t *metadata);

const char *hn_standing_name(hn_node_support standing);

/* analyze_patterns.c */

/* Adds "patterns", "optim_config" and what goes with them, and to the "results" the fixes that the
 * optimizer has. `only` is the provider that --ep named, if it named just one. */
hone_status hn_put_patterns(const hn_analysis *analysis, const char *only, json_t *result,
                            hone_error *err);

#endif
