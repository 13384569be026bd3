#include "store/base/expect.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace troupe {

void fail_expectation(const char* description, std::source_location location) {
  throw std::logic_error(
      fmt::format("expected that {} (in {})", description, location.function_name()));
}

} // namespace troupe
