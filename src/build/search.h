/* The search of a build: what the options ask of it, and how it gets its models. */
#ifndef HN_BUILD_SEARCH_H
#define HN_BUILD_SEARCH_H

#include "build/make.h"

/* Refuses flags that no search could obey. */
hone_status hn_build_search_check(const hn_options *options, hone_error *err);

/* *recipe is the winner's. It and *out live as long as the arena. */
hone_status hn_build_search(hn_arena *arena, const hn_model *original, const hn_options *options,
                            hn_testbed *bed, hn_search_result *out, hn_options *recipe,
                            hone_error *err);

#endif
