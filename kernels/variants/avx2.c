/* AVX2 takes two multiplications to bring products of bytes to 32 bits. So this adds up a whole run
 * in 16 bits after the first, and only then spends the second. */
#include "variants/ymm.h"

#define VARIANT hk_avx2
#define VARIANT_NAME "avx2"
#define NARROW_SUMS

#define add_ints _mm256_add_epi32

HK_INLINE ints add_narrow_products(ints sums, ints unsigned_bytes, ints signed_bytes)
{
    return _mm256_add_epi16(sums, _mm256_maddubs_epi16(unsigned_bytes, signed_bytes));
}

HK_INLINE ints widen(ints sums)
{
    return _mm256_madd_epi16(sums, _mm256_set1_epi16(1));
}

HK_INLINE ints add_byte_products(ints sums, ints unsigned_bytes, ints signed_bytes)
{
    return add_ints(sums, widen(_mm256_maddubs_epi16(unsigned_bytes, signed_bytes)));
}

HK_INLINE ints add_word_products(ints sums, ints a, ints b)
{
    return add_ints(sums, _mm256_madd_epi16(a, b));
}

#include "micro/all.h"
