# What `cmake --install` and the packages hold.
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})
set(docs ${share}/doc/jdiag)
set(made ${PROJECT_BINARY_DIR}/share)

install(TARGETS jdiag)
install(TARGETS jdiag_agent LIBRARY DESTINATION lib)
install(PROGRAMS deploy/kubectl-jdiag TYPE BIN)
install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system)
install(DIRECTORY policies deploy/kubernetes DESTINATION ${share}/jdiag PATTERN *.in EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${docs})
install(DIRECTORY docs DESTINATION ${docs})

# These are made when it is installed, so that a plain build needs nothing for them.
install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/deploy/write-documents\"
                              \"$<TARGET_FILE:jdiag>\" \"${made}\" RESULT_VARIABLE failed)
              if(failed)
                message(FATAL_ERROR \"cannot make the manual pages and notices\")
              endif()")
install(DIRECTORY ${made}/ DESTINATION ${share})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The jdiag project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "names what is wrong with a running JVM")
set(CPACK_PACKAGE_DESCRIPTION "Samples a JVM, takes thread dumps, redacts customer data, prints a verdict,
and seals the evidence in one encrypted file. It needs no JDK.")
set(CPACK_PACKAGE_FILE_NAME jdiag-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION java)
include(CPack)
