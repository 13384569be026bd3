#pragma once

#include "store/base/clock.hpp"

#include <deque>
#include <map>
#include <string_view>

namespace troupe {

/// Records recent latency spikes by event type.
class latency_monitor {
public:
  static constexpr std::size_t max_spikes = 160;

  /// The longest event of one second.
  struct spike {
    std::chrono::sys_seconds time;
    std::chrono::milliseconds duration;
  };
  struct history {
    std::deque<spike> spikes; // Oldest first, and never empty.
    std::chrono::milliseconds max_duration{};
  };

  /// Records its own lifetime as one event.
  class scoped_timer {
  public:
    scoped_timer(latency_monitor& monitor, const char* event)
        : monitor_(monitor), event_(event),
          start_time_(monitor.is_enabled() ? monitor.clock_.now() : instant::max()) {}
    scoped_timer(const scoped_timer&) = delete;
    scoped_timer& operator=(const scoped_timer&) = delete;
    ~scoped_timer() {
      if (start_time_ != instant::max())
        monitor_.record_event(event_, monitor_.clock_.now() - start_time_);
    }

  private:
    latency_monitor& monitor_;
    const char* event_;
    instant start_time_;
  };

  explicit latency_monitor(const clock& time) : clock_(time) {}

  bool is_enabled() const { return threshold.count() > 0; }
  /// `event` is a string literal.
  void record_event(const char* event, std::chrono::microseconds duration) noexcept;

  /// Shorter events are not recorded. Zero disables the monitor.
  std::chrono::milliseconds threshold{};
  std::map<std::string_view, history> events;

private:
  const clock& clock_;
};

} // namespace troupe
