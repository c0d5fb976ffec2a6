# The libraries that are installed. Both are linked from the objects of `libhone`, which the program
# and the tests use, and export only hone_*.
include(CMakePackageConfigHelpers)

set(objects $<TARGET_OBJECTS:libhone> $<TARGET_OBJECTS:kernel_objects>)

add_library(hone_shared SHARED ${objects})
set_target_properties(hone_shared PROPERTIES EXPORT_NAME hone
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(hone_shared PRIVATE hone_dependencies ${system_libraries})
add_library(hone::hone ALIAS hone_shared)
set(libraries hone_shared)

if(WIN32) # with one name for every compiler, and none that the program's files have
  set_target_properties(hone_shared PROPERTIES PREFIX lib IMPORT_PREFIX lib IMPORT_SUFFIX .lib)
else()
  # An archive has no hidden symbols, so its members become one object in which those are local.
  set(whole ${PROJECT_BINARY_DIR}/hone${CMAKE_C_OUTPUT_EXTENSION})
  if(NOT APPLE) # whose linker does both by itself
    set(localize COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hone_* ${whole})
    target_link_options(hone_shared PRIVATE
      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  endif()
  add_custom_command(OUTPUT ${whole}
    COMMAND ${CMAKE_LINKER} -r -o ${whole} ${objects}
    ${localize}
    DEPENDS libhone ${objects} COMMAND_EXPAND_LISTS VERBATIM)
  add_library(hone_static STATIC ${whole})
  set_target_properties(hone_static PROPERTIES EXPORT_NAME static)
  # honeConfig.cmake finds the dependencies again, under a name that no user's can clash with.
  target_link_libraries(hone_static INTERFACE ${system_libraries}
    $<BUILD_INTERFACE:hone_dependencies> $<INSTALL_INTERFACE:PkgConfig::HONE_DEPENDENCIES>)
  add_library(hone::static ALIAS hone_static)
  list(APPEND libraries hone_static)
endif()

foreach(library ${libraries})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME hone LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

install(TARGETS ${libraries} EXPORT honeTargets)
install(DIRECTORY include/hone TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hone)
list(JOIN dependencies " " dependency_names)
configure_file(cmake/honeConfig.cmake.in honeConfig.cmake @ONLY)
write_basic_package_version_file(honeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT honeTargets NAMESPACE hone:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/honeConfig.cmake ${PROJECT_BINARY_DIR}/honeConfigVersion.cmake
  DESTINATION ${package_folder})

# Relative to the file itself, so that `cmake --install --prefix` and moving the folder both work.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
configure_file(cmake/hone.pc.in hone.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hone.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
