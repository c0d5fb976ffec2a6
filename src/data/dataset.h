/* Samples that the user has saved. */
#ifndef HN_DATA_DATASET_H
#define HN_DATA_DATASET_H

#include "data/formats/table.h"
#include "data/image/files.h"
#include "data/inputs.h"
#include "os/path.h"
#include "runtime/datum.h"

/* A column, an array or a key that the samples have, which may hold their ids or labels. */
typedef struct hn_data_field {
    const char *title;
    bool is_input;
} hn_data_field;

typedef struct hn_dataset {
    size_t count; /* of samples */
    /* Gives the inputs that the sample has, of their declared types. */
    hone_status (*read)(void *source, size_t index, hn_arena *arena, hn_record *out,
                        hone_error *err);
    void *source;
    const char *const *folders; /* of ONNX's test data, one for each sample; else NULL */

    const char *path;
    size_t rows, batch;          /* the examples in all and in a sample; some may be left over */
    const hn_image_file *images; /* one for each row, or NULL */
    const struct hn_held_samples *held; /* if it is in memory, and `path` only a name */

    HN_VEC(hn_data_field) fields;
    /* Adds a field's values to `out` as text, row after row. It may leave out one that has not
     * just a value for each row. */
    hone_status (*read_field)(void *source, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err);
} hn_dataset;

/* Messages do not name `path`. `inputs` must last as long as the arena. */

/* An .npz or .npy file. */
hone_status hn_array_dataset_open(hn_arena *arena, const char *path, hn_bytes file,
                                  const hn_model_inputs *inputs, const hn_logger *logger,
                                  hn_dataset *out, hone_error *err);

/* Refuses spare keys that look meant for a `missing` input, or are all that there is. `kind` is
 * what the file calls a key, such as "array". */
hone_status hn_check_spare_keys(hn_arena *arena, const char *kind, hn_strings spare,
                                hn_strings missing, bool any_match, hone_error *err);

/* Names those that are neither inputs, ids nor labels. `kind` is what the file calls them. */
void hn_warn_of_unused_fields(hn_arena *arena, const hn_dataset *data, const char *kind,
                              const hn_logger *logger);

/* The first few, for a message. */
const char *hn_quoted_list(hn_arena *arena, hn_strings names);

/* CSV, with any of the usual separators. */
hone_status hn_csv_dataset_open(hn_arena *arena, const char *path, const char *text,
                                const hn_model_inputs *inputs, const hn_logger *logger,
                                hn_dataset *out, hone_error *err);

/* With `has_header`, the first row is known to be one. The rows must last as long as the arena. */
hone_status hn_sheet_dataset_open(hn_arena *arena, const hn_sheet *table, bool has_header,
                                  const hn_model_inputs *inputs, const hn_logger *logger,
                                  hn_dataset *out, hone_error *err);

/* A folder of ONNX's input_N.pb files, or one of test_data_set_N folders that have them. For any
 * other folder it gives a count of 0. */
hone_status hn_proto_dataset_open(hn_arena *arena, const char *path, const hn_model_inputs *inputs,
                                  hn_dataset *out, hone_error *err);

/* The output_N.pb files of one of those folders. `outputs` describes the model's. */
hone_status hn_proto_outputs_read(hn_arena *arena, const char *folder,
                                  const hn_model_inputs *outputs, hn_record *out, hone_error *err);

/* A JSON object from input names to values, a list of such objects, or one on each line. */
hone_status hn_json_dataset_open(hn_arena *arena, const char *path, const char *text,
                                 const hn_model_inputs *inputs, const hn_logger *logger,
                                 hn_dataset *out, hone_error *err);

/* Any number of generated pictures, for the input that looks most like one. */
hone_status hn_picture_dataset_open(hn_arena *arena, const hn_model_inputs *inputs,
                                    hn_image_options options, uint64_t seed,
                                    const hn_logger *logger, hn_dataset *out, hone_error *err);

/* An image, or a folder of them, for the input that looks most like one. */
hone_status hn_image_dataset_open(hn_arena *arena, const char *path, const hn_model_inputs *inputs,
                                  hn_image_options options, const hn_logger *logger,
                                  hn_dataset *out, hone_error *err);

#endif
