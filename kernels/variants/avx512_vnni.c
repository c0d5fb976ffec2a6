/* Vectors of 512 bits. portable.c says what each operation means. */
#include "variants/x86.h"

#define VARIANT hk_avx512_vnni
#define VARIANT_NAME "avx512_vnni"
enum { WIDTH = 16, ROWS = 12 };
typedef __m512 floats;
typedef __m512i ints;

#define splat _mm512_set1_ps
#define load _mm512_loadu_ps
#define store _mm512_storeu_ps
#define add _mm512_add_ps
#define subtract _mm512_sub_ps
#define multiply _mm512_mul_ps
#define divide _mm512_div_ps
#define multiply_add _mm512_fmadd_ps
#define larger _mm512_max_ps
#define smaller _mm512_min_ps
#define magnitude _mm512_abs_ps
#define sum_of _mm512_reduce_add_ps
#define largest_of _mm512_reduce_max_ps
#define load_ints _mm512_loadu_si512
#define store_ints _mm512_storeu_si512
#define zero_ints _mm512_setzero_si512
#define to_floats _mm512_cvtepi32_ps
#define to_ints _mm512_cvtps_epi32
#define add_byte_products _mm512_dpbusd_epi32
#define add_word_products _mm512_dpwssd_epi32

HK_INLINE floats load_some(const float *from, size_t count)
{
    return _mm512_maskz_loadu_ps((uint16_t)((1U << count) - 1), from);
}

HK_INLINE void store_some(float *to, floats x, size_t count)
{
    _mm512_mask_storeu_ps(to, (uint16_t)((1U << count) - 1), x);
}

HK_INLINE floats within_unit(floats x)
{
    return smaller(splat(1), larger(splat(0), x));
}

HK_INLINE floats sums_of(const floats *four)
{
    floats a = add(_mm512_shuffle_f32x4(four[0], four[1], 0x44),
                   _mm512_shuffle_f32x4(four[0], four[1], 0xEE));
    floats b = add(_mm512_shuffle_f32x4(four[2], four[3], 0x44),
                   _mm512_shuffle_f32x4(four[2], four[3], 0xEE));
    floats x = add(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xDD));
    x = add(x, _mm512_shuffle_ps(x, x, 0x4E));
    return add(x, _mm512_shuffle_ps(x, x, 0xB1));
}

HK_INLINE ints repeat_lane(const void *from)
{
    int32_t lane;
    memcpy(&lane, from, sizeof lane);
    return _mm512_set1_epi32(lane);
}

HK_INLINE floats load_bytes_as_floats(const uint8_t *from)
{
    return to_floats(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from)));
}

HK_INLINE floats as_exponents(floats x)
{
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), 23));
}

HK_INLINE void store_bytes(int8_t *to, ints x)
{
    _mm_storeu_si128((void *)to, _mm512_cvtsepi32_epi8(x));
}

HK_INLINE ints pair_words(ints first, ints second)
{
    return _mm512_mask_blend_epi16(0xAAAAAAAA, first, _mm512_slli_epi32(second, 16));
}

HK_INLINE void store_woven_bytes(uint8_t *to, ints a, ints b)
{
    ints pairs = pair_words(a, b);
    pairs = _mm512_or_si512(pairs, _mm512_srli_epi64(pairs, 24));
    _mm256_storeu_si256((void *)to, _mm512_cvtepi64_epi32(pairs));
}

HK_INLINE void store_words(int16_t *to, ints a, ints b)
{
    const ints order = _mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0);
    store_ints(to, _mm512_permutexvar_epi64(order, _mm512_packs_epi32(a, b)));
}

HK_INLINE ints low_nibbles(ints x)
{
    return _mm512_and_si512(x, _mm512_set1_epi8(0x0F));
}

HK_INLINE ints high_nibbles(ints x)
{
    return low_nibbles(_mm512_srli_epi32(x, 4));
}

#include "micro/all.h"
