/* Sizes that the user fixes: `--dim NAME=N` and `--shape INPUT=1x3x224x224`. */
#ifndef HN_IR_SIZES_H
#define HN_IR_SIZES_H

#include "ir/model.h"

typedef struct hn_fixed_dim {
    const char *name;
    int64_t size;
} hn_fixed_dim;

typedef struct hn_fixed_shape {
    const char *input;
    int rank;
    const int64_t *dims;
} hn_fixed_shape;

/* A zeroed one fixes nothing. */
typedef struct hn_sizes {
    HN_VEC(hn_fixed_dim) dims;
    HN_VEC(hn_fixed_shape) shapes;
} hn_sizes;

/* Whether the model's inputs have every name, and the sizes agree with their declared ranks and
 * fixed sizes and with each other. */
hone_status hn_sizes_check(const hn_sizes *sizes, const hn_model *model, hone_error *err);

#endif
