find_package(CLI11 REQUIRED)

add_library(troupe_bench_net STATIC net/sockets.cpp)
target_include_directories(troupe_bench_net PUBLIC ${PROJECT_SOURCE_DIR})

file(GLOB load_sources CONFIGURE_DEPENDS load/*.cpp)
add_executable(troupe-load ${load_sources})
target_link_libraries(troupe-load PRIVATE troupe_bench_net CLI11::CLI11 fmt::fmt)
target_compile_definitions(troupe-load PRIVATE MSGPACK_NO_BOOST)

add_library(troupe-slow-sync MODULE slow_sync/slow_sync.cpp)
set_target_properties(troupe-slow-sync PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(troupe-canned canned/main.cpp)
target_link_libraries(troupe-canned PRIVATE troupe_bench_net CLI11::CLI11 fmt::fmt)

add_executable(bench-cpp-jobs frameworks/cpp_jobs.cpp)
target_link_libraries(bench-cpp-jobs PRIVATE troupe::sdk)

if(TROUPE_TESTS)
  enable_testing()
  add_test(NAME bench COMMAND /usr/bin/python3 -m unittest bench.test_bench
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(bench PROPERTIES ENVIRONMENT TROUPE_BUILD=${PROJECT_BINARY_DIR})
endif()

add_subdirectory(directory)
