/* Models to and from files: ONNX protobuf, its external data, and ONNX's text syntax.
 *
 * What is read and written back unchanged parses to an equal message. A model that was read is
 * bound (ir/check.h), has no undefined, twice defined or circular value, and keeps its nodes in
 * the file's order, sorted or not. */
#ifndef HN_FORMAT_FORMAT_H
#define HN_FORMAT_FORMAT_H

#include "ir/model.h"

/* Maps a file of either syntax. The caller frees *out, which is NULL on failure. */
hone_status hn_model_open(const char *path, hn_model **out, hone_error *err);

/* The same, but it lives as long as the arena. */
hone_status hn_model_open_in(hn_arena *arena, const char *path, hn_model **out, hone_error *err);
/* From a copy of `content`. Its external data lies in `folder`, which may be NULL. */
hone_status hn_model_from_memory(hn_bytes content, const char *folder, hn_model **out,
                                 hone_error *err);

/* The model keeps nothing of `text`. */
hone_status hn_model_parse_text(hn_bytes text, hn_model **out, hone_error *err);

/* Adds functions, from a text of nothing else. On failure the model can only be freed. */
hone_status hn_model_parse_functions(hn_model *model, hn_bytes text, hone_error *err);

typedef struct hn_save_options {
    bool external_data;                 /* also when the model is small and had none */
    const struct hn_write_guard *guard; /* NULL for a place of hone's own */
} hn_save_options;

/* Writes `path`, and `path`.data if the weights go there; a name ending in .onnxtxt gets the text
 * syntax. `written`, unless NULL, receives the size of both together. */
hone_status hn_model_save(const hn_model *model, const char *path, hn_save_options options,
                          uint64_t *written, hone_error *err);

/* The bytes that saving would write as protobuf, weights included, without writing them. */
uint64_t hn_model_encoded_size(const hn_model *model);

typedef struct hn_external_place {
    const char *location;
    uint64_t offset;
} hn_external_place;

/* Decides where a stored tensor goes: true to refer to it at *place, false to inline it. `owner`
 * is the initializer, or NULL for an attribute's tensor. Called once for each dense tensor that is
 * not of strings. */
typedef bool hn_place_fn(void *user, const hn_value *owner, const hn_tensor *tensor,
                         hn_external_place *place);

/* The model as protobuf in memory. With `place` NULL every tensor is inlined. */
hone_status hn_model_encode(hn_arena *arena, const hn_model *model, hn_place_fn *place, void *user,
                            hn_bytes *out, hone_error *err);

typedef struct hn_print_options {
    size_t most_elements; /* longer tensors are shown as {...}, which cannot be read back; 0: all */
} hn_print_options;

/* False if the text leaves out some tensor's elements, and so cannot be read back. */
bool hn_model_print(hn_text *text, const hn_model *model, hn_print_options options);

/* A lone TensorProto, as in ONNX's test data. It may point into `bytes`. `name` may be NULL. */
hone_status hn_tensor_decode(hn_arena *arena, hn_bytes bytes, const hn_tensor **out,
                             const char **name, hone_error *err);

#endif
