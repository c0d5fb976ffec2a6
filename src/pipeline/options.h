/* What the user asks of a stage. Each field is set by the name of its command-line flag. */
#ifndef HN_PIPELINE_OPTIONS_H
#define HN_PIPELINE_OPTIONS_H

#include "base/log.h"
#include "base/path.h"
#include "ir/sizes.h"
#include "passes/capabilities.h"

#define HN_CPU_PROVIDER "CPUExecutionProvider"

typedef enum hn_precision {
    HN_PRECISION_AUTO,
    HN_PRECISION_FP32,
    HN_PRECISION_DYNAMIC
} hn_precision;

/* An "enable" or a "disable". */
typedef struct hn_capability_choice {
    const char *name; /* as the user spelled it */
    bool enabled;
} hn_capability_choice;

/* A string that was not given is NULL. A copy by value borrows from the original. */
typedef struct hn_options {
    hn_logger logger;

    /* The target */
    const char *provider; /* a full name; NULL unless "ep" or "device" was given */
    const char *ort_lib;
    int64_t threads; /* 0 leaves it to the runtime */

    /* Inputs */
    hn_sizes sizes;
    const char *input_data;
    int64_t seed;
    int64_t samples; /* 0 leaves it to the stage */

    /* Optimizing */
    hn_level level;
    int64_t opset;                             /* 0 keeps the model's */
    HN_VEC(hn_capability_choice) capabilities; /* in the order given, so a later one wins */
    const char *config;                        /* a path */
    const char *why;                           /* a capability */
    bool check_optim, no_verify;
    const struct hn_rule *extra_rules; /* a table beside the built-in ones; no flag sets it */

    /* Quantizing and building */
    hn_precision precision;
    hn_strings op_types, exclude_nodes;
    double min_cosine; /* 0 if the user set no budget */
    bool reduce_range, no_optimize, no_quant;

    /* Timing */
    int64_t warmup;     /* -1 leaves it to the stage */
    int64_t iterations; /* 0 leaves it to the stage */

    /* Inspecting */
    bool nodes, shapes, check, text;

    /* Saving */
    bool external_data;
} hn_options;

extern const hn_options hn_default_options;

/* Copies what it keeps into `arena`. A failure leaves the options as they were. */
hone_status hn_options_set(hn_options *options, hn_arena *arena, const char *name,
                           const char *value, hone_error *err);

const char *hn_level_name(hn_level level);
const char *hn_precision_name(hn_precision precision);

#endif
