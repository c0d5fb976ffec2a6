# hone_embed(SOURCES SYMBOL FILE) adds to the list SOURCES a C file that defines
# `const unsigned char SYMBOL[]` as the bytes of FILE and a zero. Editing FILE configures again.
function(hone_embed sources symbol file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/${file} bytes HEX)
  string(REPEAT ".." 16 line)
  string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  set(made ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
  set(array "const unsigned char ${symbol}[]")
  file(CONFIGURE OUTPUT ${made} CONTENT "extern ${array};\n${array} = {\n${bytes}0};\n")
  set(${sources} ${${sources}} ${made} PARENT_SCOPE)
endfunction()
