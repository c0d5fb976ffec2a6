#include "base/vector.h"

#include "base/system.h"

bool hn_wide_vectors(void)
{
#if HN_HAS_WIDE
    const char *asked = hn_environment("HONE_VECTORS");
    /* Every processor with AVX2 has F16C, which not every compiler can ask about. */
    return __builtin_cpu_supports("avx2") && !(asked && hn_streq(asked, "baseline"));
#else
    return false;
#endif
}
