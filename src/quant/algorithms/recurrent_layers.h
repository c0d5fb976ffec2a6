/* The 8-bit weights of LSTM, GRU and RNN. */
#ifndef HN_QUANT_ALGORITHMS_RECURRENT_LAYERS_H
#define HN_QUANT_ALGORITHMS_RECURRENT_LAYERS_H

#include "ops/traits.h"
#include "quant/layer.h"
#include "quant/scope.h"

enum { HN_RECURRENT_WEIGHTS = 2 }; /* for the input and for the state, from input 1 on */

typedef struct hn_recurrent_layer {
    hn_node *node;
    const char *reason; /* why it stays as it is, or NULL */
    bool in_integers;   /* else it computes in floats, and only its weights are stored in 8 bits */
    /* Each is a matrix with a row for each output of each direction. Layers share them. */
    hn_weight *weights[HN_RECURRENT_WEIGHTS];
} hn_recurrent_layer;

typedef HN_VEC(hn_recurrent_layer *) hn_recurrent_layers;

static inline bool hn_is_recurrent(hn_op op)
{
    return HN_OP_AMONG(op, HN_OP_LSTM, HN_OP_GRU, HN_OP_RNN);
}

/* All of the model's. The weights of those without a reason have their codes. */
hn_recurrent_layers hn_choose_recurrent_layers(const hn_quant_job *job);

#endif
