/* 64-bit arithmetic that reports overflow: each returns false, and leaves *out undefined. */
#ifndef HN_BASE_CHECKED_H
#define HN_BASE_CHECKED_H

#include <stdbool.h>
#include <stdint.h>

static inline bool hn_checked_add(int64_t a, int64_t b, int64_t *out)
{
    *out = (int64_t)((uint64_t)a + (uint64_t)b);
    return (a < 0) != (b < 0) || (*out < 0) == (a < 0);
}

static inline bool hn_checked_mul(int64_t a, int64_t b, int64_t *out)
{
#if defined(__GNUC__)
    return !__builtin_mul_overflow(a, b, out);
#else
    *out = (int64_t)((uint64_t)a * (uint64_t)b);
    return a == 0 || (!(a == -1 && b == INT64_MIN) && *out / a == b);
#endif
}

#endif
