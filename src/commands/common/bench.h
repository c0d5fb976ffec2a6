/* What the stages that run models share: the options as the runtime's layers take them, and
 * measurements as they appear in every result. */
#ifndef HN_COMMANDS_COMMON_BENCH_H
#define HN_COMMANDS_COMMON_BENCH_H

#include "base/document.h"
#include "measure/benchmark.h"
#include "measure/compare.h"
#include "options/options.h"

#define HN_GENERATED_TO_COMPARE 8

typedef struct hn_bench {
    hn_arena *arena; /* holds the runtime, and every session and sample */
    const hn_options *options;
    const hn_runtime *runtime;
} hn_bench;

hone_status hn_bench_open(hn_arena *arena, const hn_options *options, hn_bench *out,
                          hone_error *err);

/* As a deployment would, on the threads that the options name. */
hn_session_options hn_session_on(hn_provider provider, const hn_options *options);
/* The same on their provider. */
hn_session_options hn_bench_session(const hn_bench *bench);

/* Loads the model in that way. */
hone_status hn_bench_load(const hn_bench *bench, const hn_model *model, hn_session **out,
                          hone_error *err);

/* The same, but a model that a file still holds is loaded from there, so that the cost is a
 * user's. */
hone_status hn_bench_load_saved(const hn_bench *bench, const hn_model *model, hn_session **out,
                                hone_error *err);

/* The same with any options. */
hone_status hn_open_as_saved(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                             hn_session_options options, hn_session **out, hone_error *err);

/* Samples to time on: all of a file's, or one that is generated. It needs no runtime. */
hone_status hn_bench_timing_samples(const hn_bench *bench, const hn_model *model, hn_samples **out,
                                    hone_error *err);

/* The samples that the options name; `count` is as in hn_sample_options. */
hone_status hn_bench_open_samples(const hn_bench *bench, const hn_model *model, hn_purpose purpose,
                                  size_t count, hn_samples **out, hone_error *err);

/* Samples to compare on. Unless the user says how many, a file gives all, and otherwise there are
 * `generated`. */
hone_status hn_bench_samples(const hn_bench *bench, const hn_model *model, size_t generated,
                             hn_samples **out, hone_error *err);

/* Why `model` cannot be fed what `reference` is, or NULL. */
const char *hn_input_mismatch(hn_arena *arena, const hn_model *model, const hn_model *reference);

/* The least cosine that passes, where nothing better than a cosine can judge. */
double hn_cosine_limit(const hn_options *options);

/* Adds "generated_inputs", and as "generated" those that were added to a user's samples. */
void hn_put_generated(json_t *object, const hn_samples *samples);

/* Adds "latency_ms" and the other figures of a run. */
void hn_put_timing(json_t *object, const hn_timing *timing);

void hn_put_speedup(json_t *parent, const char *key, hn_speedup speedup, hn_speed_verdict verdict);

/* Adds, under `key`, the speed-up of one standing of a contest over another, with its "verdict". */
void hn_put_verdict(json_t *parent, const char *key, const hn_benchmark_result *before,
                    const hn_benchmark_result *after);

void hn_put_inputs(json_t *parent, const hn_record *inputs); /* their types, as "inputs" */

/* Adds "nodes" and "bytes". */
void hn_put_size(json_t *object, const hn_model *model);

#endif
