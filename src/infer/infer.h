/* Inference: fills in value->type and value->elements with what can be proved.
 *
 * It trusts the declared types of the main graph's inputs, and takes equal dimension names there
 * to mean equal sizes. Other declarations may be stale, so they count only for the outputs of
 * operators that hone does not know. */
#ifndef HN_INFER_INFER_H
#define HN_INFER_INFER_H

#include "ir/model.h"

/* value->elements is tracked for tensors of up to this many elements. */
#define HN_MOST_ELEMENTS 64

/* The whole model, whose nodes must be sorted. It goes on past an invalid node, whose outputs stay
 * unknown, and then fails with the first such node's problem. */
hone_status hn_infer_model(hn_model *model, hone_error *err);

/* One node, from what is known of its inputs; it does nothing if neither has changed since the
 * last time. An output's changed_at moves only if what is known of it does. A node with subgraphs
 * is always inferred again, and its subgraphs with it. The message has no label. */
hone_status hn_infer_node(hn_node *node, hone_error *err);

/* An initializer, after it was given its data. */
void hn_infer_initializer(hn_value *value);

#endif
