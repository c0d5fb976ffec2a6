/* What the options tell the guard of writes. */
#ifndef HN_PIPELINE_GUARD_OPTIONS_H
#define HN_PIPELINE_GUARD_OPTIONS_H

#include "format/write_guard.h"
#include "pipeline/options.h"

/* Adds every file that the options or their config read, and takes their word on --overwrite. */
void hn_guard_options(hn_write_guard *guard, const hn_options *options);

/* Adds a model's file, or a folder of models with their samples, without opening any. */
void hn_guard_models_at(hn_write_guard *guard, const char *path);

#endif
