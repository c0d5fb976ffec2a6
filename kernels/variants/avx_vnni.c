#include "variants/ymm.h"

#define VARIANT hk_avx_vnni
#define VARIANT_NAME "avx_vnni"

#define add_byte_products _mm256_dpbusd_avx_epi32
#define add_word_products _mm256_dpwssd_avx_epi32

#include "micro/all.h"
