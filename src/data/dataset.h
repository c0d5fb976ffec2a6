/* Samples that the user has saved, whatever their format. The readers in formats/ make these. */
#ifndef HN_DATA_DATASET_H
#define HN_DATA_DATASET_H

#include "data/image/files.h"
#include "data/inputs.h"
#include "runtime/datum.h"

/* A column, an array or a key that the samples have, which may hold their ids or labels. */
typedef struct hn_data_field {
    const char *title;
    bool is_input;
} hn_data_field;

typedef struct hn_dataset {
    const char *path;
    size_t count;       /* of samples */
    size_t rows, batch; /* the examples in all and in a sample; some may be left over */

    void *source; /* the reader's own state */
    /* Gives the inputs that the sample has, of their declared types. */
    hone_status (*read)(void *source, size_t index, hn_arena *arena, hn_record *out,
                        hone_error *err);

    /* The rest is zero in a format that does not have it. */
    HN_VEC(hn_data_field) fields;
    /* Fills the empty `out` with a field's values as text, row after row. It may give none for a
     * field that does not have one value for each row. */
    hone_status (*read_field)(void *source, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err);
    /* For a format that keeps all its labels in one array. */
    hone_status (*read_labels)(void *source, hn_arena *arena, const hn_tensor **out,
                               hone_error *err);
    size_t typical;                  /* the sample to time a model on */
    const hn_image_file *images;     /* one for each row */
    const char *const *folders;      /* of ONNX's test data, one for each sample */
    const struct hn_members *arrays; /* of an .npz file */
} hn_dataset;

/* The required inputs that are not among the `given` names. */
hn_strings hn_missing_inputs(hn_arena *arena, const hn_model_inputs *inputs, hn_strings given);

/* Refuses spare keys that look like the name of a `missing` input, or are all that there is. `kind`
 * is what the file calls a key, such as "array". */
hone_status hn_check_spare_keys(hn_arena *arena, const char *kind, hn_strings spare,
                                hn_strings missing, bool any_match, hone_error *err);

/* Names those that are neither inputs, ids nor labels. `kind` is what the file calls them. */
void hn_warn_of_unused_fields(hn_arena *arena, const hn_dataset *data, const char *kind,
                              const hn_logger *logger);

/* The first few, for a message. */
const char *hn_quoted_list(hn_arena *arena, hn_strings names);

#endif
