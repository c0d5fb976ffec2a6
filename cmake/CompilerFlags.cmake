add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

# No contraction into fused multiply-adds: a folded constant is the same on every machine.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wstrict-prototypes
  -Wmissing-prototypes -ffp-contract=off)

if(HONE_WERROR)
  add_compile_options(-Werror)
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
