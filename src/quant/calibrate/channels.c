#include "quant/calibrate/channels.h"

#include <float.h>
#include <math.h>

#include "quant/floats.h"
#include "tensor/walk.h"

/* Sums along a run are kept in this many parts, which vector instructions add side by side. */
enum { LANES = 16 };

HN_KERNEL void add_row(const float *restrict row, size_t count, double *restrict sums,
                       double *restrict squares, float *restrict lows, float *restrict highs)
{
    for (size_t i = 0; i < count; i++) {
        float value = hn_finite_or_zero(row[i]);
        lows[i] = hn_smaller(value, lows[i]);
        highs[i] = hn_larger(value, highs[i]);
        sums[i] += value;
        squares[i] += (double)value * value;
    }
}

HN_KERNEL void add_run(const float *run, size_t length, hn_channels *channels, size_t channel)
{
    double sums[LANES] = {0}, squares[LANES] = {0};
    float lows[LANES], highs[LANES];
    for (size_t i = 0; i < LANES; i++) {
        lows[i] = channels->lows[channel];
        highs[i] = channels->highs[channel];
    }
    size_t whole = length - length % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        add_row(run + i, LANES, sums, squares, lows, highs);
    add_row(run + whole, length - whole, sums, squares, lows, highs);
    for (size_t i = 0; i < LANES; i++) {
        channels->sums[channel] += sums[i];
        channels->squares[channel] += squares[i];
        channels->lows[channel] = hn_smaller(lows[i], channels->lows[channel]);
        channels->highs[channel] = hn_larger(highs[i], channels->highs[channel]);
    }
}

/* The values are [outer, channels, inner]. */
HN_KERNEL void add_all_loop(const float *values, size_t outer, size_t inner, hn_channels *channels)
{
    size_t count = channels->count;
    for (size_t i = 0; i < outer; i++, values += count * inner) {
        if (inner == 1)
            add_row(values, count, channels->sums, channels->squares, channels->lows,
                    channels->highs);
        else
            for (size_t channel = 0; channel < count; channel++)
                add_run(values + channel * inner, inner, channels, channel);
    }
}

HN_VECTORIZE(add_all, add_all_loop,
             (const float *values, size_t outer, size_t inner, hn_channels *channels),
             (values, outer, inner, channels))

/* Whether statistics of `count` channels can be added. A count of 0 stands for a missing axis. */
static bool make_room(hn_arena *arena, hn_channels *channels, size_t count)
{
    if (channels->irregular || count == 0 || (channels->count && channels->count != count)) {
        *channels = (hn_channels){.axis = channels->axis, .irregular = true};
        return false;
    }
    if (!channels->count) {
        channels->sums = HN_ARRAY(arena, double, count);
        channels->squares = HN_ARRAY(arena, double, count);
        channels->lows = HN_ARRAY(arena, float, count);
        channels->highs = HN_ARRAY(arena, float, count);
        for (size_t i = 0; i < count; i++) {
            channels->lows[i] = FLT_MAX;
            channels->highs[i] = -FLT_MAX;
        }
        channels->count = count;
    }
    return true;
}

void hn_channels_add(hn_arena *arena, hn_channels *channels, const hn_tensor *tensor)
{
    int axis = channels->axis < 0 ? channels->axis + tensor->rank : channels->axis;
    size_t count = axis >= 0 && axis < tensor->rank ? (size_t)tensor->dims[axis] : 0;
    if (tensor->count == 0 || !make_room(arena, channels, count))
        return;
    size_t outer = hn_dims_count(tensor->dims, 0, axis);
    size_t inner = hn_dims_count(tensor->dims, axis + 1, tensor->rank);
    add_all((const float *)tensor->data, outer, inner, channels);
    channels->elements += outer * inner;
}

void hn_channels_merge(hn_arena *arena, hn_channels *into, const hn_channels *other)
{
    if ((!other->count && !other->irregular) || !make_room(arena, into, other->count))
        return;
    for (size_t i = 0; i < into->count; i++) {
        into->sums[i] += other->sums[i];
        into->squares[i] += other->squares[i];
        into->lows[i] = fminf(into->lows[i], other->lows[i]);
        into->highs[i] = fmaxf(into->highs[i], other->highs[i]);
    }
    into->elements += other->elements;
}
