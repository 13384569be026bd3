#pragma once

#include "actors/keyspace/key_state.hpp"
#include "actors/metrics/statistics.hpp"

namespace troupe {

/// A key's or channel's name, escaped and truncated for a log line or an error.
std::string escape_actor_name(std::string_view name);

/// Counts the restarts of actors, and suspends a key whose actor keeps failing.
class failure_tracker {
public:
  /// A key that fails this often within `failure_window` rejects writes.
  static constexpr std::uint32_t failures_to_suspend = 5;
  static constexpr std::chrono::seconds failure_window{60};

  failure_tracker(const clock& time, key_actors& keys, statistics& stats)
      : clock_(time), keys_(keys), stats_(stats) {}

  void record_failure(actor_state& state, std::string_view reason);
  /// Lets a key accept writes again, if it is suspended.
  void resume(key_state& state);
  std::size_t get_suspended_count() const { return suspended_count_; }

  /// Fails for a suspended key.
  std::expected<void, error> check_writable(const key& target) const;
  /// The same for all declared keys of a write. A command with `flag::deletes` resumes them.
  std::expected<void, error> check_keys(const command_context& command);

  std::string get_name_for_log(const actor_state& actor) const;

  bool hides_names_from_log = false;

private:
  const clock& clock_;
  key_actors& keys_;
  statistics& stats_;
  std::size_t suspended_count_ = 0;
};

} // namespace troupe
