/* The optimize stage: rewrites, verification and their result document. */
#ifndef HN_PIPELINE_OPTIMIZE_H
#define HN_PIPELINE_OPTIMIZE_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* The caller frees *out, which is NULL on failure. After a dry run it equals `model`. */
hone_status hn_optimize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err);

void hn_list_capabilities(json_t *result);

#endif
