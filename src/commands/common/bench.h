/* The test bench: where a stage runs models, and on what. Every such stage is given one. */
#ifndef HN_COMMANDS_COMMON_BENCH_H
#define HN_COMMANDS_COMMON_BENCH_H

#include "data/samples.h"
#include "format/write_guard.h"
#include "options/options.h"

#define HN_GENERATED_TO_COMPARE 8

typedef struct hn_bench {
    hn_arena *arena; /* holds the runtime, the samples, and what the stage returns */
    hn_logger logger;
    const hn_write_guard *guard; /* for what it writes; NULL in a place of hone's own */
    double deadline;             /* by hn_wall_time(); 0 for none */

    hn_target_options target;
    hn_child_options children;
    hn_input_options inputs;
    hn_strings states; /* outputs that the user says are fed back */

    const hn_runtime *runtime; /* NULL until hn_bench_open() */
} hn_bench;

/* It lives in `arena`, and borrows from the options. */
hn_bench *hn_bench_new(hn_arena *arena, const hn_options *options, const hn_write_guard *guard);

/* A copy in `arena` that may be changed, and has no runtime yet. */
hn_bench *hn_bench_copy(hn_arena *arena, const hn_bench *bench);

/* Opens the runtime of "ort-lib", with the plugins of "ep-library" and the operators of
 * "custom-ops", unless it is open. */
hone_status hn_bench_open(hn_bench *bench, hone_error *err);

/* Sessions */

/* As a deployment would load a model, on the bench's threads. */
hn_session_options hn_bench_session_on(const hn_bench *bench, hn_provider provider);

/* The same on its provider. */
hn_session_options hn_bench_session(const hn_bench *bench);

/* Like hn_session_open(), but a model that a file still holds is loaded from there, so that the
 * cost is a user's. */
hone_status hn_open_as_saved(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                             hn_session_options options, hn_session **out, hone_error *err);

/* Samples. None of these needs the runtime. */

/* `count` is as in hn_sample_options. */
hone_status hn_bench_open_samples(const hn_bench *bench, const hn_model *model, hn_purpose purpose,
                                  size_t count, hn_samples **out, hone_error *err);

/* To compare on. Unless the user says how many, a file gives all, and otherwise there are
 * `generated`. */
hone_status hn_bench_samples(const hn_bench *bench, const hn_model *model, size_t generated,
                             hn_samples **out, hone_error *err);

/* To time on: all of a file's, or one that is generated. */
hone_status hn_bench_timing_samples(const hn_bench *bench, const hn_model *model, hn_samples **out,
                                    hone_error *err);

/* Why `model` cannot be fed what `reference` is, or NULL. */
const char *hn_input_mismatch(hn_arena *arena, const hn_model *model, const hn_model *reference);

/* The least cosine that passes, where nothing better than a cosine can judge. */
double hn_cosine_limit(const hn_budget *budget);

/* For a stage that does not look at labels. */
hn_budget hn_budget_without_accuracy(const hn_budget *budget);

#endif
