/* Choosing gains for the channels of an activation, by a model of the noise of rounding. */
#ifndef HN_QUANT_ALGORITHMS_EQUALIZE_GAINS_H
#define HN_QUANT_ALGORITHMS_EQUALIZE_GAINS_H

#include "quant/layer.h"

typedef struct hn_activation {
    hn_layer_list readers;
    const struct hn_channels *channels;
    const hn_layer *source; /* whose filters would take the inverse gains, or NULL */
    hn_range range;         /* as hn_stated_range_of() gives it */
    uint64_t samples;       /* that calibration saw */
} hn_activation;

/* The activation becomes (x - shifts) / gains. */
typedef struct hn_balance {
    const float *gains, *shifts; /* both NULL to leave it; shifts NULL unless it is centered */
    hn_range range;
    double noise; /* expected in the readers' outputs, as a share of that without the change */
    float margin; /* by which `range` is wider than what was seen */
} hn_balance;

hn_balance hn_find_balance(hn_arena *arena, const hn_activation *activation,
                           const hn_quant_recipe *recipe, bool centered);

#endif
