/* What the runtime's own optimizer makes of a model at each of its levels. */
#ifndef HN_COMMANDS_PERF_LEVELS_H
#define HN_COMMANDS_PERF_LEVELS_H

#include "commands/perf/setups.h"
#include "format/write_guard.h"

/* Fails unless the files of "save-levels" may be written. */
hone_status hn_levels_check(const hn_model *model, const hn_write_guard *guard, hn_setups setups,
                            const char *folder, hone_error *err);

/* Adds "nodes" and "operators", or an "error" if the runtime cannot write its graph. Unless
 * `folder` is NULL the graph is saved there, and its "path" added; only that can fail. */
hone_status hn_put_level(json_t *object, const hn_model *model, const hn_setup *setup,
                         const hn_write_guard *guard, const char *folder, hone_error *err);

#endif
