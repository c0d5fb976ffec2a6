if(WIN32) # 10 or later
  add_compile_definitions(_WIN32_WINNT=0x0A00 _CRT_SECURE_NO_WARNINGS _USE_MATH_DEFINES)
else()
  add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
endif()

# No contraction into fused multiply-adds: a folded constant is the same on every machine.
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wstrict-prototypes
    -Wmissing-prototypes -ffp-contract=off)
elseif(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  add_compile_options($<$<COMPILE_LANGUAGE:C>:/utf-8> $<$<COMPILE_LANGUAGE:C>:/clang:-ffp-contract=off>)
else()
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:/utf-8;/fp:precise;/Zc:preprocessor;/experimental:c11atomics>")
endif()

if(MINGW)
  add_compile_definitions(__USE_MINGW_ANSI_STDIO=1)
  # GCC cannot align the stack for AVX on Windows, yet spills to it as if it had.
  add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wa,-muse-unaligned-vector-move>)
  add_link_options(-static LINKER:--no-insert-timestamp $<$<CONFIG:Release>:-s>)
endif()

if(HONE_WERROR)
  add_compile_options($<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
endif()

if(HONE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer)
  # AddressSanitizer must find the C++ library at start-up to pass on ONNX Runtime's exceptions.
  add_link_options(${sanitizers} LINKER:--no-as-needed)
  link_libraries(stdc++)
endif()

if(HONE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
