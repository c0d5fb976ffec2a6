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

/* NULL if the input's shape is not fixed. */
const hn_fixed_shape *hn_sizes_shape(const hn_sizes *sizes, const char *input);

/* From a dimension's name to its int64_t. A whole shape also fixes the names in it. */
hn_map hn_sizes_by_name(hn_arena *arena, const hn_sizes *sizes, const hn_graph *graph);

#endif
