#include "durability/model.hpp"

namespace troupe {

void model::add(request executed, simulated_keyspace::result result) {
  std::string identity = fmt::format("{} {} {}", history_.empty() ? 0 : history_.back().hash,
                                     executed.db, executed.time_ms);
  for (const test_command& command : executed.commands)
    for (const std::string& word : command.args)
      identity.append(" ").append(word);
  history_.push_back({std::move(executed), std::move(result), std::hash<std::string>{}(identity)});
}

void model::record_replies(simulated_node& node) {
  for (std::size_t index = first_unreplied_; index < size(); ++index) {
    event& entry = history_[index];
    entry.is_replied = node.is_committed(entry.result.awaited);
    if (entry.is_replied && entry.result.changed_data)
      acknowledged_ = std::max(acknowledged_, index + 1);
    if (entry.is_replied && index == first_unreplied_)
      ++first_unreplied_;
  }
}

simulated_keyspace& model::get_reference_after(std::size_t count) {
  if (!reference_ || reference_count_ > count) {
    reference_.emplace();
    reference_count_ = 0;
  }
  for (; reference_count_ < count; ++reference_count_)
    reference_->run(history_[reference_count_].executed);
  return *reference_;
}

const state_dump& model::get_state_after(std::size_t count) {
  const auto [position, is_new] =
      state_cache_.try_emplace(count == 0 ? 0 : history_[count - 1].hash);
  if (is_new)
    position->second = get_reference_after(count).dump();
  return position->second;
}

std::expected<void, error> model::check(const state_dump& recovered, std::int64_t now_ms,
                                        bool are_replies_durable) {
  if (are_replies_durable)
    require(acknowledged_);
  std::optional<std::size_t> recovered_count;
  for (std::size_t count = required_; count <= size(); ++count)
    if (count > required_ && !history_[count - 1].result.changed_data
            ? recovered_count == count - 1
            : get_state_after(count).at(now_ms) == recovered)
      recovered_count = count;
  if (!recovered_count)
    return make_error("the data is not the result of {} to {} whole requests; after the fewest, {}",
                      required_, size(),
                      describe_difference(get_state_after(required_).at(now_ms), recovered));
  if (are_replies_durable)
    TRY(check_replies_after(*recovered_count));
  reference_.reset();
  history_.resize(*recovered_count);
  required_ = acknowledged_ = first_unreplied_ = *recovered_count;
  return {};
}

std::expected<void, error> model::check_replies_after(std::size_t count) {
  for (std::size_t index = count; index < size(); ++index) {
    const event& entry = history_[index];
    if (entry.is_replied &&
        get_reference_after(count).run(entry.executed)->reply != entry.result.reply)
      return make_error("the reply to request {}, a {}, showed a write that was then lost", index,
                        entry.executed.commands[0].args[0]);
  }
  return {};
}

} // namespace troupe
