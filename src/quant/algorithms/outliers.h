/* A few large channels in a layer's input do harm twice: they coarsen the one scale of a
 * dynamically quantized activation, and they magnify the errors of the weights that they meet.
 * Smoothing shrinks those channels, and enlarges their weights. */
#ifndef HN_QUANT_ALGORITHMS_OUTLIERS_H
#define HN_QUANT_ALGORITHMS_OUTLIERS_H

#include "quant/algorithms/matrix_layers.h"

/* Where the profiles say that it pays, gives the layers a smoothed x and their weights the gains
 * that make up for it. From then on those layers must be quantized. */
void hn_smooth_outliers(hn_arena *arena, hn_layers layers, hn_quant_mode mode);

/* The rows that a lookup has read, without the gains that a tied product gave its table. */
hn_value *hn_undo_smoothing(const hn_layer *lookup, hn_value *rows);

#endif
