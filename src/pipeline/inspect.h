/* What a model holds. */
#ifndef HN_PIPELINE_INSPECT_H
#define HN_PIPELINE_INSPECT_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* Reads no weights, so it takes no longer for a large model. */
void hn_inspect(const hn_model *model, const hn_options *options, json_t *result);

#endif
