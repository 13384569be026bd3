find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED)

troupe_layer(broker <boost/intrusive/list.hpp> <boost/intrusive/set.hpp> <spdlog/spdlog.h>)
target_link_libraries(troupe_broker PUBLIC troupe_actors troupe_scripting
                                    PRIVATE CLI11::CLI11 OpenSSL::SSL troupe_allocator)
target_compile_definitions(troupe_broker PRIVATE MSGPACK_NO_BOOST)
set_source_files_properties(config/version.cpp PROPERTIES COMPILE_DEFINITIONS
                            TROUPE_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE dashboard_files CONFIGURE_DEPENDS web/dashboard/*)
add_custom_command(
  OUTPUT dashboard_assets.cpp
  COMMAND ${CMAKE_COMMAND} -DASSET_DIRECTORY=${CMAKE_CURRENT_SOURCE_DIR}/web/dashboard
          -DOUTPUT=dashboard_assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/web/embed_assets.cmake
  DEPENDS web/embed_assets.cmake ${dashboard_files})
target_sources(troupe_broker PRIVATE dashboard_assets.cpp)
# By itself, so that the linter can leave it out.
set_source_files_properties(dashboard_assets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(troupe::broker ALIAS troupe_broker)
target_compile_features(troupe_broker PUBLIC cxx_std_23)

add_executable(troupe-server app/main.cpp)
target_link_libraries(troupe-server PRIVATE troupe_broker troupe_allocator)
