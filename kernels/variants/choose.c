#include "compute/variant.h"

#if defined HK_X86

#ifdef _MSC_VER
#include <immintrin.h>
#include <intrin.h>
#else
#include <cpuid.h>
#endif

typedef struct registers {
    uint32_t a, b, c, d;
} registers;

static registers identify(int leaf, int subleaf)
{
    registers r;
#ifdef _MSC_VER
    int four[4];
    __cpuidex(four, leaf, subleaf);
    memcpy(&r, four, sizeof r);
#else
    __cpuid_count(leaf, subleaf, r.a, r.b, r.c, r.d);
#endif
    return r;
}

/* Which registers the system saves. Only a processor with OSXSAVE may be asked. */
static uint32_t saved_registers(void)
{
#ifdef _MSC_VER
    return (uint32_t)_xgetbv(0);
#else
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

static bool has(uint32_t bits, uint32_t wanted)
{
    return (bits & wanted) == wanted;
}

static size_t vector_variants(const hk_variant **out)
{
    enum { FMA = 1 << 12, OSXSAVE = 1 << 27, AVX = 1 << 28 };        /* leaf 1, in c */
    enum { AVX2 = 1 << 5, AVX512_F = 1 << 16, AVX512_BW = 1 << 30 }; /* leaf 7, in b */
    enum { AVX512_VNNI = 1 << 11 };                                  /* leaf 7, in c */
    enum { AVX_VNNI = 1 << 4 };                                      /* its subleaf 1, in a */
    enum { YMM = 0x06, ZMM = 0xE6 };
    if (identify(0, 0).a < 7 || !has(identify(1, 0).c, FMA | OSXSAVE | AVX))
        return 0;
    registers leaf = identify(7, 0);
    uint32_t saved = saved_registers();
    if (!has(saved, YMM) || !has(leaf.b, AVX2))
        return 0;
    size_t count = 0;
    if (has(saved, ZMM) && has(leaf.b, AVX512_F | AVX512_BW) && has(leaf.c, AVX512_VNNI))
        out[count++] = &hk_avx512_vnni;
    if (leaf.a >= 1 && has(identify(7, 1).a, AVX_VNNI))
        out[count++] = &hk_avx_vnni;
    out[count++] = &hk_avx2;
    return count;
}

#elif defined HK_ARM

#include <sys/auxv.h>

static size_t vector_variants(const hk_variant **out)
{
    enum { I8MM = 1 << 13 }; /* HWCAP2_I8MM, which older C libraries do not name */
    if (!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP))
        return 0;
    size_t count = 0;
    if (getauxval(AT_HWCAP2) & I8MM)
        out[count++] = &hk_i8mm;
    out[count++] = &hk_sdot;
    return count;
}

#else
#define vector_variants(out) 0
#endif

size_t hk_usable_variants(const hk_variant **out)
{
    size_t count = vector_variants(out);
    out[count] = &hk_portable;
    return count + 1;
}
