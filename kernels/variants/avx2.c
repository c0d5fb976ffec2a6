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

/* Adds the products of one row with a line's two vectors. A full tile needs all 16 registers, and
 * compilers copy or spill some unless they are left no choice. */
#if defined __GNUC__ || defined __clang__
#define ADD_TO_ROW(times, plus)                                                            \
    ints left;                                                                             \
    __asm__ volatile(                                                                      \
        #times " %[first], %[row], %[left]\n" #times " %[second], %[row], %[row]\n" #plus  \
               " %[left], %[sum0], %[sum0]\n" #plus " %[row], %[sum1], %[sum1]"            \
        : [sum0] "+x"(sums[0]), [sum1] "+x"(sums[1]), [row] "+&x"(row), [left] "=&x"(left) \
        : [first] "x"(first), [second] "x"(second))
#else
#define vpmaddubsw _mm256_maddubs_epi16
#define vpmaddwd _mm256_madd_epi16
#define vpaddw _mm256_add_epi16
#define vpaddd _mm256_add_epi32
#define ADD_TO_ROW(times, plus)                 \
    sums[0] = plus(sums[0], times(row, first)); \
    sums[1] = plus(sums[1], times(row, second))
#endif

HK_INLINE void add_narrow_row(ints *sums, ints row, ints first, ints second)
{
    ADD_TO_ROW(vpmaddubsw, vpaddw);
}

HK_INLINE void add_word_row(ints *sums, ints row, ints first, ints second)
{
    ADD_TO_ROW(vpmaddwd, vpaddd);
}

#include "micro/all.h"
