/* What the options tell the guard of writes. */
#ifndef HN_OPTIONS_GUARD_H
#define HN_OPTIONS_GUARD_H

#include "format/write_guard.h"
#include "options/options.h"

/* Adds every file that the options or their config read, and takes their word on --overwrite. */
void hn_guard_options(hn_write_guard *guard, const hn_options *options);

hn_strings hn_files_written_by(hn_arena *arena, const hn_options *options);

/* Adds a model's file, or a folder of models with their samples, without opening any. */
void hn_guard_models_at(hn_write_guard *guard, const char *path);

#endif
