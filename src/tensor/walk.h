/* Visits the elements of a tensor in the order of a strided view of it. */
#ifndef HN_TENSOR_WALK_H
#define HN_TENSOR_WALK_H

#include "tensor/tensor.h"

typedef struct hn_walk_axis {
    int64_t size, step, index;
} hn_walk_axis;

/* Axes of size 1 are dropped and contiguous ones merged, so a view of any rank fits. */
typedef struct hn_walk {
    int64_t at;
    int rank; /* at least 1 */
    hn_walk_axis axes[64];
} hn_walk;

/* Indices that lie evenly apart. */
typedef struct hn_run {
    size_t first, count;
    int64_t step;
} hn_run;

/* A view of the one element at `first`. */
void hn_walk_start(hn_walk *walk, int64_t first);

/* Adds an axis inside those so far. The view's count must fit int64_t. */
void hn_walk_add_axis(hn_walk *walk, int64_t size, int64_t step);

/* Starts a view of a tensor of `source` dimensions that is broadcast to `dims`. */
void hn_walk_broadcast(hn_walk *walk, int source_rank, const int64_t *source, int rank,
                       const int64_t *dims);

/* The next indices: at least one, and at most `most`. After the last the walk starts over. */
hn_run hn_walk_run(hn_walk *walk, size_t most);

static inline size_t hn_walk_next(hn_walk *walk)
{
    return hn_walk_run(walk, 1).first;
}

/* The product of dims[from..to) of a tensor. */
size_t hn_dims_count(const int64_t *dims, int from, int to);

#endif
