/* NumPy's array format, read piece by piece from wherever its bytes are kept. */
#ifndef HN_DATA_FORMATS_NPY_H
#define HN_DATA_FORMATS_NPY_H

#include "tensor/tensor.h"

/* Nothing larger is unpacked or generated at once. */
#define HN_LARGEST_SAMPLE ((size_t)2 << 30)

/* The bytes of one .npy file. `read` is asked only for a range within `size`. */
typedef struct hn_stream {
    hone_status (*read)(void *source, uint64_t offset, void *buffer, size_t size, hone_error *err);
    void *source;
    uint64_t size;
} hn_stream;

typedef struct hn_array {
    hn_dtype dtype;
    int rank;
    const int64_t *dims;

    hn_stream stream;
    uint64_t start;   /* of the elements in the stream */
    size_t item_size; /* in bytes */
    bool big_endian, unicode;
    const hn_tensor *whole; /* an array in Fortran order, read at once and turned; else NULL */
} hn_array;

/* Reads the header. Messages name neither the file nor the array. */
hone_status hn_array_open(hn_arena *arena, hn_stream stream, hn_array *out, hone_error *err);

/* The elements from `first` on, in C order, as a tensor of the given shape. */
hone_status hn_array_read(const hn_array *array, size_t first, int rank, const int64_t *dims,
                          hn_arena *arena, const hn_tensor **out, hone_error *err);

#endif
