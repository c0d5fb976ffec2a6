/* The variant's own source, with SIMDe in place of the processor. */
#include "kernels/tester/simde.h"

#include <math.h>
#include <string.h>

/* What SIMDe 0.7 lacks, by Intel's descriptions. Newer versions have some of it. */
// NOLINTBEGIN(bugprone-reserved-identifier)

#define EACH_LANE(type, load, expression) \
    type lanes[16];                       \
    for (int i = 0; i < 16; i++)          \
        lanes[i] = (expression);          \
    return load(lanes)

static __m512 masked_load(unsigned mask, const float *from)
{
    EACH_LANE(float, _mm512_loadu_ps, mask >> i & 1 ? from[i] : 0);
}

static void masked_store(float *to, unsigned mask, __m512 x)
{
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            to[i] = x[i];
}

static __m512 shuffle_quarters(__m512 a, __m512 b, int order)
{
    EACH_LANE(float, _mm512_loadu_ps, (i < 8 ? a : b)[(order >> i / 4 * 2 & 3) * 4 + i % 4]);
}

static __m512 floats_of_ints(__m512i x)
{
    int32_t ints[16];
    memcpy(ints, &x, sizeof x);
    EACH_LANE(float, _mm512_loadu_ps, (float)ints[i]);
}

static __m512i ints_of_floats(__m512 x)
{
    EACH_LANE(int32_t, _mm512_loadu_si512,
              fabsf(x[i]) < 0x1p31F ? (int32_t)rintf(x[i]) : INT32_MIN);
}

static __m512i ints_of_bytes(__m128i x)
{
    uint8_t bytes[16];
    memcpy(bytes, &x, sizeof x);
    EACH_LANE(int32_t, _mm512_loadu_si512, bytes[i]);
}

static float reduce(__m512 x, int adds)
{
    for (int half = 8; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            x[i] = adds ? x[i] + x[i + half] : x[i] > x[i + half] ? x[i] : x[i + half];
    return x[0];
}

#undef _mm512_maskz_loadu_ps
#define _mm512_maskz_loadu_ps masked_load
#undef _mm512_mask_storeu_ps
#define _mm512_mask_storeu_ps masked_store
#undef _mm512_shuffle_f32x4
#define _mm512_shuffle_f32x4 shuffle_quarters
#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps floats_of_ints
#undef _mm512_cvtps_epi32
#define _mm512_cvtps_epi32 ints_of_floats
#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32 ints_of_bytes
#undef _mm512_reduce_add_ps
#define _mm512_reduce_add_ps(x) reduce(x, 1)
#undef _mm512_reduce_max_ps
#define _mm512_reduce_max_ps(x) reduce(x, 0)
// NOLINTEND(bugprone-reserved-identifier)

#define hk_avx512_vnni emulated_avx512_vnni
#include "variants/avx512_vnni.c" // NOLINT(bugprone-suspicious-include)
