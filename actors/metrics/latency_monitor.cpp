#include "actors/metrics/latency_monitor.hpp"

namespace troupe {

void latency_monitor::record_event(const char* event, std::chrono::microseconds duration) noexcept
    try {
  const spike new_spike{std::chrono::floor<std::chrono::seconds>(
                            unix_us{clock_.now().time_since_epoch() + clock_.get_wall_offset()}),
                        std::chrono::floor<std::chrono::milliseconds>(duration)};
  if (!is_enabled() || new_spike.duration < threshold)
    return;
  auto& [spikes, worst] = events.try_emplace(event, history{{new_spike}}).first->second;
  worst = std::max(worst, new_spike.duration);
  if (spikes.back().time == new_spike.time)
    spikes.back().duration = std::max(spikes.back().duration, new_spike.duration);
  else
    spikes.push_back(new_spike);
  if (spikes.size() > max_spikes)
    spikes.pop_front();
} catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): dropping a sample is safe.
}

} // namespace troupe
