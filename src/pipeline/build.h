/* The whole pipeline: optimize, quantize, compare, time, and choose. */
#ifndef HN_PIPELINE_BUILD_H
#define HN_PIPELINE_BUILD_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* Writes no file until every stage is done. */
hone_status hn_build(const hn_model *model, const char *folder, const hn_options *options,
                     json_t *result, hone_error *err);

#endif
