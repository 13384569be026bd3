#pragma once

#include "clock.hpp"

#include <algorithm>
#include <random>

namespace troupe::sdk::detail {

/// Computes the delay between rounds of connection attempts, and the timeout of each attempt.
/// `has_alternatives` is true if there are other nodes to try.
class reconnect_backoff {
public:
  void reset() { failure_count_ = 0; }

  /// Counts one failure. Jitter keeps the clients of a restarted server from returning together.
  clock::duration get_next_delay(bool has_alternatives) {
    const clock::duration delay =
        std::min(initial_delay * (1 << std::min<std::int64_t>(failure_count_++, max_exponent)),
                 has_alternatives ? max_delay_with_alternatives : max_delay);
    return clock::duration{std::uniform_int_distribution{delay.count() / 2, delay.count()}(rng_)};
  }

  /// With alternatives it starts short, so that one unresponsive node does not delay the others,
  /// and grows with each failure, for slow links.
  std::chrono::milliseconds get_handshake_timeout(bool has_alternatives) const {
    return has_alternatives
               ? std::min(min_handshake_timeout + failure_count_ * handshake_timeout_step,
                          max_handshake_timeout)
               : max_handshake_timeout;
  }

private:
  static constexpr std::chrono::milliseconds initial_delay{50};
  static constexpr std::chrono::milliseconds max_delay{2000};
  static constexpr std::chrono::milliseconds max_delay_with_alternatives{500};
  static constexpr int max_exponent = 10;
  static constexpr std::chrono::milliseconds min_handshake_timeout{2000};
  static constexpr std::chrono::milliseconds handshake_timeout_step{500};
  static constexpr std::chrono::milliseconds max_handshake_timeout{10'000};

  std::int64_t failure_count_ = 0;
  std::minstd_rand rng_{std::random_device{}()};
};

} // namespace troupe::sdk::detail
