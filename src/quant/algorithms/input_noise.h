/* A model of the noise that rounding adds to products, and the gains that lower it.
 *
 * A few large channels cost twice: they coarsen the scale of the activation, and they magnify the
 * errors of the weights that they meet. Dividing a channel by a gain trades both against a coarser
 * scale for the weights. */
#ifndef HN_QUANT_ALGORITHMS_INPUT_NOISE_H
#define HN_QUANT_ALGORITHMS_INPUT_NOISE_H

#include "quant/algorithms/profile.h"

typedef enum hn_input_rounding {
    HN_ROUNDS_BY_BLOCK,
    HN_ROUNDS_BY_TOKEN,
    HN_ROUNDS_AS_A_WHOLE
} hn_input_rounding;

/* One way to treat an activation. It becomes (x - shifts) / gains, and each of those may be NULL.
 */
typedef struct hn_treatment {
    const hn_profile *profile;
    const float *energies; /* by channel: the sum of its weights' squares */
    hn_input_rounding rounding;
    bool corrects_bias;
    int block_bits; /* of the weights; the inputs have 8 */
    const float *gains, *shifts;
    hn_float_inputs float_inputs;
} hn_treatment;

/* Of float32 matrices, each of which counts once. NULL if a weight is not finite, or all are 0. */
const float *hn_input_energies(hn_arena *arena, hn_layer_list layers);

/* With gains that suit the rest of it. */
hn_treatment hn_with_gains(hn_arena *arena, hn_treatment treatment);

/* The same, with the few channels in float that add far more noise than the others. */
hn_treatment hn_with_float_inputs(hn_arena *arena, hn_treatment treatment);

/* The expected squared error of the outputs, up to a factor. */
double hn_expected_noise(const hn_treatment *treatment);

/* The largest magnitude in a usual token. */
double hn_usual_peak(const hn_treatment *treatment);

/* Of all that calibration saw. */
hn_range hn_treated_range(const hn_treatment *treatment);

#endif
