find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(troupe ${sources})
target_include_directories(troupe PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(troupe PRIVATE troupe::sdk CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
# The command-line parser is slow to optimise, and its speed does not matter.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS
                            TROUPE_VERSION="${PROJECT_VERSION}")
