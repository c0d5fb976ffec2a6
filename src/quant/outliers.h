/* A dynamically quantized activation has one scale, so a few large channels coarsen all the
 * others. Smoothing shrinks those channels, and enlarges the weights that they meet. */
#ifndef HN_QUANT_OUTLIERS_H
#define HN_QUANT_OUTLIERS_H

#include "quant/products.h"

/* Where that is expected to pay, gives the layers a smoothed x and their weights the gains that
 * make up for it. From then on those layers must be quantized. `calibration` may be NULL. */
void hn_smooth_outliers(hn_arena *arena, hn_layers layers, const hn_calibration *calibration);

/* float [count]: 1 / gains. */
const hn_tensor *hn_inverse_gains(hn_arena *arena, const float *gains, size_t count);

#endif
