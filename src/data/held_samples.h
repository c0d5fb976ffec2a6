/* Samples that a host of the library has given from memory. */
#ifndef HN_DATA_HELD_SAMPLES_H
#define HN_DATA_HELD_SAMPLES_H

#include "data/dataset.h"

/* Stands wherever a file's path would, in messages. */
#define HN_HELD_SAMPLES_NAME "(samples in memory)"
#define HN_SAMPLES_TWICE "samples come either from --input-data or from memory, not from both"

/* Each record has tensors under the names that they were given. A zeroed one is empty. */
typedef struct hn_held_samples {
    HN_VEC(hn_record) records;
} hn_held_samples;

/* `tensor` must last as long as the arena. */
hone_status hn_held_samples_add(hn_arena *arena, hn_held_samples *held, size_t sample,
                                const char *name, const hn_tensor *tensor, hone_error *err);

/* Adds to `out` those of the tensors that are inputs, in the inputs' types. */
hone_status hn_fit_sample(hn_arena *arena, const hn_record *given, const hn_model_inputs *inputs,
                          size_t index, hn_record *out, hone_error *err);

/* Checks the names and shapes of every sample. `held` and `inputs` must last as long as the arena.
 */
hone_status hn_held_dataset_open(hn_arena *arena, const hn_held_samples *held,
                                 const hn_model_inputs *inputs, hn_dataset *out, hone_error *err);

#endif
