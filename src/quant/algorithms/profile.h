/* What is known of the activations that matrices are multiplied by, in dynamic int8 and blocks. */
#ifndef HN_QUANT_ALGORITHMS_PROFILE_H
#define HN_QUANT_ALGORITHMS_PROFILE_H

#include "quant/algorithms/smoothing.h"
#include "quant/calibrate/moments.h"

/* By channel, and all finite. Other samples may use a channel that looks idle, so each variance
 * includes a share of the usual one. */
typedef struct hn_profile {
    size_t count;
    float *means, *variances, *lows, *highs;
    uint64_t rows;             /* that calibration saw; 0 if this is an estimate */
    const hn_moments *moments; /* may be NULL */
} hn_profile;

/* Products that must be smoothed alike, since they share inputs or weights. */
typedef struct hn_product_group {
    hn_layer_list layers;
    const hn_profile *profile; /* may be NULL */
} hn_product_group;

typedef HN_VEC(hn_product_group) hn_product_groups;

/* Groups the products that are to be quantized, and gives their weights a profile: as calibration
 * saw their inputs, or else estimated from the normalization before them. */
hn_product_groups hn_profile_products(const hn_quant_job *job, hn_layer_list layers);

/* Of one layer's input alone. It may be NULL. */
const hn_profile *hn_profile_of_layer(const hn_quant_job *job, const hn_layer *layer);

/* The constants of the normalization or Mul that makes the layer's input, also through a reshape or
 * an Add. `only_feeds_x` says whether nothing but that input depends on them. */
hn_affine hn_affine_behind(const hn_layer *layer, bool *only_feeds_x);

/* About the median of those above 0; or 0. */
double hn_usual_size(const float *sizes, size_t count);

#endif
