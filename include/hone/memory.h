/* Models and samples in memory. */
#ifndef HONE_MEMORY_H
#define HONE_MEMORY_H

#include <stdint.h>

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads a serialized ModelProto, or ONNX's text syntax. The bytes are copied. External data is
 * mapped from `folder`, and refused if that is NULL. The caller owns *out, NULL on failure. */
HONE_API hone_status hone_model_from_bytes(hone_model **out, const void *bytes, size_t size,
                                           const char *folder, hone_error *err);

/* A serialized ModelProto with every weight inside, so of at most 2 GB. Give *bytes to
 * hone_free(). */
HONE_API hone_status hone_model_to_bytes(const hone_model *model, void **bytes, size_t *size,
                                         hone_error *err);

/* How many bytes that would be, without making them. The graph may be incomplete. */
HONE_API hone_status hone_model_size(const hone_model *model, uint64_t *size, hone_error *err);

/* A separate handle, which may go to another thread and outlive `model`. The two share their
 * weights, which never change, so a copy costs only its graph. The caller owns *out. */
HONE_API hone_status hone_model_copy(hone_model **out, const hone_model *model, hone_error *err);

/* Gives one input of one sample, in place of the option "input-data". Samples count from 0 without
 * gaps. A sample is one run's inputs; one that lacks its batch axis gets one of size 1. The name
 * "labels" gives the right answers, as many for each sample; other spare names are ignored.
 *
 * `type` is a TensorProto.DataType, such as 1 for float, and is converted as a file's would be.
 * `data` is copied. It is laid out as TensorProto.raw_data; strings each end in a NUL. */
HONE_API hone_status hone_options_add_input(hone_options *options, size_t sample, const char *name,
                                            int type, const int64_t *dims, size_t rank,
                                            const void *data, size_t size, hone_error *err);

/* For the bytes and lists that calls hand over. Accepts NULL. */
HONE_API void hone_free(void *memory);

#ifdef __cplusplus
}
#endif

#endif
