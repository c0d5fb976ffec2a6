/* The quantizers and the integer kernels want a layer's weight as a float32 constant, on the right.
 * This brings other spellings into that form. */
#ifndef HN_QUANT_EMIT_PLAIN_WEIGHTS_H
#define HN_QUANT_EMIT_PLAIN_WEIGHTS_H

#include "quant/recipe.h"
#include "quant/scope.h"

/* Changes only layers that the scope allows, and keeps their names. The model must be sorted and
 * inferred. It stays sorted; returns whether it changed, and needs inference again. */
bool hn_expose_weights(hn_model *model, const hn_quant_scope *scope, hn_quant_mode mode);

#endif
