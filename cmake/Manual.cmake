# The man page and the completion scripts, which the program prints from its tables of flags.
if(WIN32 OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  return()
endif()

function(hone_print file destination)
  set(path "${CMAKE_CURRENT_BINARY_DIR}/manual/${file}")
  add_custom_command(OUTPUT "${path}" COMMAND hone ${ARGN} > "${path}" DEPENDS hone VERBATIM)
  install(FILES "${path}" DESTINATION "${destination}" COMPONENT manual)
  set(manual_files ${manual_files} "${path}" PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/manual")
hone_print(hone.1 "${CMAKE_INSTALL_MANDIR}/man1" man)
hone_print(hone "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" completion bash)
hone_print(_hone "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" completion zsh)
hone_print(hone.fish "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d" completion fish)
add_custom_target(manual_pages ALL DEPENDS ${manual_files})
