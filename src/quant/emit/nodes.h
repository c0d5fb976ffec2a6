/* Putting new nodes and constants in the place of old ones. A new value is named after the one
 * that it derives from, with its role appended. */
#ifndef HN_QUANT_EMIT_NODES_H
#define HN_QUANT_EMIT_NODES_H

#include "ir/model.h"

hn_value *hn_splice_value(hn_graph *graph, const hn_value *base, const char *role);

/* In the graph of `base`. */
hn_value *hn_splice_constant(const hn_value *base, const char *role, const hn_tensor *tensor);

/* A node before `place`, with `b` NULL for one input. Returns its output. */
hn_value *hn_splice_before(hn_node *place, const char *role, hn_op op, hn_value *a, hn_value *b);

/* The same, but right after the source of `a`, so that all its readers can see the result. */
hn_value *hn_splice_after(hn_value *a, const char *role, hn_op op, hn_value *b);

/* Removes `old`, and the constants that only it read. The node that made `result` takes over its
 * first output, and `heir` its name. */
void hn_splice_replace(hn_node *old, hn_node *heir, hn_value *result);

/* Removes a constant, or the Transpose of one, that nothing reads. Accepts NULL. */
void hn_splice_drop(hn_value *value);

#endif
