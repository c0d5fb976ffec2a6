#include "compute/variant.h"

#ifdef HK_X86
#include <cpuid.h>
#endif

size_t hk_usable_variants(const hk_variant **out)
{
    size_t count = 0;
#ifdef HK_X86
    /* The compiler's tests also ask whether the system saves those registers. */
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        enum { AVX_VNNI = 1 << 4 }; /* which Clang 14 has no test for */
        unsigned a = 0, b, c, d;
        if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw"))
            out[count++] = &hk_avx512_vnni;
        if (__get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & AVX_VNNI))
            out[count++] = &hk_avx_vnni;
        out[count++] = &hk_avx2;
    }
#endif
    out[count++] = &hk_portable;
    return count;
}
