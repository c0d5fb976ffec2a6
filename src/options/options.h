/* What the user asks for, in small structs of which each stage takes those that it needs.
 * table.c says which option sets which field. A string that was not given is NULL. */
#ifndef HN_OPTIONS_OPTIONS_H
#define HN_OPTIONS_OPTIONS_H

#include "base/log.h"
#include "data/held_samples.h"
#include "data/prepared_samples.h"
#include "ir/sizes.h"
#include "options/table.h"
#include "passes/capabilities.h"
#include "quality/budget.h"
#include "quant/recipe.h"
#include "runtime/catalog.h"

/* A switch whose default depends on other things. */
typedef enum hn_toggle { HN_UNSAID, HN_ON, HN_OFF } hn_toggle;

/* Which runtime and provider run a model. */
typedef struct hn_target_options {
    const char *provider;  /* a full name; NULL unless "ep" or "device" was given */
    const char *device;    /* in lower case */
    hn_strings settings;   /* of the provider; each is KEY=VALUE */
    hn_strings providers;  /* every one that "ep" named, in full and once */
    bool all;              /* "all" was among them */
    bool several;          /* the last "ep" named more than one, which few stages allow */
    hn_strings libraries;  /* of plugins */
    hn_strings custom_ops; /* libraries of operators */
    bool no_kernels;       /* hone's own are neither loaded nor built for */
    hn_strings runtimes;   /* ONNX Runtime's libraries. Only perf takes more than the last. */
    int64_t threads;       /* 0 leaves it to the runtime */
    const char *reference_provider; /* that runs the original */
    const char *reference_device;   /* NULL for that provider's usual one */
} hn_target_options;

/* The first that hone knows for the kind of device, in full. */
const char *hn_usual_provider(const char *device);

/* Fails if the provider of that full name is known to have no such device. */
hone_status hn_check_device(const char *name, const char *device, hone_error *err);

/* NULL leaves it to hone to find one. */
static inline const char *hn_named_runtime(const hn_target_options *target)
{
    return target->runtimes.count ? target->runtimes.items[target->runtimes.count - 1] : NULL;
}

/* Then it is an error if the runtime does not open, even where hone could do without it. */
static inline bool hn_names_libraries(const hn_target_options *target)
{
    return target->runtimes.count || target->custom_ops.count;
}

typedef struct hn_child_options {
    const char *program; /* the hone program */
    const char *python;  /* that has hone's extras */
    int64_t timeout;     /* in seconds; 0 leaves it to the stage */
    bool in_process;     /* a provider works in this process, and not in a child */
} hn_child_options;

/* How Hugging Face's packages are to make the samples. */
typedef struct hn_hub_options {
    const char *model_id, *task;
    const char *dataset, *subset, *revision, *split;
    hn_strings columns;
    const char *metric;
} hn_hub_options;

/* What a model is fed. */
typedef struct hn_input_options {
    hn_sizes sizes;
    const char *data;      /* a path, or the name of `held` or of a data set */
    hn_held_samples *held; /* in memory, so no child process can be given them */
    const char *labels;    /* a path */
    hn_image_options image;
    bool generate_missing; /* the inputs that the samples lack */
    int64_t seed;
    int64_t samples; /* 0 leaves it to the stage */
    hn_hub_options hub;

    /* No option sets these two; see commands/common/prepare.h. Either may be NULL. */
    const hn_prepared_samples *prepared;
    const char *processor; /* the folder of the model's tokenizer or processor */
} hn_input_options;

/* Of the prepared samples, as many as the user allows. */
static inline size_t hn_prepared_count(const hn_input_options *inputs)
{
    size_t all = inputs->prepared->count, most = (size_t)inputs->samples;
    return most && most < all ? most : all;
}

/* The samples, if the helper has their labels. */
static inline const hn_prepared_samples *hn_graded_samples(const hn_input_options *inputs)
{
    return inputs->prepared && inputs->prepared->metric.name ? inputs->prepared : NULL;
}

static inline bool hn_is_of_data_set(const hn_input_options *inputs)
{
    return inputs->prepared && inputs->data == inputs->prepared->source;
}

typedef struct hn_capability_choice {
    hn_capability capability;
    bool enabled;
} hn_capability_choice;

typedef struct hn_optimize_options {
    hn_level level;
    int64_t opset;                             /* 0 keeps the model's */
    HN_VEC(hn_capability_choice) capabilities; /* in the order given, so a later one wins */
    hn_strings left_to_runtime;                /* winml's names that stand for no capability */
    hn_strings avoid_ops;
    const struct hn_rule *extra_rules; /* a table beside the built-in ones */
    const char *why;                   /* a capability */
    bool check_optim;
} hn_optimize_options;

/* How to quantize. What is left at zero has a default that depends on the precision. */
typedef struct hn_recipe_options {
    hn_precision precision;
    hn_dtype weight_type, activation_type;
    hn_range_method method;
    double percentile;
    hn_toggle per_channel, symmetric, bias_correction, equalization;
    hn_toggle gptq, float_channels, wide_head;
    hn_activation_scale activation_scale;
    bool reduce_range, short_names;
    bool precision_stated, method_stated, range_stated, scale_stated;
    int64_t block_size;
    int kernel_run; /* as in hn_quant_recipe; no option sets it */
    hn_strings op_types, exclude_nodes, wide_nodes;
    int64_t calibration_samples; /* at most */
    hn_strings calibration_load;
    const char *calibration_save;
} hn_recipe_options;

typedef enum hn_file_format { HN_FORMAT_BY_NAME, HN_FORMAT_ONNX, HN_FORMAT_ORT } hn_file_format;

