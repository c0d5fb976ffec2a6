pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

function(add_test_program name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE libhone ${ARGN})
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_test_program(${name} ${source} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Small programs through which pytest reaches an inner layer.
file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
foreach(source IN LISTS drivers)
  get_filename_component(name ${source} NAME_WE)
  add_test_program(${name} ${source})
endforeach()
