/* Plain C: the reference for what each vector operation means, and the fallback. */
#define HK_PORTABLE
#include "variants/compiler.h"

#define VARIANT hk_portable
#define VARIANT_NAME "portable"
enum { WIDTH = 4, ROWS = 4 };

typedef struct {
    float at[WIDTH];
} floats;

/* Unsigned, so that sums wrap. A lane is also seen as four bytes, or as two words of 16 bits. */
typedef struct {
    uint32_t at[WIDTH];
} ints;

#define LANEWISE(type, expression)     \
    type result;                       \
    for (size_t i = 0; i < WIDTH; i++) \
        result.at[i] = (expression);   \
    return result

static floats splat(float x)
{
    LANEWISE(floats, x);
}

/* The lanes from `count` on are 0, and their memory is not touched. */
static floats load_some(const float *from, size_t count)
{
    LANEWISE(floats, i < count ? from[i] : 0);
}

static floats load(const float *from)
{
    LANEWISE(floats, from[i]);
}

static void store_some(float *to, floats x, size_t count)
{
    memcpy(to, x.at, count * sizeof(float));
}

static void store(float *to, floats x)
{
    memcpy(to, x.at, sizeof x);
}

static floats add(floats a, floats b)
{
    LANEWISE(floats, a.at[i] + b.at[i]);
}

static floats subtract(floats a, floats b)
{
    LANEWISE(floats, a.at[i] - b.at[i]);
}

static floats multiply(floats a, floats b)
{
    LANEWISE(floats, a.at[i] * b.at[i]);
}

static floats divide(floats a, floats b)
{
    LANEWISE(floats, a.at[i] / b.at[i]);
}

static floats multiply_add(floats a, floats b, floats c)
{
    LANEWISE(floats, a.at[i] * b.at[i] + c.at[i]);
}

/* These two give `b` if either is NaN. */
static floats larger(floats a, floats b)
{
    LANEWISE(floats, a.at[i] > b.at[i] ? a.at[i] : b.at[i]);
}

static floats smaller(floats a, floats b)
{
    LANEWISE(floats, a.at[i] < b.at[i] ? a.at[i] : b.at[i]);
}

static floats magnitude(floats x)
{
    LANEWISE(floats, fabsf(x.at[i]));
}

/* The nearest from 0 to 1. Of NaN it may be anything. */
static floats within_unit(floats x)
{
    return smaller(splat(1), larger(splat(0), x));
}

static float sum_of(floats x)
{
    return (x.at[0] + x.at[2]) + (x.at[1] + x.at[3]);
}

static float largest_of(floats x)
{
    float largest = x.at[0];
    for (size_t i = 1; i < WIDTH; i++)
        largest = x.at[i] > largest ? x.at[i] : largest;
    return largest;
}

/* Each lane has the sum of the lanes of one of the four, and each sum is in some lane. */
static floats sums_of(const floats *four)
{
    LANEWISE(floats, sum_of(four[i]));
}

static ints load_ints(const void *from)
{
    ints result;
    memcpy(result.at, from, sizeof result);
    return result;
}

static void store_ints(void *to, ints x)
{
    memcpy(to, x.at, sizeof x);
}

/* Four bytes, in each lane. */
static ints repeat_lane(const void *from)
{
    uint32_t lane;
    memcpy(&lane, from, sizeof lane);
    LANEWISE(ints, lane);
}

static ints zero_ints(void)
{
    return (ints){{0}};
}

static floats to_floats(ints x)
{
    LANEWISE(floats, (float)(int32_t)x.at[i]);
}

static floats load_bytes_as_floats(const uint8_t *from)
{
    LANEWISE(floats, from[i]);
}

/* To the nearest, for magnitudes up to 2^22. Anything else gives some integer. */
static ints to_ints(floats x)
{
    floats shifted = add(x, splat(0x1.8p23F));
    ints bits = load_ints(shifted.at);
    LANEWISE(ints, bits.at[i] - 0x4B400000);
}

/* The floats whose exponents are the lowest nine bits of those of x. */
static floats as_exponents(floats x)
{
    ints bits = load_ints(x.at);
    for (size_t i = 0; i < WIDTH; i++)
        bits.at[i] <<= 23;
    memcpy(x.at, bits.at, sizeof x);
    return x;
}

static void store_bytes(int8_t *to, ints x)
{
    for (size_t i = 0; i < WIDTH; i++)
        to[i] = (int8_t)x.at[i];
}

/* As bytes: two of a, two of b, and so on. */
static void store_woven_bytes(uint8_t *to, ints a, ints b)
{
    for (size_t i = 0; i < WIDTH; i++) {
        to[i / 2 * 4 + i % 2] = (uint8_t)a.at[i];
        to[i / 2 * 4 + i % 2 + 2] = (uint8_t)b.at[i];
    }
}

/* As words: all of a, and then all of b. */
static void store_words(int16_t *to, ints a, ints b)
{
    int16_t words[2 * WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        words[i] = (int16_t)a.at[i];
        words[WIDTH + i] = (int16_t)b.at[i];
    }
    memcpy(to, words, sizeof words); /* which may be where floats were */
}

static ints pair_words(ints first, ints second)
{
    LANEWISE(ints, (first.at[i] & 0xFFFF) | second.at[i] << 16);
}

static ints low_nibbles(ints x)
{
    LANEWISE(ints, x.at[i] & 0x0F0F0F0F);
}

static ints high_nibbles(ints x)
{
    LANEWISE(ints, x.at[i] >> 4 & 0x0F0F0F0F);
}

static uint32_t dot_of_bytes(uint32_t unsigned_bytes, uint32_t signed_bytes)
{
    int32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (uint8_t)(unsigned_bytes >> shift) * (int8_t)(signed_bytes >> shift);
    return (uint32_t)sum;
}

static ints add_byte_products(ints sums, ints unsigned_bytes, ints signed_bytes)
{
    LANEWISE(ints, sums.at[i] + dot_of_bytes(unsigned_bytes.at[i], signed_bytes.at[i]));
}

static ints add_word_products(ints sums, ints a, ints b)
{
    LANEWISE(ints, sums.at[i] + (uint32_t)((int16_t)a.at[i] * (int16_t)b.at[i]) +
                       (uint32_t)((int16_t)(a.at[i] >> 16) * (int16_t)(b.at[i] >> 16)));
}

#define KEEP_IN_REGISTER(x) (void)(x)

#include "micro/all.h"
