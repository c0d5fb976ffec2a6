/* A first run in a child process, so that a candidate that crashes the runtime costs only itself.
 */
#ifndef HN_BUILD_SCREEN_H
#define HN_BUILD_SCREEN_H

#include "commands/common/bench.h"
#include "search/testbed.h"

typedef struct hn_screen {
    const hn_bench *bench;
    const hn_model *original;
    const hn_testbed *bed;
    hn_map harmless; /* the kinds of operator that have run; give it its arena */
} hn_screen;

/* How the child died, or NULL. Any milder failure shows when the model is loaded here. On the CPU
 * only a model with an operator that has not run yet is screened. */
const char *hn_screen_model(hn_screen *s, hn_arena *arena, const hn_model *model);

#endif
