cmake_minimum_required(VERSION 3.18)
project(hone VERSION 0.1.0 LANGUAGES C DESCRIPTION "Optimize, quantize and verify ONNX models")

option(HONE_TESTS "Build the C unit tests (needs cmocka)" OFF)
option(HONE_WERROR "Treat warnings as errors" OFF)
option(HONE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HONE_FUZZ "Link the fuzz targets with libFuzzer (needs Clang)" OFF)
set(HONE_ORT_LIBRARY "" CACHE FILEPATH "An ONNX Runtime library that hone tries at run time")
set(HONE_PYTHON "" CACHE FILEPATH "A Python with the extras, which hone tries at run time")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/CompilerFlags.cmake)
include(cmake/Embed.cmake)
include(cmake/OnnxRuntimeHeaders.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(dependencies jansson yaml-0.1 libzip libxxhash libjpeg libpng libwebp libwebpdemux)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET ${dependencies})
# These two come without pkg-config files. stb_image is a header, which is compiled in.
find_library(HONE_CSV_LIBRARY csv REQUIRED)
find_path(HONE_CSV_INCLUDE_DIR csv.h REQUIRED)
find_path(HONE_STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
target_link_libraries(PkgConfig::DEPENDENCIES INTERFACE ${HONE_CSV_LIBRARY})

add_subdirectory(kernels)

# The library neither prints nor handles signals, so some of src/os is the program's alone.
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.c src/os/posix/program/*.c)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM library_sources ${program_sources})
hone_embed(library_sources hn_page_style src/commands/report/page.css)
hone_embed(library_sources hn_page_script src/commands/report/page.js)
hone_embed(library_sources hn_kernels_file $<TARGET_FILE:hone_kernels> hone_kernels)
add_library(libhone STATIC ${library_sources} $<TARGET_OBJECTS:kernel_objects>)
set_target_properties(libhone PROPERTIES OUTPUT_NAME hone_inner)
target_include_directories(libhone PUBLIC include PRIVATE src .)
target_include_directories(libhone SYSTEM PRIVATE ${HONE_ORT_INCLUDE_DIR} ${HONE_CSV_INCLUDE_DIR})
set_property(SOURCE src/data/image/bmp.c PROPERTY COMPILE_OPTIONS
  -isystem${HONE_STB_INCLUDE_DIR} -Wno-unused-function)
target_compile_definitions(libhone PRIVATE
  HONE_VERSION="${PROJECT_VERSION}" HONE_ORT_LIBRARY="${HONE_ORT_LIBRARY}"
  HONE_PYTHON="${HONE_PYTHON}")
target_link_libraries(libhone PUBLIC PkgConfig::DEPENDENCIES Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(hone ${program_sources})
target_include_directories(hone PRIVATE src)
target_link_libraries(hone PRIVATE libhone)
install(TARGETS hone)

include(cmake/Libraries.cmake)
include(cmake/Manual.cmake)
if(SKBUILD)
  include(cmake/Wheel.cmake)
endif()

if(HONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
