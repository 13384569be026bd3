#pragma once

#include "durability/simulated_node.hpp"

namespace troupe {

/// Random requests. Given the same data and time, each has the same reply and effect.
class workload {
public:
  /// `scale` is roughly how many keys there are, and how many items in a collection.
  workload(std::uint64_t seed, std::uint64_t scale) : random_(seed), scale_(scale) {}

  /// Makes that many keys, and a collection of that size of each type.
  request make_initial_request(std::int64_t time_ms);
  request next(std::int64_t time_ms);

private:
  test_command expand_pattern(std::string_view pattern);

  random_source random_;
  std::uint64_t scale_;
  std::uint64_t text_count_ = 0;
};

} // namespace troupe
