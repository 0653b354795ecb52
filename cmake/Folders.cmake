# jdiag_folder(NAME LIBRARY...) makes the library jdiag_NAME of every C file below this directory.
function(jdiag_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(jdiag_${name} STATIC ${sources})
  target_link_libraries(jdiag_${name} PUBLIC jdiag_flags ${ARGN})
endfunction()

# jdiag_embed(TARGET SYMBOL FILE...) compiles the files, one after another, into TARGET as
#   extern const unsigned char SYMBOL[];   followed by a NUL that is not counted
#   extern const size_t SYMBOL_size;
function(jdiag_embed target symbol)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DINPUTS=${ARGN}" -DOUTPUT=${source}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
