# Compiler flags, and how system libraries are found.

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wconversion -Wformat=2 -Wmissing-prototypes
                    -Wstrict-prototypes -Wvla -Wundef -ffunction-sections -fdata-sections)
include_directories(${PROJECT_SOURCE_DIR})

# The subfolder of arch/ to build.
set(JDIAG_ARCH ${CMAKE_SYSTEM_PROCESSOR})
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/arch/${JDIAG_ARCH}/frames.c)
  message(FATAL_ERROR "jdiag does not support the processor ${JDIAG_ARCH}: see arch/ for those that it does")
endif()

# The counters are mapped from their file, so that those of a process that is killed are kept.
if(JDIAG_COVERAGE)
  add_compile_options(-fprofile-instr-generate=${JDIAG_COVERAGE}/%c%m.profraw -fcoverage-mapping
                      -fprofile-update=atomic "SHELL:-mllvm -runtime-counter-relocation")
  add_link_options(-fprofile-instr-generate)
else()
  add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()

# For everything but the agent, which may depend on no runtime.
add_library(jdiag_flags INTERFACE)
target_link_options(jdiag_flags INTERFACE -Wl,--gc-sections -Wl,-z,relro,-z,now)
if(JDIAG_FUZZ)
  set(JDIAG_SANITIZE ON)
  target_compile_options(jdiag_flags INTERFACE -fsanitize=fuzzer-no-link)
endif()
if(JDIAG_SANITIZE)
  target_compile_options(jdiag_flags INTERFACE -fsanitize=address,undefined
                         -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(jdiag_flags INTERFACE -fsanitize=address,undefined)
else()
  target_compile_options(jdiag_flags INTERFACE -fstack-protector-strong
                         $<$<CONFIG:Release>:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2>)
endif()

# jdiag_require(sodium libsodium-dev) defines system::sodium, or names the missing package.
function(jdiag_require name package)
  if(TARGET system::${name})
    return()
  endif()
  find_library(JDIAG_LIBRARY_${name} lib${name}.a)
  if(NOT JDIAG_LIBRARY_${name})
    message(FATAL_ERROR "lib${name}.a is missing: install ${package}, or run scripts/demo")
  endif()
  add_library(system::${name} STATIC IMPORTED GLOBAL)
  set_target_properties(system::${name} PROPERTIES IMPORTED_LOCATION ${JDIAG_LIBRARY_${name}})
endfunction()
