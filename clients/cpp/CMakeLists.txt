# The C++ client. It builds standalone or as part of Troupe, and does not depend on the server.

cmake_minimum_required(VERSION 4.4)
project(troupe_sdk VERSION 0.1.0 LANGUAGES CXX)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_path(TROUPE_MSGPACK_INCLUDE msgpack.hpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(troupe_sdk STATIC ${sources})
add_library(troupe::sdk ALIAS troupe_sdk)
set_target_properties(troupe_sdk PROPERTIES EXPORT_NAME sdk POSITION_INDEPENDENT_CODE ON)
target_compile_features(troupe_sdk PUBLIC cxx_std_23)
target_compile_options(troupe_sdk PRIVATE -fno-semantic-interposition)
target_include_directories(troupe_sdk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(troupe_sdk PRIVATE src)
# Asio and msgpack are header-only and private, so users of an installed copy need neither.
target_include_directories(troupe_sdk SYSTEM PRIVATE ${Boost_INCLUDE_DIRS} ${TROUPE_MSGPACK_INCLUDE})
target_link_libraries(troupe_sdk PUBLIC Threads::Threads PRIVATE OpenSSL::SSL)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/troupe)
write_basic_package_version_file(troupe-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS troupe_sdk EXPORT troupe-targets COMPONENT sdk)
install(DIRECTORY include/troupe TYPE INCLUDE COMPONENT sdk)
install(EXPORT troupe-targets NAMESPACE troupe:: DESTINATION ${package_directory} COMPONENT sdk)
install(FILES cmake/troupe-config.cmake ${PROJECT_BINARY_DIR}/troupe-config-version.cmake
        DESTINATION ${package_directory} COMPONENT sdk)
