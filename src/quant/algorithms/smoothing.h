/* Smoothing evens out the channels of an activation: it divides each by a gain, and multiplies the
 * weights that the channel meets by the same. These functions choose; emit/ changes the graph. */
#ifndef HN_QUANT_ALGORITHMS_SMOOTHING_H
#define HN_QUANT_ALGORITHMS_SMOOTHING_H

#include "quant/layer.h"
#include "quant/scope.h"

/* x = something * gain + shift, with constants that have an entry for each channel. */
typedef struct hn_affine {
    hn_node_input gain, shift;
} hn_affine;

/* How an activation is divided by the gains of its readers' weights. With neither of the first two,
 * the filters of the layer before have taken the division. */
typedef struct hn_smoothing {
    hn_affine fold;   /* the constants that take it, if there is a gain */
    bool needs_mul;   /* it is done as the model runs */
    hn_value *result; /* what the readers read, once it is emitted */
} hn_smoothing;

/* Of the normalization or Mul that makes x. It has no gain if there is no such node. */
hn_affine hn_affine_of(const hn_value *x, size_t channels);

/* Records a choice in the layers that read the activation. `shifts` may be NULL. */
void hn_set_smoothing(hn_arena *arena, hn_layer_list readers, const float *gains,
                      const float *shifts, hn_smoothing smoothing);

/* For static quantization, before the grids are assigned. Smooths where that promises less noise,
 * into the layer before if it can (cross-layer equalization). Channels are centered too, where
 * biases can make up for it. */
struct hn_static_plan;
void hn_equalize(struct hn_static_plan *plan);

#endif
