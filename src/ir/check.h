/* The checker: whether nodes fit their schemas and a graph holds together. */
#ifndef HN_IR_CHECK_H
#define HN_IR_CHECK_H

#include "ir/model.h"

/* Looks up the node's operator at the graph's opset. It stays HN_OP_UNKNOWN unless its inputs,
 * outputs and attributes fit the schema, so no other code meets a malformed node. */
void hn_node_bind(hn_node *node);
void hn_model_bind(hn_model *model);

/* Whether the node has the inputs, outputs and attributes of `schema`. The message has no label. */
hone_status hn_node_fits(const hn_node *node, const hn_schema *schema, hone_error *err);

/* Whether the inferred element types of its inputs, where known, are allowed and agree. */
hone_status hn_node_check_types(const hn_node *node, hone_error *err);

/* Every use has a live source in scope, names are assigned once, there is no cycle, and every node
 * has its opset imported and, if standard, fits its schema. Node order is free. */
hone_status hn_model_check(const hn_model *model, hone_error *err);

#endif
