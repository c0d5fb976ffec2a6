/* The types of values. They are immutable and shared. */
#ifndef HN_IR_TYPE_H
#define HN_IR_TYPE_H

#include "ir/dim.h"
#include "tensor/tensor.h"

typedef struct hn_shape {
    bool ranked; /* if not, nothing is known and rank is 0 */
    int rank;
    const hn_dim *dims;
} hn_shape;

typedef enum hn_type_kind {
    HN_TYPE_UNKNOWN,
    HN_TYPE_TENSOR,
    HN_TYPE_SPARSE,
    HN_TYPE_SEQUENCE,
    HN_TYPE_MAP,
    HN_TYPE_OPTIONAL,
    HN_TYPE_OPAQUE
} hn_type_kind;

typedef struct hn_type {
    hn_type_kind kind;
    hn_dtype dtype;              /* of the elements, or of a map's keys; HN_UNDEFINED if unknown */
    hn_shape shape;              /* of a tensor, dense or sparse */
    const struct hn_type *inner; /* what a sequence, map or optional holds; never NULL for them */
    hn_bytes wire; /* the TypeProto as read, which is written back as it is; empty if made here */
} hn_type;

extern const hn_type hn_unknown_type;

/* Copies the dimensions. */
const hn_type *hn_tensor_type(hn_arena *arena, hn_dtype dtype, hn_shape shape);
const hn_type *hn_type_of_tensor(hn_arena *arena, const hn_tensor *tensor);
const hn_type *hn_container_type(hn_arena *arena, hn_type_kind kind, hn_dtype key,
                                 const hn_type *inner);

/* Counted from the front. -1 if it is out of range, or if `rank` is. */
static inline int hn_axis_within(int64_t axis, int rank)
{
    return rank < 0 || axis < -rank || axis >= rank ? -1 : (int)(axis < 0 ? axis + rank : axis);
}

/* Whether the rank and every dimension are provably equal. */
bool hn_shape_same(hn_shape a, hn_shape b);

/* Whether the two say exactly the same, be that little. */
bool hn_type_identical(const hn_type *a, const hn_type *b);

/* Whether no value can be of both types. A negative constant dimension counts as unknown. */
bool hn_type_contradicts(const hn_type *a, const hn_type *b);

/* The number of elements, or -1 unless every dimension is a constant and the product fits. */
int64_t hn_shape_count(hn_shape shape);

/* The same for the axes from `first` on. */
int64_t hn_shape_count_from(hn_shape shape, int first);

/* In the text syntax: "seq", "map". Not for a dense tensor. */
const char *hn_type_word(hn_type_kind kind);

/* In the text syntax: "float[batch,3]", "seq(map(int64, float))". "float[]" has no known rank. */
const char *hn_type_string(hn_arena *arena, const hn_type *type);

#endif
