#pragma once

namespace troupe::sdk::detail {

/// Catches SIGTERM and SIGINT while any instance exists, and then restores the previous actions.
class stop_signals {
public:
  stop_signals();
  stop_signals(const stop_signals&) = delete;
  stop_signals& operator=(const stop_signals&) = delete;
  ~stop_signals();

  /// Returns how many signals have arrived since construction.
  unsigned get_signal_count() const;

private:
  unsigned initial_signal_count_;
};

} // namespace troupe::sdk::detail
