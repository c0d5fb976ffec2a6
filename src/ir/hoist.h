/* Moving weights out of subgraphs. */
#ifndef HN_IR_HOIST_H
#define HN_IR_HOIST_H

#include "ir/model.h"

/* Each constant of a subgraph that has at least `smallest` bytes becomes an initializer of the main
 * graph, under a fresh name. */
void hn_hoist_weights(hn_model *model, size_t smallest);

/* Each initializer of the main graph that only subgraphs read reaches them through an Identity. */
void hn_relay_outer_weights(hn_model *model);

#endif
