/* The options of a build. */
#ifndef HN_OPTIONS_OPTIONS_BUILD_H
#define HN_OPTIONS_OPTIONS_BUILD_H

#include "os/path.h"

enum { HN_DEFAULT_OPTIM_ITERATIONS = 3 };

typedef struct hn_build_choices {
    bool for_size; /* the goal is the smallest model, not the fastest */
    bool no_compile, rebuild, trust_config;
    bool compile_asked, no_search; /* only a config sets these two */
    int64_t time_limit;            /* of the whole build, in seconds; 0 for none */
    int64_t max_optim_iterations;  /* rounds of analyzing and optimizing; 0 for the default */
} hn_build_choices;

static inline int hn_optim_iterations(const hn_build_choices *build)
{
    return build->max_optim_iterations ? (int)build->max_optim_iterations
                                       : HN_DEFAULT_OPTIM_ITERATIONS;
}

static inline const char *hn_goal_name(const hn_build_choices *build)
{
    return build->for_size ? "size" : "latency";
}

#endif
