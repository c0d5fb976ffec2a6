/* Running a model, or each model of a folder, and reading the outputs. */
#ifndef HONE_RUN_H
#define HONE_RUN_H

#include <stdint.h>

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the model on each sample of "input-data", or on one that is generated. The result does not
 * pass if the data holds expected outputs and the model gives others. */
HONE_API hone_status hone_run(const hone_model *model, const hone_options *options,
                              hone_result **result, hone_error *err);

/* Runs each model in the folder `path` and below it, or the one model that `path` is, in a process
 * of its own. With `timed` it is timed as by hone_perf(). A model that fails is a row of the
 * result, which then does not pass. The result has a CSV form. */
HONE_API hone_status hone_run_folder(const char *path, bool timed, const hone_options *options,
                                     hone_result **result, hone_error *err);

/* Outputs. Only a result of hone_run() has any. All is borrowed until that result is freed. */

typedef struct hone_datum hone_datum;

typedef enum hone_datum_kind {
    HONE_DATUM_NONE = 0, /* an empty optional; a full one is what it holds */
    HONE_DATUM_TENSOR = 1,
    HONE_DATUM_SEQUENCE = 2,
    HONE_DATUM_MAP = 3 /* has two items: a tensor of its keys, and one of its values */
} hone_datum_kind;

/* The `index`th output for a sample, or NULL if either is past the last. `name` may be NULL. */
HONE_API const hone_datum *hone_result_output(const hone_result *result, size_t sample,
                                              size_t index, const char **name);

/* Writes the outputs as an .npz file that NumPy loads without pickle. Those of a
 * hone_run_folder() with "elements" go to a .csv file. */
HONE_API hone_status hone_result_save_outputs(const hone_result *result, const char *path,
                                              hone_error *err);

HONE_API hone_datum_kind hone_datum_kind_of(const hone_datum *datum);

/* Of a sequence or a map; NULL past the last. */
HONE_API const hone_datum *hone_datum_item(const hone_datum *datum, size_t index);

/* A tensor's elements, laid out as ONNX's raw_data; NULL for strings. `type` gets a number of
 * TensorProto.DataType, or 0 if the datum is no tensor. Any of the last four may be NULL. */
HONE_API const void *hone_datum_tensor(const hone_datum *datum, int *type, size_t *rank,
                                       const int64_t **dims, size_t *bytes);

/* An element of a tensor of strings, which is not terminated; NULL past the last. */
HONE_API const char *hone_datum_string(const hone_datum *datum, size_t index, size_t *size);

/* Whether `path` is the model's file or holds its external data, so that writing there would
 * destroy it. */
HONE_API bool hone_model_uses_file(const hone_model *model, const char *path);

#ifdef __cplusplus
}
#endif

#endif
