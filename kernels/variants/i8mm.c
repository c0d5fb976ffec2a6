/* As sdot, but one instruction multiplies eight bytes of two rows with those of two columns. */
#include "variants/neon.h"

#define VARIANT hk_i8mm
#define VARIANT_NAME "i8mm"
#define SQUARE_SUMS

HK_INLINE ints pair_rows(const uint8_t *upper, const uint8_t *lower)
{
    return vreinterpretq_s32_u8(vcombine_u8(vld1_u8(upper), vld1_u8(lower)));
}

/* From four columns in two lines, to two columns of eight bytes in each vector. */
HK_INLINE void pair_columns(ints line, ints next_line, ints *two)
{
    two[0] = vzip1q_s32(line, next_line);
    two[1] = vzip2q_s32(line, next_line);
}

/* The upper row's two sums come first. */
HK_INLINE ints add_square_products(ints sums, ints rows, ints columns)
{
    return vmmlaq_s32(sums, as_bytes(rows), as_bytes(columns));
}

/* Turns two rows into two squares side by side, and back. */
HK_INLINE void swap_halves(ints a, ints b, ints *two)
{
    two[0] = vcombine_s32(vget_low_s32(a), vget_low_s32(b));
    two[1] = vcombine_s32(vget_high_s32(a), vget_high_s32(b));
}

#include "micro/all.h"
