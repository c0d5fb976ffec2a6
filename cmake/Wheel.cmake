# What the Python wheel holds of the C build. The library finds the program beside it.
set_property(TARGET hone_shared PROPERTY VERSION) # a wheel holds no links
set_property(TARGET hone_shared PROPERTY SOVERSION)
install(TARGETS hone hone_shared hone_kernels DESTINATION _hone_native COMPONENT python)

# The types of the package's keywords come from the library's table of options.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(keyword_types ${PROJECT_BINARY_DIR}/_flags.pyi)
add_custom_command(TARGET hone_shared POST_BUILD VERBATIM
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/tools/generate_keyword_types.py
    $<TARGET_FILE:hone_shared> ${keyword_types})
install(FILES ${keyword_types} DESTINATION hone COMPONENT python)
