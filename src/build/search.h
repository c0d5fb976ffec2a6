/* The search of a build: what the options ask of it, and how it gets its models. */
#ifndef HN_BUILD_SEARCH_H
#define HN_BUILD_SEARCH_H

#include "build/make.h"
#include "search/kernels.h"

/* *recipe is the chosen candidate's. Unless `kernels` is NULL, it then searches for a model with
 * those. All live as long as the bench's arena. */
hone_status hn_build_search(const hn_bench *bench, const hn_options *options,
                            const hn_model *original, hn_testbed *bed, hn_search_result *out,
                            hn_kernel_result *kernels, hn_options *recipe, hone_error *err);

#endif
