/* The options of timing. */
#ifndef HN_OPTIONS_OPTIONS_MEASURE_H
#define HN_OPTIONS_OPTIONS_MEASURE_H

#include "os/path.h"

typedef struct hn_batch_sizes {
    const int64_t *items; /* each once, in the order given */
    size_t count;
} hn_batch_sizes;

typedef struct hn_measure_choices {
    hn_batch_sizes batch_sizes;
    double duration; /* in seconds, at each batch size; 0 leaves it to the stage */
    int64_t loads;   /* 0 leaves it to the stage */
    int64_t top_k;   /* the slowest nodes to show; 0 leaves it to the view */
    bool levels, op_tracing, monitor;
    const char *save_levels; /* a folder */
    const char *trace;       /* a path */
} hn_measure_choices;

static inline bool hn_wants_levels(const hn_measure_choices *choices)
{
    return choices->levels || choices->save_levels;
}

#endif
