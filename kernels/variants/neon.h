/* Arm's vectors of 128 bits, with its dot product. portable.c says what each operation means. */
#ifndef HK_VARIANTS_NEON_H
#define HK_VARIANTS_NEON_H

#include <arm_neon.h>

#include "variants/compiler.h"

enum { WIDTH = 4, ROWS = 8 };
typedef float32x4_t floats;
typedef int32x4_t ints;

/* The dot product takes two signed operands. So store_woven_bytes() takes 128 from each code, and
 * the starts of the sums make up for it. Nibbles are the same either way. */
#define SIGNED_CODES

#define KEEP_IN_REGISTER(x) __asm__ volatile("" : "+w"(x))

#define splat vdupq_n_f32
#define load vld1q_f32
#define store vst1q_f32
#define add vaddq_f32
#define subtract vsubq_f32
#define multiply vmulq_f32
#define divide vdivq_f32
#define magnitude vabsq_f32
#define sum_of vaddvq_f32
#define largest_of vmaxvq_f32
#define to_floats vcvtq_f32_s32
#define to_ints vcvtnq_s32_f32
#define as_bytes vreinterpretq_s8_s32
#define as_words vreinterpretq_s16_s32

#include "variants/partial.h"

HK_INLINE floats multiply_add(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

/* Arm's own maximum and minimum treat a NaN alike on both sides. */
HK_INLINE floats larger(floats a, floats b)
{
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

HK_INLINE floats smaller(floats a, floats b)
{
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

HK_INLINE floats within_unit(floats x)
{
    return vminq_f32(splat(1), vmaxq_f32(splat(0), x));
}

HK_INLINE floats sums_of(const floats *four)
{
    return vpaddq_f32(vpaddq_f32(four[0], four[1]), vpaddq_f32(four[2], four[3]));
}

/* These two go by bytes, which may alias anything. */
HK_INLINE ints load_ints(const void *from)
{
    return vreinterpretq_s32_u8(vld1q_u8(from));
}

HK_INLINE void store_ints(void *to, ints x)
{
    vst1q_u8(to, vreinterpretq_u8_s32(x));
}

HK_INLINE ints repeat_lane(const void *from)
{
    int32_t lane;
    memcpy(&lane, from, sizeof lane);
    return vdupq_n_s32(lane);
}

HK_INLINE ints zero_ints(void)
{
    return vdupq_n_s32(0);
}

HK_INLINE floats load_bytes_as_floats(const uint8_t *from)
{
    uint8x8_t bytes = vget_low_u8(vreinterpretq_u8_s32(repeat_lane(from)));
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}

HK_INLINE floats as_exponents(floats x)
{
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(x), 23));
}

/* The low words of a, and then those of b. */
HK_INLINE int16x8_t low_words(ints a, ints b)
{
    return vuzp1q_s16(as_words(a), as_words(b));
}

HK_INLINE void store_bytes(int8_t *to, ints x)
{
    int32_t four = vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(low_words(x, x))), 0);
    memcpy(to, &four, sizeof four);
}

HK_INLINE void store_woven_bytes(uint8_t *to, ints a, ints b)
{
    static const uint8_t order[] = {0, 2, 8, 10, 4, 6, 12, 14};
    uint8x8_t codes = vqtbl1_u8(vreinterpretq_u8_s16(low_words(a, b)), vld1_u8(order));
    vst1_u8(to, veor_u8(codes, vdup_n_u8(0x80)));
}

HK_INLINE void store_words(int16_t *to, ints a, ints b)
{
    store_ints(to, vreinterpretq_s32_s16(low_words(a, b)));
}

HK_INLINE ints pair_words(ints first, ints second)
{
    return vreinterpretq_s32_s16(vtrn1q_s16(as_words(first), as_words(second)));
}

HK_INLINE ints low_nibbles(ints x)
{
    return vandq_s32(x, vdupq_n_s32(0x0F0F0F0F));
}

HK_INLINE ints high_nibbles(ints x)
{
    return vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(x), 4));
}

HK_INLINE ints add_byte_products(ints sums, ints a, ints b)
{
    return vdotq_s32(sums, as_bytes(a), as_bytes(b));
}

/* There is no dot product of words. A tile's rows share the work of taking `b` apart. */
HK_INLINE ints add_word_products(ints sums, ints a, ints b)
{
    sums = vmlal_s16(sums, vmovn_s32(a), vmovn_s32(b));
    return vmlal_s16(sums, vshrn_n_s32(a, 16), vshrn_n_s32(b, 16));
}

#endif
