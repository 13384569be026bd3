# The fuzz targets. Every build tests them on their seeds, and `./dev fuzz` runs them in libFuzzer.

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp targets/*.cpp)
add_library(fuzz_targets OBJECT ${sources} main.cpp ../durability/simulated_disk.cpp
                                ../durability/simulated_node.cpp ../durability/state_dump.cpp)
target_link_libraries(fuzz_targets PUBLIC test_support troupe_broker)
target_compile_definitions(fuzz_targets PRIVATE MSGPACK_NO_BOOST)

# harness/memory_socket.cpp replaces the socket calls, so no input can reach a network.
# harness/allocation_limit.cpp replaces _Znwm, which is `operator new`.
foreach(symbol socket connect recv send sendmsg _Znwm)
  target_link_options(fuzz_targets INTERFACE LINKER:--wrap=${symbol})
endforeach()

if(TROUPE_SANITIZE MATCHES fuzzer)
  # Only the server's own code counts as coverage.
  target_compile_options(fuzz_targets PRIVATE -O1 -fno-sanitize=fuzzer-no-link,undefined)
  add_executable(troupe-fuzz)
  target_link_libraries(troupe-fuzz PRIVATE fuzz_targets)
  target_link_options(troupe-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_executable(fuzz-tests seeds_test.cpp)
  target_link_libraries(fuzz-tests PRIVATE fuzz_targets Catch2::Catch2WithMain)
  add_test(NAME fuzz-seeds COMMAND fuzz-tests)
endif()
