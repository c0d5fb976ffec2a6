/* The options of a build. */
#ifndef HN_PIPELINE_OPTIONS_BUILD_H
#define HN_PIPELINE_OPTIONS_BUILD_H

#include "base/path.h"

typedef struct hn_build_choices {
    bool for_size; /* the goal is the smallest model, not the fastest */
    bool no_compile, rebuild;
    int64_t time_limit; /* of the search, in seconds; 0 for none */
} hn_build_choices;

#endif
