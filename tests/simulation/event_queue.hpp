#pragma once

#include "actors/runtime/event_loop.hpp"
#include "store/base/random.hpp"

#include <map>

namespace troupe {

/// The true time since a simulation began. No server can read it.
using simulated_time = std::chrono::microseconds;

/// Tasks ordered by time, and then by insertion.
class event_queue {
public:
  void push(simulated_time time, task work) { tasks_.emplace(time, std::move(work)); }
  task pop() { return std::move(tasks_.extract(tasks_.begin()).mapped()); }
  void clear() { tasks_.clear(); }
  simulated_time get_next_time() const {
    return tasks_.empty() ? simulated_time::max() : tasks_.begin()->first;
  }

private:
  std::multimap<simulated_time, task> tasks_;
};

/// The state that all parts of a simulation share.
struct simulation_context {
  explicit simulation_context(std::uint64_t seed) : random(seed) {}

  /// For events outside any server.
  void schedule(simulated_time delay, task work) { events.push(now + delay, std::move(work)); }
  simulated_time draw_duration(simulated_time max) {
    return simulated_time{1 + random.next_below(max.count())};
  }
  /// Up to 2 ms, or rarely up to `max` while faults are injected.
  simulated_time draw_latency(simulated_time max) {
    return draw_duration(has_latency_spikes && random.next_below(200) == 0 ? max
                                                                           : simulated_time{2000});
  }

  random_source random;
  simulated_time now{0};
  event_queue events;
  bool has_latency_spikes = false;
};

} // namespace troupe
