# Only the directory of the target machine's processor is built.
file(GLOB sources CONFIGURE_DEPENDS ${JDIAG_ARCH}/*.c)
add_library(jdiag_arch STATIC ${sources})
target_link_libraries(jdiag_arch PUBLIC jdiag_flags jdiag_core)
