/* How the channels along one axis of a value vary together.
 *
 * Channels are taken in spans of at most HN_LONGEST_SPAN, and only pairs within a span count. So
 * memory and time grow in line with the channels, and not with their square or with the samples. */
#ifndef HN_QUANT_CALIBRATE_MOMENTS_H
#define HN_QUANT_CALIBRATE_MOMENTS_H

#include "tensor/tensor.h"

enum { HN_LONGEST_SPAN = 1024 };

/* Elements that are not finite count as 0. */
typedef struct hn_moments {
    size_t count; /* of channels */
    int axis;     /* -1, or 1 for a picture */
    uint64_t rows;
    double *means;
    float *products; /* sums of (x[i] - means[i]) * (x[j] - means[j]); see hn_moments_row() */

    float *pending; /* rows that wait for hn_moments_flush() */
    size_t pending_rows;
} hn_moments;

/* Of all spans but the last. No block of weights lies in two spans. */
size_t hn_moments_span(size_t count);

/* How many products there are. */
size_t hn_moments_size(size_t count);

/* The products of a channel with each one from the start of its span up to itself. */
float *hn_moments_row(const hn_moments *moments, size_t channel);

hn_moments *hn_moments_new(hn_arena *arena, size_t count, int axis);

/* The tensor holds aligned floats, and is passed over unless that axis has the channels. Of a large
 * picture only some pixels count. Pending rows are kept in `scratch`, which must last until the
 * flush. */
void hn_moments_add(hn_arena *scratch, hn_moments *moments, const hn_tensor *tensor, int threads);
void hn_moments_flush(hn_moments *moments, int threads);

/* Both have the same channels, and no pending rows. */
void hn_moments_merge(hn_moments *into, const hn_moments *other);

#endif
