/* Prints what one core can do, as JSON: products of bytes and of 16-bit words in each second, with
 * the additions that they need and all in registers, and bytes read from memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* HIDE is so that the compiler can neither drop nor share the work. */
#ifdef __aarch64__
#include <arm_neon.h>
#define HIDE(x) __asm__ volatile("" : "+w"(x))
#else
#include <immintrin.h>
#define HIDE(x) __asm__ volatile("" : "+v"(x))
#endif

#if defined __aarch64__
typedef int32x4_t vector;
#define BYTES(x) vreinterpretq_s8_s32(x)
#define WORDS(x) vreinterpretq_s16_s32(x)
#define ADD_WORDS(sum, a, b) vmlal_high_s16(sum, WORDS(a), WORDS(b))
#define WORD_PRODUCTS 4
#if defined __ARM_FEATURE_MATMUL_INT8
#define ADD_BYTES(sum, a, b) vmmlaq_s32(sum, BYTES(a), BYTES(b))
#define BYTE_PRODUCTS 32
#elif defined __ARM_FEATURE_DOTPROD
#define ADD_BYTES(sum, a, b) vdotq_s32(sum, BYTES(a), BYTES(b))
#define BYTE_PRODUCTS 16
#else
#define ADD_BYTES(sum, a, b) vreinterpretq_s32_s16(vmlal_high_s8(WORDS(sum), BYTES(a), BYTES(b)))
#define BYTE_PRODUCTS 8
#endif
#elif defined __AVX512VNNI__
typedef __m512i vector;
#define ADD_BYTES _mm512_dpbusd_epi32
#define ADD_WORDS _mm512_dpwssd_epi32
#elif defined __AVXVNNI__
typedef __m256i vector;
#define ADD_BYTES _mm256_dpbusd_avx_epi32
#define ADD_WORDS _mm256_dpwssd_avx_epi32
#else
typedef __m256i vector;
#define ADD_BYTES(sum, a, b) _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, b))
#define ADD_WORDS(sum, a, b) _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
#endif

#ifndef BYTE_PRODUCTS
#define BYTE_PRODUCTS sizeof(vector)
#define WORD_PRODUCTS (sizeof(vector) / 2)
#endif

enum { SUMS = 12, REPEATS = 1 << 20, TRIES = 20, MEMORY = 1 << 29, STREAMS = 4 };

static double now(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline __attribute__((always_inline)) double multiply(size_t element_bytes)
{
    vector sums[SUMS] = {0}, a = {0}, b = {0};
    double start = now();
    for (int i = 0; i < REPEATS; i++) {
#pragma GCC unroll 12
        for (int k = 0; k < SUMS; k++) {
            HIDE(a);
            sums[k] = element_bytes == 1 ? ADD_BYTES(sums[k], a, b) : ADD_WORDS(sums[k], a, b);
            HIDE(sums[k]);
        }
        HIDE(b);
    }
    size_t products = element_bytes == 1 ? BYTE_PRODUCTS : WORD_PRODUCTS;
    return (double)REPEATS * SUMS * (double)products / (now() - start);
}

static double read_memory(const vector *memory, size_t streams)
{
    size_t count = MEMORY / sizeof *memory / streams;
    vector all = {0};
    double start = now();
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < streams; k++)
            all ^= memory[k * count + i];
    HIDE(all);
    return MEMORY / (now() - start);
}

int main(void)
{
    vector *memory = aligned_alloc(sizeof *memory, MEMORY);
    if (!memory)
        return 1;
    memset(memory, 1, MEMORY);
    double best[3] = {0};
    for (int i = 0; i < TRIES; i++) {
        double rates[] = {multiply(1), multiply(2),
                          i % 2 ? read_memory(memory, 1) : read_memory(memory, STREAMS)};
        for (int k = 0; k < 3; k++)
            best[k] = rates[k] > best[k] ? rates[k] : best[k];
    }
    printf("{\"bytes\": %g, \"words\": %g, \"memory\": %g}\n", best[0], best[1], best[2]);
    free(memory);
    return 0;
}
