# The kernels are built twice: as the library that users ship, and as objects for hone itself. Only
# the objects are ever sanitized, since programs without a sanitizer load the library.
file(GLOB sources CONFIGURE_DEPENDS compute/*.c runtime/*.c)
list(FILTER sources EXCLUDE REGEX "entry\\.c$")
list(APPEND sources variants/choose.c variants/portable.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  list(APPEND sources variants/avx2.c variants/avx_vnni.c variants/avx512_vnni.c)
  set_property(SOURCE variants/choose.c PROPERTY COMPILE_DEFINITIONS HK_X86)
  set_property(SOURCE variants/avx2.c PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE variants/avx_vnni.c PROPERTY COMPILE_OPTIONS -mavx2 -mfma -mavxvnni)
  set_property(SOURCE variants/avx512_vnni.c PROPERTY COMPILE_OPTIONS
    -mfma -mavx512bw -mavx512vnni)
endif()

add_library(kernel_objects OBJECT ${sources})
add_library(hone_kernels MODULE runtime/entry.c)
if(HONE_SANITIZE)
  target_sources(hone_kernels PRIVATE ${sources})
  target_compile_options(hone_kernels PRIVATE -fno-sanitize=all)
  target_link_options(hone_kernels PRIVATE -fno-sanitize=all)
  set_property(TARGET hone_kernels PROPERTY LINK_LIBRARIES)
else()
  target_sources(hone_kernels PRIVATE $<TARGET_OBJECTS:kernel_objects>)
endif()

foreach(target kernel_objects hone_kernels)
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${HONE_ORT_INCLUDE_DIR})
  if(NOT MSVC) # With these a square root is one instruction, so libm is not needed.
    target_compile_options(${target} PRIVATE -fno-math-errno $<$<CONFIG:Debug>:-O1>)
  endif()
endforeach()

# It stays loaded, since the runtime keeps pointers into it. On Windows entry.c sees to that.
if(WIN32)
  set_property(TARGET hone_kernels PROPERTY PREFIX "")
else()
  target_link_options(hone_kernels PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)
endif()
set_property(TARGET hone_kernels PROPERTY LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS hone_kernels DESTINATION ${CMAKE_INSTALL_LIBDIR})
