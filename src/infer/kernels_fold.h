/* What the kernels share. None relies on inference for its memory safety. */
#ifndef HN_INFER_KERNELS_FOLD_H
#define HN_INFER_KERNELS_FOLD_H

#include "infer/kernels.h"
#include "ir/attr.h"
#include "tensor/layout.h"

/* One evaluation of a node. */
typedef struct hn_fold {
    const hn_node *node;
    hn_arena *arena;   /* for results */
    hn_arena *scratch; /* freed afterwards */
    const hn_tensor **outputs;
    const hn_tensor *expected; /* the inferred type and shape of each output, without data */
} hn_fold;

typedef hn_evaluation hn_kernel(const hn_fold *fold);

typedef hn_kernel *const hn_kernels[HN_OP_COUNT];
extern hn_kernels hn_layout_kernels, hn_indexing_kernels, hn_reducing_kernels;
hn_kernel *hn_elementwise_kernel(hn_op op); /* or NULL */

/* NULL if omitted. */
static inline const hn_tensor *hn_fold_input(const hn_fold *fold, int index)
{
    return hn_constant(hn_input(fold->node, index));
}

/* Makes the first output, zeroed, as inference expects it. */
hn_tensor *hn_fold_result(const hn_fold *fold);

/* Sets the first output. NULL stands for HN_NO_KERNEL. */
hn_evaluation hn_fold_return(const hn_fold *fold, const hn_tensor *result);

/* Starts a walk over an operand in the order of the first output. False unless it broadcasts. */
bool hn_fold_walk(const hn_fold *fold, const hn_tensor *operand, hn_walk *walk);

/* Brings an axis or index in [-size, size) into [0, size). False for any other. */
static inline bool hn_wrap_index(int64_t *index, int64_t size)
{
    if (*index < 0)
        *index += size;
    return *index >= 0 && *index < size;
}

bool hn_tensor_has_nan(const hn_tensor *tensor);

/* Whether an integer type holds the value once its fraction is dropped. */
bool hn_integer_holds(hn_dtype dtype, double value);

/* Up to here a double holds every integer. ONNX Runtime takes some integers through one. */
#define HN_EXACT_INTEGERS 0x1p53

#endif
