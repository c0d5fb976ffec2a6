/* Which layers dynamic int8 and blocks quantize, and in which form. */
#ifndef HN_QUANT_ALGORITHMS_MATRIX_LAYERS_H
#define HN_QUANT_ALGORITHMS_MATRIX_LAYERS_H

#include "quant/layer.h"
#include "quant/scope.h"

/* Whether they quantize that operator, and a sentence that lists all that they do. */
bool hn_matrix_mode_covers(hn_op op);

#define HN_MATRIX_COVERAGE \
    "this precision covers MatMul, Gemm, Gather, Attention, LSTM, GRU and RNN"

/* Every node with weights, in order, whatever the user excludes. */
hn_layer_list hn_list_matrix_layers(hn_arena *arena, const hn_model *model,
                                    const hn_quant_recipe *recipe);

/* The same with a reason for each layer that stays. The others share their weights, and those have
 * their block size. */
hn_layer_list hn_choose_matrix_layers(const hn_quant_job *job);

#endif
