#ifndef HONE_TESTS_SIMDE_H
#define HONE_TESTS_SIMDE_H

#define HK_EMULATED
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#define SIMDE_NO_INLINE
#include <simde/x86/avx512.h>

#endif
