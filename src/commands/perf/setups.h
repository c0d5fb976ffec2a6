/* The ways in which perf runs a model: each runtime, provider and level that the options name. */
#ifndef HN_COMMANDS_PERF_SETUPS_H
#define HN_COMMANDS_PERF_SETUPS_H

#include "commands/common/bench.h"

typedef struct hn_setup {
    const hn_runtime *runtime;
    const char *provider; /* in full, the CPU's too */
    const char *device;   /* "cpu", "gpu" or "npu"; NULL if the provider does not say */
    hn_level level;
    hn_session_options session;
    const char *problem; /* why the provider does not run here, or NULL */
    /* What tells it from the other setups, such as "openvino basic"; "" if there are none. */
    const char *label;
} hn_setup;

typedef HN_VEC(hn_setup) hn_setups;

/* At least one, the level changing fastest. They borrow from `options`. */
hone_status hn_setups_plan(hn_arena *arena, const hn_options *options, hn_setups *out,
                           hone_error *err);

/* Where providers or runtimes are compared, runs the model once on each but the CPU's in a child
 * process. One that crashes or hangs there gets a `problem`, and so cannot end the others' timing.
 */
void hn_setups_rehearse(hn_arena *arena, const hn_options *options, const hn_model *model,
                        hn_setups setups);

/* Adds "label", "runtime_version", "runtime_path", "provider", "device" and "level". */
void hn_put_setup(json_t *object, const hn_setup *setup);

#endif
