#include "actors/keyspace/failure_tracker.hpp"

#include "actors/keyspace/key_actors.hpp"

#include <absl/strings/escaping.h>
#include <spdlog/spdlog.h>

namespace troupe {

std::string escape_actor_name(std::string_view name) {
  return absl::CHexEscape(std::string{name.substr(0, 128)});
}

void failure_tracker::record_failure(actor_state& state, std::string_view reason) {
  if (!state.failures)
    state.failures = std::make_unique<failure_record>();
  failure_record& record = *state.failures;
  if (const instant now = clock_.now(); now - record.counting_since > failure_window) {
    record.counting_since = now;
    record.recent = 0;
  }
  ++stats_.restarts;
  ++record.restarts;
  record.last_error = reason;
  spdlog::error("restarting the actor of '{}': {}", get_name_for_log(state), reason);
  if (state.kind != actor_kind::key)
    return;
  keys_.mark_dirty(static_cast<key_state&>(state));
  if (++record.recent >= failures_to_suspend && !record.suspended) {
    record.suspended = true;
    ++suspended_count_;
  }
}

void failure_tracker::resume(key_state& state) {
  if (!state.suspended())
    return;
  state.failures->suspended = false;
  state.failures->recent = 0;
  --suspended_count_;
}

std::expected<void, error> failure_tracker::check_writable(const key& target) const {
  const key_state* state = keys_.find(target);
  if (state == nullptr || !state->suspended())
    return {};
  return error{errc::suspended,
               fmt::format("key '{}' refuses writes after repeated failures ({}); use ACTOR RESUME "
                           "or DEL",
                           escape_actor_name(state->name()), state->failures->last_error)};
}

std::expected<void, error> failure_tracker::check_keys(const command_context& command) {
  if (!command.spec.is(flag::write))
    return {};
  std::expected<void, error> result;
  command.spec.for_each_key(command.args, [&](std::string_view name) {
    const key target{command.db(), name};
    if (key_state* state = keys_.find(target); state != nullptr && command.spec.is(flag::deletes))
      resume(*state);
    else if (result)
      result = check_writable(target);
  });
  return result;
}

std::string failure_tracker::get_name_for_log(const actor_state& actor) const {
  return hides_names_from_log ? "(redacted)" : escape_actor_name(actor.name());
}

} // namespace troupe
