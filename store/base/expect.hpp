#pragma once

#include <source_location>

namespace troupe {

/// Throws `std::logic_error` with `description` and the function name of `location`.
[[noreturn]] void fail_expectation(const char* description, std::source_location location);

/// Asserts an internal invariant, in release builds too. The keyspace directory catches the
/// exception and restarts the actor, or stops the process if the invocation had modified state.
inline void expect(bool condition, const char* description,
                   std::source_location location = std::source_location::current()) {
  if (!condition) [[unlikely]]
    fail_expectation(description, location);
}

} // namespace troupe
