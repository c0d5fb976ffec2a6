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

/* At least one, the level changing fastest. They borrow from the bench. */
hone_status hn_setups_plan(const hn_bench *bench, const hn_repeat_options *repeat, hn_setups *out,
                           hone_error *err);

/* Runs a saved model once in a child process. Returns how that crashed or hung, or NULL: any milder
 * failure shows again when the model is loaded here. */
const char *hn_crash_in_child(const hn_bench *bench, hn_repeat_options repeat, const char *path,
                              double seconds);

/* Where providers or runtimes are compared, does that for each but the CPU's. One that crashes gets
 * a `problem`, and so cannot end the others' timing. */
void hn_setups_screen(const hn_bench *bench, const hn_repeat_options *repeat, const hn_model *model,
                      hn_setups setups);

#endif
