# libjdiag.so. It needs no other library and no symbol version, so one file loads with any libc.

find_program(JDIAG_JAVAC javac)
if(JDIAG_JAVAC)
  get_filename_component(javac_home ${JDIAG_JAVAC} REALPATH)
  get_filename_component(javac_home ${javac_home}/../.. ABSOLUTE)
endif()
file(GLOB installed_jdks /usr/lib/jvm/*)
foreach(home $ENV{JAVA_HOME} ${javac_home} ${installed_jdks})
  if(NOT JDIAG_JDK_INCLUDE AND EXISTS ${home}/include/jvmti.h)
    file(STRINGS ${home}/include/jvmti.h recent REGEX "SetHeapSamplingInterval")
    if(recent)
      set(JDIAG_JDK_INCLUDE ${home}/include CACHE PATH "The headers of a JDK, 11 or later")
    endif()
  endif()
endforeach()
if(NOT JDIAG_JDK_INCLUDE)
  message(FATAL_ERROR "No JDK 11 or later: install default-jdk-headless or set JAVA_HOME")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(jdiag_agent SHARED ${sources} ${PROJECT_SOURCE_DIR}/arch/${JDIAG_ARCH}/signal_safe.c)
set_target_properties(jdiag_agent PROPERTIES OUTPUT_NAME jdiag NO_SONAME ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_VISIBILITY_PRESET hidden)
target_include_directories(jdiag_agent SYSTEM PRIVATE ${JDIAG_JDK_INCLUDE}
                           ${JDIAG_JDK_INCLUDE}/linux)
target_compile_options(jdiag_agent PRIVATE -fno-stack-protector -U_FORTIFY_SOURCE
                       -fno-strict-aliasing)
# nodelete: HotSpot unloads an agent whose entry point fails, even if its handler is installed.
# The SONAME is PROTOCOL_LIBRARY_NAME.
target_link_options(jdiag_agent PRIVATE -Wl,-soname,libjdiag-00000000 -Wl,--gc-sections -Wl,--strip-debug
                    -Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack)
if(NOT JDIAG_COVERAGE)
  target_link_options(jdiag_agent PRIVATE -nostdlib)
endif()
