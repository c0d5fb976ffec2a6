#include "tensor/vector.h"

#include "os/system.h"

#if HN_HAS_WIDE
#include <immintrin.h>
#endif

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

HN_WIDE static size_t halves_by_eights(const uint8_t *floats, size_t count, uint16_t *halves)
{
    size_t i = 0;
#if HN_HAS_WIDE
    for (; i + 8 <= count; i += 8) {
        __m256 wide;
        memcpy(&wide, floats + i * sizeof(float), sizeof wide);
        __m128i narrow = _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT);
        memcpy(halves + i, &narrow, sizeof narrow);
    }
#else
    (void)floats, (void)count, (void)halves;
#endif
    return i;
}

size_t hn_wide_halves(const uint8_t *floats, size_t count, uint16_t *halves)
{
    return hn_wide_vectors() ? halves_by_eights(floats, count, halves) : 0;
}
