#pragma once

#include "support/catch.hpp"

#include <rapidcheck.h>
#include <rapidcheck/state.h>

#include <optional>
#include <string>
#include <utility>

namespace troupe {

struct property_limits {
  int runs = 100;
  int max_size = 100; // RapidCheck's size: roughly the length of the longest generated container.
};

/// Returns the seed and the minimal failing case, or nullopt if the property holds.
std::optional<std::string> find_counterexample(const rc::detail::Property& property,
                                               property_limits limits);

/// Checks a RapidCheck property from `get_test_seed()`. Assert inside it with RC_ASSERT:
///
///   check_property([](const std::vector<int>& items) { RC_ASSERT(...); }, {.runs = 20});
template <class Testable>
void check_property(Testable&& testable, property_limits limits = {}) {
  const auto failure =
      find_counterexample(rc::detail::toProperty(std::forward<Testable>(testable)), limits);
  INFO(failure.value_or(""));
  CHECK_FALSE(failure.has_value());
}

} // namespace troupe
