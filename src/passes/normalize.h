/* The form that rewriting needs, and the way back to a model that any checker accepts. */
#ifndef HN_PASSES_NORMALIZE_H
#define HN_PASSES_NORMALIZE_H

#include "ir/model.h"

/* Sorts the nodes, turns Constant nodes into initializers, makes names unique across subgraphs and
 * node names unique in each, and raises the IR version to 4. No result changes. */
hone_status hn_normalize(hn_model *model, hone_error *err);

/* Drops recorded shapes that no longer hold, and goes back to `ir_version` if that is below 4 and
 * the model needs no more. The model must be inferred. */
void hn_denormalize(hn_model *model, int64_t ir_version);

#endif
