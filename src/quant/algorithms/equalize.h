/* Evening out the channels of an activation by moving their differences into weights. */
#ifndef HN_QUANT_ALGORITHMS_EQUALIZE_H
#define HN_QUANT_ALGORITHMS_EQUALIZE_H

#include "quant/algorithms/static_plan.h"

/* For each activation that layers read, divides every channel by a gain that their weights take up,
 * if that promises less noise. The division goes into the layer before (cross-layer equalization),
 * into a normalization's scale, or into a Mul of its own (smoothing). Channels are centered too,
 * where biases can make up for it. To be called before the grids are assigned. */
void hn_equalize(hn_qdq_plan *plan);

#endif
