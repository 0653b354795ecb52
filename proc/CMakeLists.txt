jdiag_require(unwind-${JDIAG_ARCH} libunwind-dev)
jdiag_require(unwind libunwind-dev)
jdiag_require(lzma liblzma-dev)
jdiag_require(elf libelf-dev)
jdiag_require(z zlib1g-dev)

# stdc++ is here for __cxa_demangle alone. Newer builds of libelf also want zstd.
jdiag_folder(proc jdiag_arch jdiag_core system::unwind-${JDIAG_ARCH} system::unwind system::lzma system::elf
             system::z stdc++)
target_link_options(jdiag_proc INTERFACE -no-pie) # libunwind's archive is not PIC
find_library(JDIAG_LIBRARY_zstd libzstd.a)
if(JDIAG_LIBRARY_zstd)
  target_link_libraries(jdiag_proc PUBLIC ${JDIAG_LIBRARY_zstd})
endif()
