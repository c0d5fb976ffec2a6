/* The formats that samples and labels are read from. A new format is a file in this folder, and a
 * row of the table in readers.c. Messages of readers do not name the file. */
#ifndef HN_DATA_FORMATS_READERS_H
#define HN_DATA_FORMATS_READERS_H

#include "data/dataset.h"
#include "data/formats/label_table.h"

/* A file or a folder to read. What a reader makes of it lives as long as the arena. */
typedef struct hn_data_source {
    hn_arena *arena;
    const char *path;
    const hn_model_inputs *inputs; /* must last as long as the arena */
    hn_image_options image;
    const hn_logger *logger;

    /* These are filled in for the reader. */
    hn_bytes bytes;     /* none for a folder */
    const char *text;   /* as UTF-8, for a format that is text */
    bool has_extension; /* one of the format's */
} hn_data_source;

/* Both find the reader that recognizes the source, and call it. */
hone_status hn_read_samples(hn_data_source source, hn_dataset *out, hone_error *err);
hone_status hn_read_labels(hn_data_source source, hn_label_table *out, hone_error *err);

/* What a path holds, as far as that shows without reading it. What cannot be opened counts as
 * tensors, whose readers say why. */
typedef enum hn_storage {
    HN_OF_TENSORS,
    HN_OF_FILES, /* a picture, or a folder */
    HN_OF_ANYTHING_ELSE
} hn_storage;

hn_storage hn_storage_of(hn_arena *arena, const char *path);

/* Whether a file of that name is read as part of a folder of samples. */
bool hn_is_sample_in_folder(const char *name);

/* The functions in the table. A reader of folders leaves the count at 0 if it finds nothing. */
typedef bool hn_data_recognizer(const hn_data_source *source);
typedef hone_status hn_sample_reader(const hn_data_source *source, hn_dataset *out,
                                     hone_error *err);
typedef hone_status hn_label_reader(const hn_data_source *source, hn_label_table *out,
                                    hone_error *err);

hn_data_recognizer hn_is_test_data, hn_is_numpy, hn_is_images, hn_is_json;
hn_sample_reader hn_test_data_samples, hn_numpy_samples, hn_image_samples, hn_json_lines_samples,
    hn_json_samples, hn_csv_samples;
hn_label_reader hn_numpy_labels, hn_json_labels, hn_csv_labels;

/* The output_N.pb files of a folder of ONNX's test data. `outputs` describes the model's. */
hone_status hn_test_data_outputs(hn_arena *arena, const char *folder,
                                 const hn_model_inputs *outputs, hn_record *out, hone_error *err);

/* Any number of generated pictures, prepared as images from files are. `path` is not used. */
hone_status hn_generated_image_samples(const hn_data_source *source, uint64_t seed, hn_dataset *out,
                                       hone_error *err);

#endif
