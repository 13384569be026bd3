#include "store/jobs/job_state_index.hpp"

namespace troupe {

namespace {

constexpr std::array evictable_job_states{job_state::done, job_state::cancelled,
                                          job_state::expired};

/// Converts `position` to the order of the secondary set of `state`.
sort_key to_secondary_position(job_state state, sort_key position, const store_clock& clock) {
  return has_ended(state) ? position : shift_position(position, clock.get_wall_offset());
}

} // namespace

std::size_t job_state_index::count_recent() const {
  std::size_t total = 0;
  for (const job_state state : evictable_job_states)
    total += get_sets(state)[0].size();
  return total;
}

const job* job_state_index::find_after(job_state state, sort_key position,
                                       const store_clock& clock) const {
  const auto& [primary, secondary] = get_sets(state);
  return pick_earlier(primary.after(position),
                      secondary.after(to_secondary_position(state, position, clock)), clock);
}

const job* job_state_index::find_before(job_state state, sort_key position,
                                        const store_clock& clock) const {
  const auto& [primary, secondary] = get_sets(state);
  const job* a = primary.before(position);
  const job* b = secondary.before(to_secondary_position(state, position, clock));
  return a == nullptr || (b != nullptr && pick_earlier(a, b, clock) == a) ? b : a;
}

const job* job_state_index::find_oldest_recent(const store_clock& clock) const {
  const job* oldest = nullptr;
  for (const job_state state : evictable_job_states)
    oldest = pick_earlier(oldest, get_sets(state)[0].front(), clock);
  return oldest;
}

} // namespace troupe
