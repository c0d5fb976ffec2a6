/* Parameters, bytes and FLOPs by operator. */
#ifndef HN_ANALYSIS_COSTS_H
#define HN_ANALYSIS_COSTS_H

#include "base/document.h"
#include "ir/sizes.h"

/* Adds "operators" and "work". Sizes that `sizes` leaves open are those that timing starts with. */
void hn_put_costs(const hn_model *model, const hn_sizes *sizes, json_t *result);

/* A copy whose inputs are declared with these sizes. Nothing in it is inferred. */
hn_model *hn_model_sized(const hn_model *model, const hn_sizes *sizes);

/* The same with its functions' bodies in place of their calls, if that can be done. */
hn_model *hn_model_expanded(const hn_model *model, const hn_sizes *sizes);

/* With its domain, unless that is the default one. */
const char *hn_operator_name(hn_arena *arena, const hn_node *node);

/* Of the elements alone. */
uint64_t hn_stored_bytes(const hn_tensor *tensor);

/* The data of an initializer or a Constant, or NULL. Of a sparse one, the values that it lists. */
const hn_tensor *hn_stored_tensor(const hn_value *value);

#endif
