/* The x86 intrinsics. The tester runs those that its processor lacks through SIMDe. */
#ifndef HK_VARIANTS_X86_H
#define HK_VARIANTS_X86_H

#include "variants/compiler.h"

#ifndef HK_EMULATED
#include <immintrin.h>
#endif

/* Left alone, compilers reorder a tile's sums until they no longer fit in the registers. */
#if (defined __GNUC__ || defined __clang__) && !defined HK_EMULATED
#define KEEP_IN_REGISTER(x) __asm__ volatile("" : "+v"(x))
#else
#define KEEP_IN_REGISTER(x) (void)(x)
#endif

#endif
