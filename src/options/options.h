/* What the user asks of a stage. Each field is set by the name of its command-line flag. */
#ifndef HN_OPTIONS_OPTIONS_H
#define HN_OPTIONS_OPTIONS_H

#include "base/log.h"
#include "data/held_samples.h"
#include "ir/sizes.h"
#include "options/options_build.h"
#include "options/options_measure.h"
#include "options/options_run.h"
#include "options/options_target.h"
#include "os/path.h"
#include "passes/capabilities.h"
#include "quality/budget.h"
#include "quant/recipe.h"
#include "runtime/catalog.h"

/* An "enable" or a "disable". */
typedef struct hn_capability_choice {
    const char *name; /* as the user spelled it */
    bool enabled;
} hn_capability_choice;

typedef struct hn_given {
    const char *name, *value;
    bool is_switch;
} hn_given;

/* A string that was not given is NULL. A copy by value borrows from the original. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are few, and grouped by topic
typedef struct hn_options {
    hn_logger logger;
    HN_VEC(hn_given) given; /* every setting, in order */
    const char *program;    /* the hone program, for child processes */
    int64_t timeout;        /* for one of those, in seconds; 0 leaves it to the stage */
    double deadline;        /* of a build's part, by hn_wall_time(); 0 for none */

    /* The target */
    const char *provider;  /* a full name; NULL unless "ep" or "device" was given */
    const char *device;    /* as given, in lower case */
    hn_strings ep_options; /* each is KEY=VALUE */
    hn_target_choices target;
    bool static_only; /* analyze by tables alone */
    bool all_devices, no_information;
    bool list_ep, list_device, compact; /* of the machine's description */
    const char *ort_lib;
    int64_t threads; /* 0 leaves it to the runtime */

    /* Inputs */
    hn_sizes sizes;
    const char *input_data;        /* a path, or with held_samples their name */
    hn_held_samples *held_samples; /* from memory, so no child process can be given them */
    const char *labels;            /* a path */
    hn_image_options image;
    bool generate_missing; /* the inputs that the samples lack */
    int64_t seed;
    int64_t samples; /* 0 leaves it to the stage */

    /* Optimizing */
    hn_level level;
    int64_t opset;                             /* 0 keeps the model's */
    HN_VEC(hn_capability_choice) capabilities; /* in the order given, so a later one wins */
    const char *config;                        /* a path */
    const char *optim_config;                  /* the path of one that analyze writes */
    const char *why;                           /* a capability */
    hn_strings avoid_ops;
    bool check_optim, no_verify;
    const struct hn_rule *extra_rules; /* a table beside the built-in ones */

    /* Quantizing and building */
    hn_precision precision;
    hn_strings op_types, exclude_nodes;
    hn_budget budget;
    int64_t calibration_samples; /* the most; 0 leaves it to the stage */
    const char *calibration_save;
    hn_strings calibration_load;
    bool no_optimize, no_quant, short_names;
    hn_build_choices build;

    /* Parts of the recipe. Each counts only if it was given, since its default depends on the
     * precision and the provider. */
    hn_dtype weight_type, activation_type;
    hn_range_method method;
    double percentile;
    int64_t block_size;
    bool per_channel, symmetric, reduce_range, bias_correction, equalization;

    /* Evaluating */
    const char *reference_provider; /* a full name */
    const char *reference_device;   /* NULL for the provider's usual one */
    bool per_layer;

    /* Timing */
    int64_t warmup;     /* -1 leaves it to the stage */
    int64_t iterations; /* 0 leaves it to the stage */
    hn_measure_choices measure;
    hn_run_choices run;

    /* Inspecting */
    bool nodes, shapes, check, text;

    /* Saving */
    bool external_data;
    bool overwrite;                     /* given as false, it forbids replacing anything */
    const struct hn_write_guard *guard; /* of the stage; NULL in a place of hone's own */
} hn_options;

extern const hn_options hn_default_options;

/* Copies what it keeps into `arena`. A failure leaves the options as they were. */
hone_status hn_options_set(hn_options *options, hn_arena *arena, const char *name,
                           const char *value, hone_error *err);

/* A copy that may be set further, in `arena`. It still borrows the strings. */
hn_options hn_options_copy(hn_arena *arena, const hn_options *options);

bool hn_option_given(const hn_options *options, const char *name);

static inline bool hn_has_budget(const hn_options *options)
{
    return hn_budget_is_stated(&options->budget);
}

static inline bool hn_states_limit(const hn_options *options, hn_measure_id measure)
{
    return options->budget.stated[measure];
}

const char *hn_method_name(hn_range_method method);
const char *hn_level_name(hn_level level);
const char *hn_precision_name(hn_precision precision);

#endif
