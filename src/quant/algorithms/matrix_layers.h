/* Which layers dynamic int8 and int4 quantize, and in which of the two forms. */
#ifndef HN_QUANT_ALGORITHMS_MATRIX_LAYERS_H
#define HN_QUANT_ALGORITHMS_MATRIX_LAYERS_H

#include "quant/layer.h"
#include "quant/scope.h"

/* Whether the mode quantizes that operator, and a sentence that lists all that it does. */
bool hn_matrix_mode_covers(hn_quant_mode mode, hn_op op);
const char *hn_matrix_mode_coverage(hn_quant_mode mode);

/* Every node with weights, in order, whatever the user excludes. */
hn_layer_list hn_list_matrix_layers(hn_arena *arena, const hn_model *model, hn_quant_mode mode);

/* The same with a reason for each layer that stays. The others share their weights, and those have
 * their block size. */
hn_layer_list hn_choose_matrix_layers(const hn_quant_job *job);

#endif
