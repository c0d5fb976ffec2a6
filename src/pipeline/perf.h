/* How fast a model loads and runs. */
#ifndef HN_PIPELINE_PERF_H
#define HN_PIPELINE_PERF_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* `reference` may be NULL. */
hone_status hn_perf(const hn_model *model, const hn_model *reference, const hn_options *options,
                    json_t *result, hone_error *err);

#endif
