/* Single floats, handled in ways that compilers turn into vector code. */
#ifndef HN_QUANT_FLOATS_H
#define HN_QUANT_FLOATS_H

#include <stdint.h>
#include <string.h>

#include "tensor/vector.h"

/* Magnitudes order as their bits do, and from here on they are infinite or NaN. */
#define HN_INFINITY_BITS 0x7F800000

/* From memory that need not be aligned. */
HN_KERNEL float hn_float_at(const uint8_t *floats, size_t index)
{
    float value;
    memcpy(&value, floats + index * sizeof value, sizeof value);
    return value;
}

HN_KERNEL uint32_t hn_bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

HN_KERNEL float hn_float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HN_KERNEL float hn_finite_or_zero(float value)
{
    uint32_t bits = hn_bits_of(value);
    return hn_float_of(bits & -(uint32_t)((bits & INT32_MAX) < HN_INFINITY_BITS));
}

/* The larger of `peak` and the bits of the value's magnitude. */
HN_KERNEL int32_t hn_raise_peak(int32_t peak, float value)
{
    int32_t bits = (int32_t)(hn_bits_of(value) & INT32_MAX);
    return bits > peak ? bits : peak;
}

HN_KERNEL float hn_larger(float a, float b)
{
    return a > b ? a : b;
}

HN_KERNEL float hn_smaller(float a, float b)
{
    return a < b ? a : b;
}

/* Adding this rounds a small float to the nearest integer, which the low bits then hold. */
#define HN_ROUNDER 0x1.8p23F

/* The nearest integer from `low` to `high`, which are small integers. */
HN_KERNEL float hn_nearest_within(float value, float low, float high)
{
    return hn_smaller(hn_larger(value + HN_ROUNDER - HN_ROUNDER, low), high);
}

#endif
