/* What is known of each channel of a layer's input: measured by calibration, or else estimated
 * from the gain and shift of the normalization that made it. */
#ifndef HN_QUANT_ALGORITHMS_SMOOTHING_H
#define HN_QUANT_ALGORITHMS_SMOOTHING_H

#include "quant/algorithms/matrix_layers.h"

/* Fills in `input` for the weights that one product reads. `calibration` may be NULL. */
void hn_profile_inputs(hn_arena *arena, hn_layers layers, const hn_calibration *calibration);

/* x = something * gain + shift, with constants that have an entry for each channel. */
typedef struct hn_affine {
    hn_use *gain, *shift; /* the gain is NULL if x is no such thing; the shift may be */
    bool only_feeds_x;    /* whether nothing else depends on them */
} hn_affine;

hn_affine hn_affine_behind(const hn_value *x, size_t channels);

/* The uses that depend on the value's elements, and not just on its shape. */
size_t hn_count_data_uses(const hn_value *value);

#endif
