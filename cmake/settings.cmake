# Compiler settings for every target, and the function that declares a layer.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Troupe needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. Set CXX, and use an empty build directory.")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # No modules are used, and the scan reads every source.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Unity builds are the default, because parsing shared headers dominates compile time.
# File-local names must therefore be unique within a target.
option(CMAKE_UNITY_BUILD "Compile several sources to a unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "Sources to a unit, or 0 for all of a target")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_options(-Wno-cpp) # Debian's Abseil includes <ciso646>, which has a #warning.
# In a unity build, g++ treats each source as a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Boost 1.74 does not detect C++20 coroutines in Clang, which the linter uses.
add_compile_definitions(BOOST_ASIO_HAS_CO_AWAIT=1 BOOST_ASIO_HAS_STD_COROUTINE=1)

if(TROUPE_SANITIZE)
  add_compile_options(-fsanitize=${TROUPE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TROUPE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Builds the calling directory as the library troupe_<name>. Its headers are visible as "<name>/..."
# only from targets that link it, so an include from a higher layer does not compile.
# Further arguments are library headers to precompile.
function(troupe_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(troupe_${name} STATIC ${sources})
  set(include_root ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)
  target_include_directories(troupe_${name} PUBLIC ${include_root})
  # These headers dominate compile time.
  target_precompile_headers(troupe_${name} PRIVATE <algorithm> <chrono> <deque> <functional> <map>
                            <memory> <span> <string> <vector> <fmt/format.h>
                            <absl/container/flat_hash_map.h> <boost/circular_buffer.hpp> ${ARGN})
endfunction()

# Linking mimalloc replaces malloc and new. The sanitizers provide their own allocator.
add_library(troupe_allocator INTERFACE)
if(NOT TROUPE_SANITIZE)
  find_package(mimalloc REQUIRED)
  target_link_libraries(troupe_allocator INTERFACE mimalloc)
  target_link_options(troupe_allocator INTERFACE LINKER:--no-as-needed)
  target_compile_definitions(troupe_allocator INTERFACE TROUPE_MIMALLOC)
endif()
