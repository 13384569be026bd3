# One executable per group of directories. Sources are globbed, so a new test file needs no edit here.

find_package(Catch2 REQUIRED)

# Tests are many and short: compile time matters more than their speed.
add_compile_options(-O0)

set(support_sources child_process native_client server_process temporary_directory test_client test_connection
                    test_reply test_settings)
list(TRANSFORM support_sources REPLACE "(.+)" "support/\\1.cpp")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC fmt::fmt Threads::Threads)
target_compile_definitions(test_support PRIVATE TROUPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                TROUPE_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_library(test_property STATIC support/property.cpp)
target_link_libraries(test_property PUBLIC test_support rapidcheck)

# Builds <name>-tests from every source under DIRECTORIES, and registers it with ctest.
function(troupe_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "DIRECTORIES;LINK;PRECOMPILE")
  list(TRANSFORM arg_DIRECTORIES APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_DIRECTORIES})
  if(NOT sources)
    return()
  endif()
  add_executable(${name}-tests ${sources})
  target_link_libraries(${name}-tests PRIVATE ${arg_LINK} test_support Catch2::Catch2WithMain)
  target_precompile_headers(${name}-tests PRIVATE support/catch.hpp ${arg_PRECOMPILE})
  add_test(NAME ${name} COMMAND ${name}-tests)
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABEL}")
endfunction()

# Runs the broker's tests again with one server option changed.
function(troupe_broker_variant name setting)
  add_test(NAME broker-${name} COMMAND broker-tests)
  set_tests_properties(broker-${name} PROPERTIES ENVIRONMENT "${setting}")
endfunction()

if(TARGET troupe_store)
  troupe_tests(store DIRECTORIES store LINK troupe_store test_property PRECOMPILE support/property.hpp)
endif()

if(TARGET troupe_broker)
  add_library(test_server STATIC support/test_server.cpp)
  target_link_libraries(test_server PUBLIC test_support troupe_broker)
  troupe_tests(broker DIRECTORIES actors scripting broker LINK test_server test_property
               PRECOMPILE support/test_server.hpp)
  troupe_tests(durability DIRECTORIES durability LINK test_server)
  troupe_tests(cluster DIRECTORIES cluster LINK test_server)
  troupe_tests(simulation DIRECTORIES simulation LINK troupe_broker)
  target_sources(simulation-tests PRIVATE durability/simulated_disk.cpp durability/seeded_hash.cpp)
  if(NOT TROUPE_SANITIZE)
    target_compile_options(simulation-tests PRIVATE -O1)
  endif()
  add_test(NAME simulation-injected COMMAND simulation-tests [injected])
  add_dependencies(cluster-tests troupe)
  add_test(NAME cluster-etcd COMMAND cluster-tests [etcd])
  set_tests_properties(cluster-etcd PROPERTIES LABELS peers)
endif()

add_subdirectory(fuzz)

if(TARGET broker-tests)
  troupe_broker_variant(passivate-no TROUPE_TEST_PASSIVATE=no)
  troupe_broker_variant(io-threads "TROUPE_TEST_IO_THREADS=3;TROUPE_TEST_APPENDONLY=yes")
  troupe_broker_variant(log TROUPE_TEST_APPENDONLY=yes)
endif()

# Under TSan, which is slow: the cases in which threads hand work to each other.
if(TROUPE_SANITIZE STREQUAL thread)
  add_test(NAME threads COMMAND broker-tests
           [actors],[blocking],[busy],[client],[connection],[pubsub],[tls],[web],[native]~[limit])
  set_tests_properties(threads PROPERTIES ENVIRONMENT "TROUPE_TEST_IO_THREADS=3;TROUPE_TEST_APPENDONLY=yes")
endif()

# These drive the server's binary. The label "peers" marks those that need `./dev test all`.
troupe_tests(clients DIRECTORIES clients)
troupe_tests(differential DIRECTORIES differential LABEL peers)

add_executable(embedded-keyspace ../examples/embedded_keyspace.cpp)
target_link_libraries(embedded-keyspace PRIVATE troupe::broker)
add_dependencies(clients-tests embedded-keyspace troupe)

