/* Vectors of 256 bits, but for their products of integers. portable.c says what each means. */
#ifndef HK_VARIANTS_YMM_H
#define HK_VARIANTS_YMM_H

#include "variants/x86.h"

enum { WIDTH = 8, ROWS = 6 };
typedef __m256 floats;
typedef __m256i ints;

#define splat _mm256_set1_ps
#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define add _mm256_add_ps
#define subtract _mm256_sub_ps
#define multiply _mm256_mul_ps
#define divide _mm256_div_ps
#define multiply_add _mm256_fmadd_ps
#define larger _mm256_max_ps
#define smaller _mm256_min_ps
#define zero_ints _mm256_setzero_si256
#define to_floats _mm256_cvtepi32_ps
#define to_ints _mm256_cvtps_epi32

#include "variants/partial.h"

HK_INLINE ints load_ints(const void *from)
{
    return _mm256_loadu_si256(from);
}

HK_INLINE void store_ints(void *to, ints x)
{
    _mm256_storeu_si256(to, x);
}

HK_INLINE floats magnitude(floats x)
{
    return _mm256_andnot_ps(splat(-0.0F), x);
}

/* As integers, which more of the processor's units can compare. */
HK_INLINE floats within_unit(floats x)
{
    ints bits = _mm256_max_epi32(_mm256_castps_si256(x), zero_ints());
    return _mm256_castsi256_ps(_mm256_min_epi32(bits, _mm256_castps_si256(splat(1))));
}

HK_INLINE float sum_of(floats x)
{
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

HK_INLINE float largest_of(floats x)
{
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

HK_INLINE floats sums_of(const floats *four)
{
    floats a = add(_mm256_unpacklo_ps(four[0], four[1]), _mm256_unpackhi_ps(four[0], four[1]));
    floats b = add(_mm256_unpacklo_ps(four[2], four[3]), _mm256_unpackhi_ps(four[2], four[3]));
    floats halves = add(_mm256_shuffle_ps(a, b, 0x44), _mm256_shuffle_ps(a, b, 0xEE));
    return add(halves, _mm256_permute2f128_ps(halves, halves, 1));
}

HK_INLINE ints repeat_lane(const void *from)
{
    int32_t lane;
    memcpy(&lane, from, sizeof lane);
    return _mm256_set1_epi32(lane);
}

HK_INLINE floats load_bytes_as_floats(const uint8_t *from)
{
    return to_floats(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)));
}

HK_INLINE floats as_exponents(floats x)
{
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), 23));
}

HK_INLINE void store_bytes(int8_t *to, ints x)
{
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    _mm_storel_epi64((void *)to, _mm_packs_epi16(words, words));
}

HK_INLINE void store_woven_bytes(uint8_t *to, ints a, ints b)
{
    ints words = _mm256_shuffle_epi32(_mm256_packs_epi32(a, b), 0xD8);
    _mm_storeu_si128((void *)to, _mm_packus_epi16(_mm256_castsi256_si128(words),
                                                  _mm256_extracti128_si256(words, 1)));
}

HK_INLINE void store_words(int16_t *to, ints a, ints b)
{
    store_ints(to, _mm256_permute4x64_epi64(_mm256_packs_epi32(a, b), 0xD8));
}

HK_INLINE ints pair_words(ints first, ints second)
{
    return _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), 0xAA);
}

HK_INLINE ints low_nibbles(ints x)
{
    return _mm256_and_si256(x, _mm256_set1_epi8(0x0F));
}

HK_INLINE ints high_nibbles(ints x)
{
    return low_nibbles(_mm256_srli_epi32(x, 4));
}

#endif
