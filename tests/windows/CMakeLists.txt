# The program once more, with a stand-in before the system's DLLs for counters and events.
add_library(stand_in SHARED stand_in.c stand_in.def)
target_compile_definitions(stand_in PRIVATE _EVNT_SOURCE_) # or it would import what it defines
add_executable(hone_with_stand_in $<TARGET_OBJECTS:hone>
  ${PROJECT_SOURCE_DIR}/src/os/windows/gpu_memory.c) # which in the archive would come too late
target_include_directories(hone_with_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hone_with_stand_in PRIVATE stand_in libhone)
target_link_options(hone_with_stand_in PRIVATE $<TARGET_PROPERTY:hone,LINK_OPTIONS>)
set_target_properties(stand_in hone_with_stand_in PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:hone>)

add_library(needs_cuda MODULE needs_cuda.def)
set_target_properties(needs_cuda PROPERTIES LINKER_LANGUAGE C PREFIX "")
target_link_options(needs_cuda PRIVATE $<$<BOOL:${MSVC}>:/NOENTRY>)
