#pragma once

#include "fuzz/harness/sample_keys.hpp"

namespace troupe::fuzz {

/// The initial time of a `manual_clock`.
constexpr std::int64_t sample_time_ms = 1'700'000'000'000;

/// A sample as the server's own writers store it, to seed the targets that read it back.
struct stored_sample {
  struct records {
    std::string effects;
    std::uint64_t count;
  };

  records create_records;
  /// The snapshot's effects and the DUMP payload, after `create_records`.
  std::string snapshot;
  std::string payload;
  records mutate_records;
};

std::vector<stored_sample> make_stored_samples();

} // namespace troupe::fuzz
