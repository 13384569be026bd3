cmake_minimum_required(VERSION 4.4)
project(troupe VERSION 0.1.0 LANGUAGES CXX)

option(TROUPE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TROUPE_BENCH "Build the benchmark programs" ${PROJECT_IS_TOP_LEVEL})
set(TROUPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/settings.cmake)

foreach(layer store actors scripting broker)
  add_subdirectory(${layer})
endforeach()

add_subdirectory(clients/cpp)
add_subdirectory(clients/cli)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()

if(TROUPE_BENCH)
  add_subdirectory(bench)
endif()

if(TROUPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
