/* Vector instructions, chosen at run time.
 *
 * A kernel is written once, as plain loops, and compiled twice: for the baseline and for AVX2 with
 * F16C. The compiler neither reorders nor contracts float arithmetic, so both give the same bytes.
 *
 *     HN_KERNEL void halve_loop(float *x, size_t n) { ... }
 *     HN_VECTORIZE(halve, halve_loop, (float *x, size_t n), (x, n))
 *
 * What a kernel calls must be HN_KERNEL too, or it stays baseline code. */
#ifndef HN_TENSOR_VECTOR_H
#define HN_TENSOR_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether HN_WIDE functions may run. HONE_VECTORS=baseline says no on any processor. Each call
 * reads the environment, so a kernel should cover thousands of elements. */
bool hn_wide_vectors(void);

/* Rounds unaligned floats to float16, which no compiler vectorizes by itself. Returns how many it
 * did, leaving a few at the end to the caller, or all without wide vectors. */
size_t hn_wide_halves(const uint8_t *floats, size_t count, uint16_t *halves);

#if defined(__GNUC__) && defined(__x86_64__)
#define HN_HAS_WIDE 1
#define HN_WIDE __attribute__((target("avx2,f16c")))
#define HN_KERNEL static inline __attribute__((always_inline))
#else
#define HN_HAS_WIDE 0
#define HN_WIDE
#define HN_KERNEL static inline
#endif

/* Defines `static void name parameters`, which runs the best build of `kernel`. */
#define HN_VECTORIZE(name, kernel, parameters, arguments) \
    HN_WIDE static void name##_wide parameters            \
    {                                                     \
        kernel arguments;                                 \
    }                                                     \
    static void name parameters                           \
    {                                                     \
        if (hn_wide_vectors())                            \
            name##_wide arguments;                        \
        else                                              \
            kernel arguments;                             \
    }

#endif
