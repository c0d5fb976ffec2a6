/* What the rules about layout share: how shapes relate, and which part of an axis a node picks. */
#ifndef HN_PASSES_AXES_H
#define HN_PASSES_AXES_H

#include "passes/rules.h"

/* A node of one operand and one list, such as an Unsqueeze and its `axes`. */
hn_value *hn_new_with_list(hn_patch *p, hn_op op, hn_value *operand, const char *name,
                           const int64_t *list, int count);

/* `value` under a shape of the same count: itself, or a Reshape to a constant target. NULL, without
 * declining, if no constant target says that for every size. A symbolic size can be copied from the
 * same axis, and one can be left to -1 if the rest cannot be 0, or if it is axis `inferred`, which
 * the graph leaves to -1 already; pass -1 for no such axis. */
hn_value *hn_reshape_to(hn_patch *p, hn_value *value, hn_shape shape, int inferred);

/* The elements of `value`, in their order, under the shape of `like`: the value itself, or one
 * node without a computed operand. NULL, without declining, if no such node holds for all sizes. */
hn_value *hn_shaped_like(hn_patch *p, hn_value *value, const hn_value *like);

/* The same for the result of a reshaping root, whose own target serves too where it does not
 * depend on the shape that it is applied to. */
hn_value *hn_shaped_as_result(hn_patch *p, hn_value *value);

/* Builders that give `x` the shape of the result: by hn_shaped_as_result(), by hn_reshape_to(). */
hn_value *hn_merge_into_reshape(hn_patch *p);
hn_value *hn_reshape_to_result(hn_patch *p);

/* Whether the node is elementwise and broadcasts all its inputs, which older versions do not. */
bool hn_broadcasts(const hn_node *node);

/* Permutations */

bool hn_is_identity(hn_ints perm);

/* What a Transpose by `first` and then one by `second` amount to, in scratch memory. */
hn_ints hn_compose(hn_patch *p, hn_ints first, hn_ints second);

/* The value itself for the identity. Accepts NULL. */
hn_value *hn_new_transpose(hn_patch *p, hn_value *value, hn_ints perm);

/* Gives each of the node's `axes` as perm[axis], in scratch memory. Returns how many there are, or
 * 0 unless the node names some as constants. */
int hn_permuted_axes(hn_patch *p, const hn_node *node, hn_ints perm, int64_t **axes);

/* Parts of a tensor */

/* The entries of one axis of `source` from `start` up to `end`, both within the axis. */
typedef struct hn_cut {
    hn_value *source;
    int axis;
    hn_dim start, end;
    bool drops_axis; /* as a Gather with a scalar index does */
} hn_cut;

/* False unless the node is a Slice or a Gather that provably picks one range. Accepts NULL. */
bool hn_cut_of(hn_patch *p, const hn_node *node, hn_cut *range);

/* A Slice with constant bounds, for every axis of its input; a whole axis has 0, INT64_MAX, 1. */
typedef struct hn_bounds {
    int64_t start, end, step;
} hn_bounds;

static inline bool hn_is_whole(hn_bounds b)
{
    return b.start == 0 && b.end == INT64_MAX && b.step == 1;
}

hn_value *hn_new_slice(hn_patch *p, hn_value *value, const hn_bounds *bounds);

/* Whole axes for the value's rank, in scratch memory. */
hn_bounds *hn_whole_bounds(hn_patch *p, const hn_value *value);

/* A Split into parts of these sizes. NULL if the patch has declined. */
hn_node *hn_new_split(hn_patch *p, hn_value *value, int axis, const int64_t *sizes, int count);

hn_value *hn_new_concat(hn_patch *p, hn_value *const *parts, size_t count, int64_t axis);

#endif
