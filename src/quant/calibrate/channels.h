/* Statistics for each entry of one axis of a value. */
#ifndef HN_QUANT_CALIBRATE_CHANNELS_H
#define HN_QUANT_CALIBRATE_CHANNELS_H

#include "tensor/tensor.h"

/* Elements that are not finite count as 0. One that is zeroed but for its axis is empty. */
typedef struct hn_channels {
    int axis;          /* negative counts from the end */
    bool irregular;    /* the axis was missing, or of different sizes */
    size_t count;      /* of channels */
    uint64_t elements; /* in each */
    double *sums, *squares;
    float *lows, *highs;
} hn_channels;

/* The tensor holds aligned floats. */
void hn_channels_add(hn_arena *arena, hn_channels *channels, const hn_tensor *tensor);
void hn_channels_merge(hn_arena *arena, hn_channels *into, const hn_channels *other);

static inline double hn_channel_mean(const hn_channels *channels, size_t index)
{
    return channels->sums[index] / (double)channels->elements;
}

static inline double hn_channel_mean_square(const hn_channels *channels, size_t index)
{
    return channels->squares[index] / (double)channels->elements;
}

#endif
