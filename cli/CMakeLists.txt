# Everything but main() is a library, so that tests and fuzzers can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(jdiag_commands STATIC ${sources})
target_compile_definitions(jdiag_commands PRIVATE JDIAG_VERSION="${PROJECT_VERSION}")
target_link_libraries(jdiag_commands PUBLIC jdiag_flags jdiag_report jdiag_analysis jdiag_artifact
                      jdiag_redact jdiag_collectors
                      jdiag_formats jdiag_core)
target_link_libraries(jdiag_commands PUBLIC jdiag_watch jdiag_push jdiag_input jdiag_retention)

add_executable(jdiag main.c)
target_link_libraries(jdiag PRIVATE jdiag_commands)
set_target_properties(jdiag PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT JDIAG_SANITIZE)
  target_link_options(jdiag PRIVATE -static)
endif()
