# Install rules, and the Debian package that `./dev package` builds from them.

include(GNUInstallDirs)

install(TARGETS troupe-server troupe COMPONENT server)
install(FILES troupe.1 troupe-server.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT server)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC RENAME changelog COMPONENT server)
install(FILES ${PROJECT_SOURCE_DIR}/broker/web/dashboard/vendor/uPlot.LICENSE.txt TYPE DOC
        COMPONENT server)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC COMPONENT server)
install(FILES troupe.conf troupe.service DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples
        COMPONENT server)

# These files have absolute destinations, so only the package installs them.
install(FILES troupe.conf DESTINATION /etc/troupe COMPONENT service EXCLUDE_FROM_ALL)
install(FILES troupe.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)

# Debian's C++ runtime is older than the compiler, so the package bundles the compiler's runtime.
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
                  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${runtime} runtime)
  install(FILES ${runtime} DESTINATION lib/troupe RENAME ${library} COMPONENT service
          EXCLUDE_FROM_ALL)
endforeach()
# CMake would pad the build RPATH with empty entries, which denote the working directory.
set_target_properties(troupe-server troupe PROPERTIES INSTALL_RPATH $ORIGIN/../lib/troupe
                                                      BUILD_WITH_INSTALL_RPATH ON)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Troupe maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "job queue, event bus and cache that speaks Redis's protocol")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Troupe acknowledges a write once it is on disk. This package has the server,\n\
with its dashboard, and the troupe command.")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers (>= 1.54), tzdata")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst postrm prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${file})
endforeach()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/compress_manuals.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL server service)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
include(CPack)
