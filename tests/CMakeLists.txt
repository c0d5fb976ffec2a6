find_library(HONE_CMOCKA_LIBRARY NAMES cmocka cmocka-static REQUIRED)
find_path(HONE_CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
include_directories(SYSTEM ${HONE_CMOCKA_INCLUDE_DIR})

if(WIN32)
  set(other_system posix)
else()
  set(other_system windows)
endif()

function(add_test_program name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src .)
  target_link_libraries(${name} PRIVATE libhone ${ARGN})
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS */test_*.c)
list(FILTER unit_tests EXCLUDE REGEX "/${other_system}/[^/]*$")
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_test_program(${name} ${source} ${HONE_CMOCKA_LIBRARY})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The variants with VNNI are in it twice, so that any x86 tests their source, through SIMDe.
file(GLOB tester CONFIGURE_DEPENDS kernels/tester/*.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set_property(SOURCE kernels/tester/main.c PROPERTY COMPILE_DEFINITIONS HK_X86)
else()
  list(FILTER tester EXCLUDE REGEX "_vnni\\.c$")
endif()
add_test_program(test_variants "${tester}" ${HONE_CMOCKA_LIBRARY})
target_include_directories(test_variants PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
# SIMDe lets signed sums wrap, and converts NaN to an integer, as the instructions do.
if(NOT MSVC)
  target_compile_options(test_variants PRIVATE
    -O1 -fwrapv -fno-sanitize=float-cast-overflow -Wno-psabi)
endif()
add_test(NAME test_variants COMMAND test_variants)

if(TARGET test_faults)
  foreach(call malloc calloc write rename linkat)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${call})
  endforeach()
endif()

# Small programs through which pytest reaches an inner layer.
file(GLOB drivers CONFIGURE_DEPENDS support/drivers/*.c)
foreach(source IN LISTS drivers)
  get_filename_component(name ${source} NAME_WE)
  add_test_program(${name} ${source})
endforeach()
target_include_directories(variants PRIVATE ${PROJECT_SOURCE_DIR}/kernels)

function(expect_variants processor names)
  add_test(NAME variants_of_${processor} COMMAND variants)
  set_tests_properties(variants_of_${processor} PROPERTIES
    ENVIRONMENT QEMU_CPU=${processor} PASS_REGULAR_EXPRESSION "^${names}\n$")
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-aarch64)
  expect_variants(cortex-a72 "portable")
  expect_variants(neoverse-n1 "sdot portable")
  expect_variants(max "i8mm sdot portable")
endif()

# A plugin provider, so that placement and compiling are tested without hardware.
add_library(fixture_provider MODULE support/provider/fixture.c)
target_include_directories(fixture_provider SYSTEM PRIVATE ${HONE_ORT_INCLUDE_DIR})
target_compile_definitions(fixture_provider PRIVATE _POSIX_C_SOURCE=200809L)

add_library(fixture_catalog MODULE support/provider/catalog.c)
if(WIN32)
  set_target_properties(fixture_provider PROPERTIES PREFIX "")
  add_subdirectory(windows)
endif()

# An operator of a user's own.
add_library(fixture_operator MODULE support/operator.c)
target_include_directories(fixture_operator SYSTEM PRIVATE ${HONE_ORT_INCLUDE_DIR})
set_target_properties(fixture_operator PROPERTIES PREFIX lib)

# Python's runtime loads these too, and that process has no sanitizer.
if(HONE_SANITIZE)
  foreach(library fixture_provider fixture_operator)
    target_compile_options(${library} PRIVATE -fno-sanitize=all)
    target_link_options(${library} PRIVATE -fno-sanitize=all)
  endforeach()
endif()

# So that the linter knows its flags. fixture_runtime.py builds it where a wheel would be.
if(NOT WIN32)
  add_library(fixture_runtime OBJECT support/provider/runtime.c)
  target_include_directories(fixture_runtime SYSTEM PRIVATE ${HONE_ORT_INCLUDE_DIR})
endif()

# So that the linter knows its flags. `make bench` builds it for the processor at hand.
add_executable(peak EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/peak.c)
target_compile_options(peak PRIVATE $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mavx2>)

# So that the linter knows its flags. `make arm-setup` builds it for both sides of qemu.
add_library(arm_exec OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/cross/arm_exec.c)
target_compile_definitions(arm_exec PRIVATE QEMU="" SYSROOT="")

add_subdirectory(fuzz)

# So that the linter knows its flags. test_installed.py builds it as a user would.
add_executable(edit_model ${PROJECT_SOURCE_DIR}/examples/edit_model.c)
target_link_libraries(edit_model PRIVATE hone::hone)