typedef struct hn_compile_options {
    hn_file_format format;
    bool embed, no_validate;
} hn_compile_options;

typedef HN_VEC(int64_t) hn_batch_sizes; /* each once, in the order given */

typedef enum hn_bind_place { HN_BIND_ON_CPU, HN_BIND_ON_DEVICE } hn_bind_place;

/* How often, and in which ways, a model is run. 0 leaves a number to the stage. */
typedef struct hn_repeat_options {
    int64_t warmup; /* here it is -1 that does so */
    int64_t iterations, loads;
    double duration; /* in seconds, at each batch size */
    hn_batch_sizes batch_sizes;
    hn_bind_place bind;
    bool levels; /* at each level of the runtime's own optimizer */
} hn_repeat_options;

/* What perf shows or writes beside the times. */
typedef struct hn_perf_options {
    bool op_tracing, monitor;
    int64_t top_k;           /* the slowest nodes to show; 0 leaves it to the view */
    const char *save_levels; /* a folder */
    const char *trace;       /* a file */
} hn_perf_options;

/* What "each" takes beside an option's own values. The last three are for "device". */
#define HN_UNVARIED "default"
#define HN_ANY_GPU "gpu-if-any"
#define HN_FAST_GPU "gpu-high-performance"
#define HN_FRUGAL_GPU "gpu-min-power"

bool hn_is_gpu_choice(const char *name, const char *value);

/* The values that one option takes in turn in a run over a folder. */
typedef struct hn_variation {
    const char *name;
    hn_strings values;
    const struct hn_variation *earlier;
} hn_variation;

typedef struct hn_run_options {
    int64_t top;                    /* 0 leaves it to the stage */
    bool elements;                  /* the result holds every element of each output */
    bool every_iteration;           /* it has an entry for each, and not just for the first */
    bool all_figures;               /* the text of a timed folder has all that its CSV has */
    bool only_parts;                /* of the one model in the folder, and no other files */
    const hn_variation *variations; /* the last that "each" gave, or NULL */
} hn_run_options;

typedef struct hn_analyze_options {
    bool static_only; /* by tables alone */
    bool all_devices, no_information;
    const char *optim_config; /* a file to write */
} hn_analyze_options;

typedef struct hn_system_options {
    bool list_ep, list_device, compact, install;
} hn_system_options;

typedef enum hn_goal { HN_FOR_LATENCY, HN_FOR_SIZE } hn_goal;

typedef struct hn_build_options {
    hn_goal goal;
    bool no_quant, no_compile, rebuild, trust_config;
    bool compile_asked, no_search;          /* only a config sets these two */
    int64_t time_limit;                     /* of the whole build, in seconds; 0 for none */
    int64_t max_optim_iterations;           /* rounds of optimizing */
    const struct hn_options *kernel_recipe; /* of the model with kernels, in a record; or NULL */
} hn_build_options;

typedef struct hn_given {
    const hn_option *option;
    const char *value;
} hn_given;

/* All of them: for the public functions, for configs, for a build, which runs every stage, and for
 * a folder's runs, which vary them by name. A copy by value borrows from the original, so
 * hn_options_copy() needs a line for each list that is not of strings. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are few, and grouped by topic
typedef struct hn_options {
    hn_logger logger;
    HN_VEC(hn_given) given; /* every setting as it was spelled, in order */

    hn_target_options target;
    hn_child_options children;
    hn_input_options inputs;
    hn_optimize_options optimize;
    hn_recipe_options recipe;
    hn_budget budget;
    hn_compile_options compile;
    hn_repeat_options repeat;
    hn_perf_options perf;
    hn_run_options run;
    hn_analyze_options analyze;
    hn_system_options system;
    hn_build_options build;
    struct {
        bool nodes, shapes, check, text;
    } inspect;

    const char *config; /* a path */
    bool freeze_weights, no_optimize, no_verify, per_layer, external_data;
    hn_toggle overwrite;
} hn_options;

extern const hn_options hn_default_options;

/* Copies what it keeps into `arena`. A failure leaves the options as they were. */
hone_status hn_options_set(hn_options *options, hn_arena *arena, const char *name,
                           const char *value, hone_error *err);

/* The same for a value from a config, whose key `place` an error names in place of the flag. */
hone_status hn_options_set_at(hn_options *options, hn_arena *arena, hn_given given,
                              const char *place, hone_error *err);

/* The values that set the option's field to what it is now. There are none for the default. */
hn_strings hn_option_values(hn_arena *arena, const hn_options *options, const hn_option *option);

/* A copy that may be set further without changing the original. It still borrows from that. */
hn_options hn_options_copy(const hn_options *options);

/* The last value that was given, or NULL. */
const char *hn_option_given(const hn_options *options, const char *name);

static inline bool hn_stays_float(const hn_options *options)
{
    return options->build.no_quant || options->recipe.precision == HN_PRECISION_FP32;
}

/* Whether they name one precision to quantize to, and leave no search to choose it. */
static inline bool hn_states_quantization(const hn_options *options)
{
    return !hn_stays_float(options) && options->recipe.precision != HN_PRECISION_AUTO;
}

/* A build does for a provider that has a compiler, unless told not to; for another only if a
 * config asks. */
bool hn_build_compiles(const hn_options *options);

/* Each is indexed by the value that it names. */
extern const char *const hn_method_names[], *const hn_activation_scale_names[];
extern const char *const hn_level_names[];
extern const char *const hn_goal_names[];
extern const char *const hn_bind_names[];

#endif
