/* The order of nodes. A node depends on its inputs and on what its subgraphs capture. */
#ifndef HN_IR_ORDER_H
#define HN_IR_ORDER_H

#include "ir/graph.h"

typedef HN_VEC(hn_value *) hn_values;
typedef HN_VEC(hn_use *) hn_uses;

/* Appends the node's inputs, then every outer value that its subgraphs read. May repeat some. */
void hn_node_dependencies(hn_arena *arena, const hn_node *node, hn_values *out);

/* The same, as uses that can be redirected. */
hn_uses hn_node_reads(hn_arena *arena, const hn_node *node);

/* Puts every node after those it depends on, in subgraphs too, and moves no more than it must.
 * Fails on a cycle. */
hone_status hn_graph_sort(hn_graph *graph, hone_error *err);

/* Fails on a cycle, and changes nothing but the nodes' marks. */
hone_status hn_graph_check_acyclic(const hn_graph *graph, hone_error *err);

#endif
