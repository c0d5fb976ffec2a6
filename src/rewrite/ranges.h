/* What is known of the range of a value's elements. */
#ifndef HN_REWRITE_RANGES_H
#define HN_REWRITE_RANGES_H

#include "ir/graph.h"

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
