# hone_embed(SOURCES SYMBOL FILE [TARGET]) adds to the list SOURCES a C file that defines
# `const unsigned char SYMBOL[]` as the bytes of FILE and a zero, and SYMBOL_size as their number
# without it. TARGET is what makes FILE.
function(hone_embed sources symbol file)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(OUTPUT ${made} VERBATIM
    COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} -Dfile=${file} -Dmade=${made}
      -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(${sources} ${${sources}} ${made} PARENT_SCOPE)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${file} bytes HEX)
  string(REPEAT ".." 16 line)
  string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  set(array "const unsigned char ${symbol}[]")
  set(size "const size_t ${symbol}_size")
  file(WRITE ${made} "#include <stddef.h>\nextern ${array};\nextern ${size};\n"
    "${array} = {\n${bytes}0};\n${size} = sizeof ${symbol} - 1;\n")
endif()
