/* hone makes ONNX models small and fast, and proves them against the original.
 *
 * Paths and text are UTF-8. No call prints or exits. Separate handles may be used from separate
 * threads; one handle belongs to one thread at a time. */
#ifndef HONE_HONE_H
#define HONE_HONE_H

#include <stdbool.h>
#include <stddef.h>

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hone_model hone_model;
typedef struct hone_options hone_options;
typedef struct hone_result hone_result;

/* "MAJOR.MINOR.PATCH", in static storage. */
HONE_API const char *hone_version(void);

/* Options. Wherever a call takes them, NULL means the defaults. One object may serve every stage:
 * each ignores the options that it has no use for, unless that would hide a mistake. */

/* The caller owns *out, which is NULL on failure. */
HONE_API hone_status hone_options_new(hone_options **out, hone_error *err);

/* Sets an option by the name of its command-line flag, without the dashes: ("level", "basic").
 * A switch takes "true" or "false". A repeatable option such as "dim" gains a value with each
 * call. Both strings are copied. */
HONE_API hone_status hone_options_set(hone_options *options, const char *name, const char *value,
                                      hone_error *err);

/* For bindings: the name of the `index`th option that a stage takes, or NULL past the last. `stage`
 * is its function's name without "hone_", or "perf_folder" for a timed hone_run_folder(). Unless it
 * is NULL, *type gets the kind of value, such as "integer" or "paths". All is in static storage. */
HONE_API const char *hone_stage_option(const char *stage, size_t index, const char **type);

typedef enum hone_log_level {
    HONE_LOG_DEBUG = 0,
    HONE_LOG_INFO = 1,
    HONE_LOG_WARNING = 2
} hone_log_level;

/* The strings last for the call only. They may hold names from a model, unescaped. */
typedef void hone_log_fn(void *user, hone_log_level level, const char *stage, const char *message);

HONE_API void hone_options_set_log(hone_options *options, hone_log_fn *log, void *user);

/* `done` of the `total` steps of a long task, such as "calibrating", are behind. It is called on
 * the caller's thread, and last with `done` equal to `total` unless the stage fails. */
typedef void hone_progress_fn(void *user, const char *task, size_t done, size_t total);

HONE_API void hone_options_set_progress(hone_options *options, hone_progress_fn *progress,
                                        void *user);

/* Asked often, on the caller's thread. Once it answers true the stage stops, changes no model,
 * leaves no partial file, and fails with HONE_ERROR_CANCELLED. One load or run of a model on the
 * runtime is not interrupted. */
typedef bool hone_cancel_fn(void *user);

HONE_API void hone_options_set_cancel(hone_options *options, hone_cancel_fn *cancel, void *user);

/* A hone_cancel_fn for hosts whose own callbacks are slow, such as an interpreter. `flag` points to
 * a byte, which any thread sets to stop the stage. */
HONE_API bool hone_cancel_on_flag(void *flag);

HONE_API void hone_options_free(hone_options *options); /* accepts NULL */

/* Models */

/* Opens an ONNX file, or one in ONNX's text syntax. Weights stay mapped, so the file must not be
 * overwritten in place until hone_model_free(). The caller owns *out, which is NULL on failure. */
HONE_API hone_status hone_model_open(hone_model **out, const char *path, hone_error *err);

/* Saves through a temporary file: `path` may be the source, and survives a failure intact. See
 * files.h for what is never replaced. */
HONE_API hone_status hone_model_save(const hone_model *model, const char *path,
                                     const hone_options *options, hone_error *err);

HONE_API void hone_model_free(hone_model *model); /* accepts NULL */

/* Stages. Each hands the caller a result in *result, which is NULL on failure; pass NULL for
 * `result` to do without. A stage that changes a model leaves it as it was on failure. */

HONE_API hone_status hone_inspect(const hone_model *model, const hone_options *options,
                                  hone_result **result, hone_error *err);

/* Simplifies and fuses, and unless "no-verify" is set proves the outcome on ONNX Runtime. */
HONE_API hone_status hone_optimize(hone_model *model, const hone_options *options,
                                   hone_result **result, hone_error *err);

/* Lists the capabilities of hone_optimize() and their rules. */
HONE_API hone_status hone_capabilities(hone_result **result, hone_error *err);

HONE_API hone_status hone_quantize(hone_model *model, const hone_options *options,
                                   hone_result **result, hone_error *err);

/* Runs both models on the same inputs and measures how far `model` is from `reference`. */
HONE_API hone_status hone_compare(const hone_model *model, const hone_model *reference,
                                  const hone_options *options, hone_result **result,
                                  hone_error *err);

/* Counts how often `model`, and `reference` unless that is NULL, is right on labelled samples. */
HONE_API hone_status hone_accuracy(const hone_model *model, const hone_model *reference,
                                   const hone_options *options, hone_result **result,
                                   hone_error *err);

/* Times `model`, interleaved with `reference` unless that is NULL. */
HONE_API hone_status hone_perf(const hone_model *model, const hone_model *reference,
                               const hone_options *options, hone_result **result, hone_error *err);

/* Finds the best model within the budget, compiles it, and writes `model.onnx` and its records to
 * `folder`. What an earlier build left there is reused if nothing has changed, and else stays as it
 * is until all is done. */
HONE_API hone_status hone_build(const hone_model *model, const char *folder,
                                const hone_options *options, hone_result **result, hone_error *err);

/* Says of each node whether the providers of "ep" can run it, and which fusions the model allows.
 */
HONE_API hone_status hone_analyze(const hone_model *model, const hone_options *options,
                                  hone_result **result, hone_error *err);

/* Writes to `path` a model that the provider of "ep" loads without compiling. */
HONE_API hone_status hone_compile(const hone_model *model, const char *path,
                                  const hone_options *options, hone_result **result,
                                  hone_error *err);

/* Lists the providers that hone_compile() can work for, and whether each is at hand. */
HONE_API hone_status hone_compilers(const hone_options *options, hone_result **result,
                                    hone_error *err);

/* Describes this machine and the ONNX Runtime found on it. */
HONE_API hone_status hone_system(const hone_options *options, hone_result **result,
                                 hone_error *err);

/* Results */

typedef enum hone_format {
    HONE_FORMAT_TEXT = 0, /* for a terminal; control codes in names are escaped */
    HONE_FORMAT_JSON = 1,
    HONE_FORMAT_CSV = 2, /* of timings and of runs over a folder */
    HONE_FORMAT_HTML = 3 /* of a report */
} hone_format;

/* False when the stage ran and its answer is no: models differ, a budget was missed. */
HONE_API bool hone_result_passed(const hone_result *result);

/* *text is borrowed until the result is freed. */
HONE_API hone_status hone_result_render(hone_result *result, hone_format format, const char **text,
                                        hone_error *err);

/* Writes the result to a file, through a temporary one. */
HONE_API hone_status hone_result_save(hone_result *result, hone_format format, const char *path,
                                      hone_error *err);

HONE_API void hone_result_free(hone_result *result); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
