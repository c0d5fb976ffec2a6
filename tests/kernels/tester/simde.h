#ifndef HONE_TESTS_SIMDE_H
#define HONE_TESTS_SIMDE_H

#define HK_EMULATED
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#define SIMDE_NO_INLINE
/* So that its literals get no suffix, which the linter would refuse. */
#define SIMDE_FLOAT32_TYPE float
#include <simde/x86/avx512.h>

#endif
