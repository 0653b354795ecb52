cmake_minimum_required(VERSION 3.18)
project(jdiag VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(JDIAG_TESTS "Build the unit tests (needs cmocka)" OFF)
option(JDIAG_SANITIZE "Build with ASan and UBSan, linked dynamically" OFF)
option(JDIAG_FUZZ "Build the fuzzers (needs clang); implies JDIAG_SANITIZE" OFF)
set(JDIAG_COVERAGE "" CACHE PATH "Count the lines that run, in this directory (needs clang)")

include(cmake/Toolchain.cmake)
include(cmake/Folders.cmake)

# In the order of the data flow; docs/architecture.md says which directory may use which.
foreach(folder core arch heap formats jvmti-agent proc helper hotspot target collectors policy redact artifact analysis report retention input push watch cli)
  add_subdirectory(${folder})
endforeach()

if(JDIAG_TESTS OR JDIAG_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
