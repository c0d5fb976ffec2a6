/* What the runtime's own optimizer makes of a model at each of its levels. */
#ifndef HN_COMMANDS_PERF_LEVELS_H
#define HN_COMMANDS_PERF_LEVELS_H

#include "commands/perf/setups.h"

typedef struct hn_level_graph {
    const char *problem;  /* why the runtime cannot write its graph, or NULL */
    hn_strings operators; /* of each node */
    const char *path;     /* where it was saved, or NULL */
} hn_level_graph;

/* Fails unless the files of "save-levels" may be written. */
hone_status hn_levels_check(const hn_model *model, const hn_write_guard *guard, hn_setups setups,
                            const char *folder, hone_error *err);

/* Unless `folder` is NULL the graph is saved there; only that can fail. */
hone_status hn_level_graph_of(const hn_bench *bench, const hn_model *model, const hn_setup *setup,
                              const char *folder, hn_level_graph *out, hone_error *err);

#endif
