# A project that uses the client: an installed copy, or with -DTROUPE_GIT=URL one that it fetches.

cmake_minimum_required(VERSION 4.4)
project(first_job LANGUAGES CXX)

if(TROUPE_GIT)
  include(FetchContent)
  set(TROUPE_TAG main CACHE STRING "The branch, tag or commit to fetch")
  FetchContent_Declare(troupe GIT_REPOSITORY ${TROUPE_GIT} GIT_TAG ${TROUPE_TAG}
                       SOURCE_SUBDIR clients/cpp)
  FetchContent_MakeAvailable(troupe)
else()
  find_package(troupe 0.1 REQUIRED)
endif()

add_executable(first_job first_job.cpp)
target_link_libraries(first_job PRIVATE troupe::sdk)
