/* What conditions and builders ask about the values and nodes of a match. */
#ifndef HN_REWRITE_FACTS_H
#define HN_REWRITE_FACTS_H

#include "rewrite/rule.h"

/* -1 if it is not known. Accepts NULL. */
static inline int hn_rank(const hn_value *value)
{
    return value && value->type->shape.ranked ? value->type->shape.rank : -1;
}

/* A negative axis counts from the end. The axis must be in range. */
static inline hn_dim hn_dim_at(const hn_value *value, int axis)
{
    return value->type->shape.dims[axis < 0 ? axis + hn_rank(value) : axis];
}

static inline hn_shape hn_shape_of(const hn_value *value)
{
    return value->type->shape;
}

/* Axes `from` up to `to` of a ranked value. */
static inline hn_shape hn_axes_between(const hn_value *value, int from, int to)
{
    return (hn_shape){true, to - from, to > from ? hn_shape_of(value).dims + from : NULL};
}

/* Whether all axes but the last `kept` have size 1. True if the rank is not known. */
static inline bool hn_leads_with_ones(const hn_value *value, int kept)
{
    return hn_shape_count(hn_axes_between(value, 0, hn_rank(value) - kept)) == 1;
}

/* The node's `axis`, counted from the front of its first input. -1 if that rank is unknown. */
static inline int hn_axis_of(const hn_node *node)
{
    return hn_axis_within(hn_attr_int(node, "axis"), hn_rank(hn_input(node, 0)));
}

/* Whether the value is a constant whose elements are all one number. Accepts NULL. */
bool hn_uniform_number(const hn_value *value, double *number);

/* Whether the type is float or float16, which every runtime's fused kernels take. */
bool hn_is_fusible_float(const hn_value *value);

/* Whether a DequantizeLinear makes the value, perhaps under another layout. */
bool hn_is_dequantized(const hn_value *value);

/* Whether the node has an output from that index on that is not omitted. */
bool hn_has_output_from(const hn_node *node, int first);

/* Whether two runs of the node may differ. */
bool hn_is_random(const hn_node *node);

/* A Transpose's permutation, also when it is left to the default. Empty if the rank is unknown. */
hn_ints hn_permutation(hn_patch *p, const hn_node *transpose);

/* Whether a Transpose leaves the elements in their order, as it moves only axes of size 1. */
bool hn_moves_only_ones(hn_patch *p, const hn_node *transpose);

/* For a reduction over the last n axes that keeps them, -n. Else 0. */
int hn_first_reduced_axis(const hn_node *reduce);

/* Whether a ScatterND's indices name every position of the data's leading axes, in order. */
bool hn_lists_every_position(const hn_tensor *indices, const hn_value *data);

/* Whether every value of one plain type is a value of another. */
bool hn_dtype_holds(hn_dtype wide, hn_dtype narrow);

/* In scratch memory. NULL unless every dimension is a constant. */
const int64_t *hn_fixed_dims(hn_patch *p, hn_shape shape);

bool hn_all_are(hn_ints list, int64_t value); /* true for an empty list */

/* Ranges */

/* Whether the value is real and no element can be below 0. It may still hold NaN. */
bool hn_is_nonnegative(const hn_value *value);

/* The smallest and the largest absolute value in a tensor of a plain type. */
typedef struct hn_magnitudes {
    double least, most;
} hn_magnitudes;

hn_magnitudes hn_magnitudes_of(const hn_tensor *tensor);

/* min(max(input, low), high), with low <= high. A side without a bound is infinite, except that
 * a Clip of reals always stops at the largest finite number. */
typedef struct hn_clamp {
    hn_value *input;
    int input_index;
    double low, high;
} hn_clamp;

/* Whether the node is a Relu, or a Clip, Min or Max with constant bounds that keeps its input's
 * shape. Accepts NULL. */
bool hn_clamp_of(const hn_node *node, hn_clamp *clamp);

#endif
