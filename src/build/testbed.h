/* The testbed of a build, which judges many times over and also times. */
#ifndef HN_BUILD_TESTBED_H
#define HN_BUILD_TESTBED_H

#include "commands/common/testbed.h"

/* It shares out the samples alike for a search and for the recipe that won it. New models run on
 * the bench's provider if `on_target`, and else on the CPU. `bed` is as for hn_testbed_open(). For
 * the time limit it may set the options' "calibration-samples". */
hone_status hn_build_testbed_open(const hn_bench *bench, const hn_model *original,
                                  hn_options *options, bool on_target, hn_testbed *bed,
                                  hone_error *err);

#endif
