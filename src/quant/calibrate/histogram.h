/* Extremes and histograms of floats. Neither depends on the order or grouping of the elements. */
#ifndef HN_QUANT_CALIBRATE_HISTOGRAM_H
#define HN_QUANT_CALIBRATE_HISTOGRAM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Attention hides positions by adding -1e9 or less, which says nothing of the other elements. */
#define HN_MASK_FILL (-9e8F)

typedef struct hn_extremes {
    float min, max;      /* of the finite elements; min > max if there were none */
    float unmasked_min;  /* of the finite ones above HN_MASK_FILL, or infinity */
    uint64_t elements;   /* all of them */
    uint64_t not_finite; /* NaNs and infinities */
} hn_extremes;

#define HN_NO_EXTREMES ((hn_extremes){.min = INFINITY, .max = -INFINITY, .unmasked_min = INFINITY})

void hn_extremes_merge(hn_extremes *into, hn_extremes other);

/* `threads` is the most that a large array may take. */
hn_extremes hn_extremes_of(const float *values, size_t count, int threads);

enum { HN_BINS = 2048, HN_FINEST_BINS = -100, HN_COARSEST_BINS = 117 };

/* Bin i counts the magnitudes from i up to i + 1 times 2^exponent. The exponent is the least that
 * holds them all, so growing joins whole bins and nothing is ever estimated. */
typedef struct hn_bins {
    int exponent;
    uint64_t counts[HN_BINS];
} hn_bins;

/* Of the finite elements above HN_MASK_FILL. An empty one has HN_FINEST_BINS as exponents. */
typedef struct hn_histogram {
    uint64_t zeros; /* apart, since ReLU and padding make a spike of them */
    hn_bins positive, negative;
} hn_histogram;

/* `extremes` are those of the same values. */
void hn_histogram_add(hn_histogram *histogram, const float *values, size_t count,
                      hn_extremes extremes, int threads);

void hn_bins_merge(hn_bins *into, const hn_bins *other);

/* Up to the last that is not empty. */
size_t hn_bins_used(const hn_bins *bins);

#endif