troupe_tests(sdk DIRECTORIES sdk LINK troupe::sdk)
add_executable(first-job ${PROJECT_SOURCE_DIR}/clients/cpp/example/first_job.cpp)
target_link_libraries(first-job PRIVATE troupe::sdk)
add_dependencies(sdk-tests troupe-server troupe first-job)

find_package(nlohmann_json REQUIRED)
add_executable(scenario-driver ${PROJECT_SOURCE_DIR}/clients/cpp/tests/scenario_driver.cpp)
target_link_libraries(scenario-driver PRIVATE troupe::sdk nlohmann_json::nlohmann_json fmt::fmt)

# These compile a project, and then the whole library again.
add_test(NAME sdk-package COMMAND sdk-tests [package])
set_tests_properties(sdk-package PROPERTIES LABELS peers)

add_test(NAME sdk-cluster COMMAND /usr/bin/python3 -m pytest -q -p no:cacheprovider tests/sdk
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(sdk-cluster PROPERTIES LABELS peers
                                            ENVIRONMENT TROUPE_BUILD=${PROJECT_BINARY_DIR})

add_test(NAME jobs-long COMMAND durability-tests [jobs])
set_tests_properties(jobs-long PROPERTIES LABELS peers ENVIRONMENT TROUPE_TEST_LONG=1)

add_test(NAME examples-current-redis-py COMMAND clients-tests [examples])
set_tests_properties(
  examples-current-redis-py
  PROPERTIES LABELS peers
             ENVIRONMENT TROUPE_TEST_PYTHON=${PROJECT_SOURCE_DIR}/.cache/peers/redis-py/bin/python)

foreach(framework bullmq celery failover)
  add_test(NAME ${framework}
           COMMAND ${PROJECT_SOURCE_DIR}/.cache/peers/celery/bin/python -m unittest
                   tests.frameworks.test_${framework}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${framework} PROPERTIES LABELS peers
                                               ENVIRONMENT TROUPE_BUILD=${PROJECT_BINARY_DIR})
endforeach()

add_test(NAME faults COMMAND /usr/bin/python3 -m pytest -q -s ${CMAKE_CURRENT_SOURCE_DIR}/faults)
set_tests_properties(faults PROPERTIES LABELS peers ENVIRONMENT TROUPE_BUILD=${PROJECT_BINARY_DIR})

# Runs the part of tests/scenarios that the remaining arguments choose.
function(troupe_scenarios name label)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/scenarios
                                ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${label}"
                                          ENVIRONMENT TROUPE_BUILD=${PROJECT_BINARY_DIR})
endfunction()

troupe_scenarios(scenarios "" -m "not etcd" -k "not node and not packages")
troupe_scenarios(scenarios-node peers -m "not etcd" -k "node and not packages")
troupe_scenarios(scenarios-groups peers -m etcd)
troupe_scenarios(packages peers -k packages)
# The longest tests start first.
set_tests_properties(scenarios scenarios-node scenarios-groups jobs-long durability
                     broker-io-threads PROPERTIES COST 100)

add_test(NAME packages-debian
         COMMAND /usr/bin/python3 -m pytest -q -p no:cacheprovider tests/packaging
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(packages-debian PROPERTIES LABELS peers
                                                ENVIRONMENT TROUPE_BUILD=${PROJECT_BINARY_DIR})

add_test(NAME promtool COMMAND broker-tests [promtool])
set(playwright ${PROJECT_SOURCE_DIR}/.cache/peers/playwright)
add_test(NAME dashboard
         COMMAND node --test --test-concurrency=1 dashboard_test.cjs nodes_test.cjs
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/dashboard)
set_tests_properties(
  promtool dashboard
  PROPERTIES LABELS peers
             ENVIRONMENT "TROUPE_BUILD=${PROJECT_BINARY_DIR};NODE_PATH=${playwright}/node_modules")

foreach(name broker clients cluster differential durability)
  if(TARGET ${name}-tests AND TARGET troupe-server)
    add_dependencies(${name}-tests troupe-server)
  endif()
endforeach()
