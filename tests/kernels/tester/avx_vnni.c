/* The variant's own source, with SIMDe in place of the processor. */
#include "kernels/tester/simde.h"

#define _mm256_dpbusd_avx_epi32 _mm256_dpbusd_epi32 // NOLINT(bugprone-reserved-identifier)
#define _mm256_dpwssd_avx_epi32 _mm256_dpwssd_epi32 // NOLINT(bugprone-reserved-identifier)
#define hk_avx_vnni emulated_avx_vnni
#include "variants/avx_vnni.c" // NOLINT(bugprone-suspicious-include)
