/* How fast a model loads and runs.
 *
 * Options: "warmup", "iterations", "duration", "loads", "threads", "batch-size" (1,4,8), "levels",
 * "save-levels" (a folder), "op-tracing", "trace" (a file), "monitor", "bind", "ep" (several, or
 * all), "ort-lib" (several), and those of the inputs.
 *
 * docs/perf.md lays out the document. A row that cannot be timed holds an "error" and makes
 * "passed" false; if no row can be, the stage fails. */
#ifndef HN_COMMANDS_PERF_PERF_H
#define HN_COMMANDS_PERF_PERF_H

#include "base/document.h"
#include "options/options.h"

/* `reference` may be NULL. */
hone_status hn_perf(const hn_model *model, const hn_model *reference, const hn_options *options,
                    json_t *result, hone_error *err);

#endif
