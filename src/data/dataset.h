/* Samples that the user has saved. */
#ifndef HN_DATA_DATASET_H
#define HN_DATA_DATASET_H

#include "base/log.h"
#include "data/inputs.h"
#include "runtime/datum.h"

typedef struct hn_dataset {
    size_t count; /* at least 1 */
    /* Gives the inputs that the sample has, of their declared types. */
    hone_status (*read)(void *source, size_t index, hn_arena *arena, hn_record *out,
                        hone_error *err);
    void *source;
} hn_dataset;

/* Messages do not name `path`. `inputs` must last as long as the arena. */

/* An .npz or .npy file. */
hone_status hn_array_dataset_open(hn_arena *arena, const char *path, const hn_model_inputs *inputs,
                                  const hn_logger *logger, hn_dataset *out, hone_error *err);

/* A folder of ONNX's input_N.pb files, or one of test_data_set_N folders that have them. */
hone_status hn_proto_dataset_open(hn_arena *arena, const char *path, const hn_model_inputs *inputs,
                                  hn_dataset *out, hone_error *err);

#endif
