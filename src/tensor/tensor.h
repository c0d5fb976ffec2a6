/* Dense tensors. Once filled a tensor never changes, so models and their copies share them. */
#ifndef HN_TENSOR_TENSOR_H
#define HN_TENSOR_TENSOR_H

#include "os/file.h"
#include "tensor/dtype.h"

typedef struct hn_tensor {
    hn_dtype dtype;
    int rank;
    const int64_t *dims;
    size_t count;
    /* Laid out as ONNX's raw_data. Bytes in a mapped file are seldom aligned, so never cast this
     * pointer: read through the functions below or memcpy. */
    const uint8_t *data;
    size_t size;
    const hn_bytes *strings; /* in place of data, for HN_STRING */
    const hn_mapping *file;  /* the file that data points into, or NULL */
    /* How the file spelled the tensor, known to src/format alone. NULL for a computed one. */
    const struct hn_tensor_origin *origin;
} hn_tensor;

/* Elements and bytes for a shape. False if a dimension is negative or a product overflows. */
bool hn_tensor_measure(hn_dtype dtype, int rank, const int64_t *dims, size_t *count, size_t *size);

/* Zeroed. Fill it through hn_tensor_data() or hn_tensor_strings() before sharing it. */
hn_tensor *hn_tensor_new(hn_arena *arena, hn_dtype dtype, int rank, const int64_t *dims);
void *hn_tensor_data(hn_tensor *fresh); /* aligned */
hn_bytes *hn_tensor_strings(hn_tensor *fresh);

hn_tensor *hn_tensor_scalar(hn_arena *arena, hn_dtype dtype, double value);
hn_tensor *hn_tensor_filled(hn_arena *arena, hn_dtype dtype, int rank, const int64_t *dims,
                            double value);
hn_tensor *hn_tensor_int64s(hn_arena *arena, const int64_t *values, size_t count); /* rank 1 */

/* The same elements under another shape of the same count, without a copy. */
hn_tensor *hn_tensor_reshaped(hn_arena *arena, const hn_tensor *tensor, int rank,
                              const int64_t *dims);

/* One element of any integer, bool or float type. A float saturates on its way to an integer. */
double hn_tensor_double(const hn_tensor *tensor, size_t index);
int64_t hn_tensor_int(const hn_tensor *tensor, size_t index);

/* `count` elements from `first` on. */
void hn_tensor_read_doubles(const hn_tensor *tensor, size_t first, size_t count, double *out);
void hn_tensor_read_floats(const hn_tensor *tensor, size_t first, size_t count, float *out);

/* For the plain types. An integer too wide for the type wraps. */
void hn_tensor_set_double(hn_tensor *fresh, size_t index, double value);
void hn_tensor_set_int(hn_tensor *fresh, size_t index, int64_t value);
void hn_tensor_write_doubles(hn_tensor *fresh, size_t first, size_t count, const double *values);

/* To a plain type, through int64 between integers and through double otherwise. */
hn_tensor *hn_tensor_convert(hn_arena *arena, const hn_tensor *tensor, hn_dtype dtype);

/* Whether there is at least one element and all have the same bits. For the plain types. */
bool hn_tensor_is_uniform(const hn_tensor *tensor);

/* Whether no element is infinite or NaN. For the plain types. */
bool hn_tensor_is_finite(const hn_tensor *tensor);

bool hn_tensor_same_shape(const hn_tensor *a, const hn_tensor *b);

/* Whether `small` broadcasts to the shape of `large`, apart from leading axes of size 1. */
bool hn_fits_within(const hn_tensor *small, const hn_tensor *large);

/* Same type, shape and bits: 0 and -0 differ, and a NaN equals itself. */
bool hn_tensor_equal(const hn_tensor *a, const hn_tensor *b);

/* Equal for equal tensors. It reads only samples of a large one, so as not to page it in. */
uint64_t hn_tensor_hash(const hn_tensor *tensor);

#endif
