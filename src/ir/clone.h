/* Copies of models and of parts of graphs. Tensors, types and strings are shared, not copied. */
#ifndef HN_IR_CLONE_H
#define HN_IR_CLONE_H

#include "ir/model.h"

/* The clone keeps the original's memory alive, so either may be freed first. It has the same
 * value ids, and nothing inferred. */
hn_model *hn_model_clone(const hn_model *model);

/* A clone that lives as long as `arena`, and is not to be freed. */
hn_model *hn_model_clone_in(hn_arena *arena, const hn_model *model);

/* Copies the initializers and nodes of `source`, a subgraph or function body of the same model,
 * into `target` before `before`. New values and named nodes get fresh names.
 *
 * `arguments` stand for the source's inputs, and NULL for an omitted one. `call`, unless NULL,
 * supplies the attributes that a function's body refers to. `results` receives what stands for
 * each of the source's outputs. The copies are bound to the target's opsets. */
void hn_graph_splice(const hn_graph *source, hn_value *const *arguments, const hn_node *call,
                     hn_graph *target, hn_node *before, hn_value **results);

#endif
