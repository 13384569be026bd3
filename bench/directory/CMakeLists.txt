add_executable(troupe-bench-directory main.cpp)
target_link_libraries(troupe-bench-directory PRIVATE troupe_broker troupe_allocator)
