/* What the microkernels ask of the compiler. */
#ifndef HK_VARIANTS_COMPILER_H
#define HK_VARIANTS_COMPILER_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "compute/host.h"

/* Unrolled code takes minutes to compile where each vector operation is many instructions. */
#if defined HK_EMULATED || defined HK_PORTABLE || defined __SANITIZE_ADDRESS__
#define HK_INLINE static inline
#define HK_APART static
#define HK_UNROLL
#define HK_FETCH(address) (void)(address)
#elif defined __GNUC__ || defined __clang__
#define HK_INLINE static inline __attribute__((always_inline))
#define HK_APART static __attribute__((noinline))
#define HK_UNROLL _Pragma("GCC unroll 36")
#define HK_FETCH(address) __builtin_prefetch(address)
#else /* MSVC, on x64 */
#define HK_INLINE static __forceinline
#define HK_APART static __declspec(noinline)
#define HK_UNROLL
#define HK_FETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#endif

/* For a count that is known at compile time, so that arrays of vectors stay in registers. */
#define FOR_EACH(i, count) HK_UNROLL for (size_t i = 0; i < (count); i++)

#endif
