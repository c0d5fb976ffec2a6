/* Moving elements without reading them. Axes count from 0 and must be in range. */
#ifndef HN_TENSOR_LAYOUT_H
#define HN_TENSOR_LAYOUT_H

#include "tensor/walk.h"

/* Strings and the types of whole bytes. For any other, functions that make a tensor give NULL. */
bool hn_dtype_is_movable(hn_dtype dtype);

/* Copies `count` elements of the same movable type. */
void hn_tensor_copy(hn_tensor *fresh, size_t to, const hn_tensor *source, size_t from,
                    size_t count);

/* The elements that a walk visits from its start, under a shape of the same count. */
hn_tensor *hn_tensor_collect(hn_arena *arena, const hn_tensor *tensor, hn_walk *walk, int rank,
                             const int64_t *dims);

/* Axis i of the result is axis perm[i] of the tensor. */
hn_tensor *hn_tensor_transpose(hn_arena *arena, const hn_tensor *tensor, const int64_t *perm);

/* NULL unless there is a tensor, and all agree in type, rank and the other axes. */
hn_tensor *hn_tensor_concat(hn_arena *arena, const hn_tensor *const *tensors, int count, int axis);

/* `length` entries of an axis, from `start` on. */
hn_tensor *hn_tensor_slice(hn_arena *arena, const hn_tensor *tensor, int axis, int64_t start,
                           int64_t length);

#endif
