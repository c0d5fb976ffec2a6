/* The testbed that the user's options come to. */
#ifndef HN_COMMANDS_COMMON_TESTBED_H
#define HN_COMMANDS_COMMON_TESTBED_H

#include "commands/common/bench.h"
#include "search/testbed.h"

/* With `options` on the CPU, but the original on "reference-ep". That the original cannot be run is
 * a failure only if the user gave a budget, samples or a runtime that would then go unused. The
 * testbed lives in `arena`, and needs closing even after a failure. */
hone_status hn_testbed_open(hn_arena *arena, const hn_model *original, const hn_options *options,
                            hn_sample_use use, hn_testbed *out, hone_error *err);

/* That of a build. It shares out the samples alike for a search and for the recipe that won it. New
 * models run on the options' provider if `on_target`, and else on the CPU too. For the time limit
 * it may set "calibration-samples" in `options`, which must outlive it. */
hone_status hn_testbed_open_for_build(hn_arena *arena, const hn_model *original,
                                      hn_options *options, bool on_target, hn_schedule schedule,
                                      hn_testbed *out, hone_error *err);

void hn_testbed_close(hn_testbed *bed); /* accepts a zeroed one */

/* Puts a "comparison" into `record`. */
void hn_put_testbed_verdict(json_t *record, const hn_testbed *bed, const hn_verdict *verdict);

#endif
