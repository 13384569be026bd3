#include "broker/replication/replica_keyspace.hpp"

namespace troupe {

void replica_keyspace::clear_data() {
  before_replacement_();
  keyspace_.begin_loading();
  keyspace_.context().log = nullptr;
  for (std::uint32_t index = 0; index < keyspace_.database_count(); ++index)
    keyspace_.flush(keyspace_.db(index), false);
  for (dataset& data = keyspace_.data(); !data.libraries().empty();)
    data.remove_library(std::string{data.libraries().begin()->first});
  scripts_.invalidate_functions();
  keyspace_.keys().process_dirty_keys();
}

replica_keyspace::replica_keyspace(keyspace_directory& keyspace, channel_actors& channels,
                                   persistence& storage, script_runner& scripts,
                                   task before_replacement, task reload)
    : keyspace_(keyspace), channels_(channels), persistence_(storage), scripts_(scripts),
      before_replacement_(std::move(before_replacement)), reload_(std::move(reload)),
      directory_(keyspace_.changes()), replayer_(keyspace_.data(), *this) {}

std::expected<void, error> replica_keyspace::apply(const frame& batch, const shared_bytes& block) {
  store_context& context = keyspace_.context();
  log_batch logged{batch.fields[0], batch.fields[1]};
  // The leader's own bytes are logged, so the mutators must record nothing.
  log_ = std::exchange(context.log, nullptr);
  auto applied = replayer_.apply(batch.payload, block);
  context.log = log_;
  if (const auto record_count = TRY(std::move(applied)); record_count != logged.records)
    return make_error("batch holds {} records, but its header says {}", record_count,
                      logged.records);
  logged.payload.append(batch.payload, block);
  persistence_.get_replicated_log().append(std::move(logged));
  return {};
}

std::expected<void, error> replica_keyspace::publish(std::string_view messages) {
  while (!messages.empty()) {
    std::array<std::uint64_t, 3> sizes{};
    if (messages.size() >= sizeof(sizes))
      sizes = load<decltype(sizes)>(messages.data());
    const auto [is_sharded, channel_bytes, payload_bytes] = sizes;
    if (std::max(channel_bytes, payload_bytes) > messages.size() ||
        sizeof(sizes) + channel_bytes + payload_bytes > messages.size())
      return make_error("published message is truncated: {} bytes remain", messages.size());
    messages.remove_prefix(sizeof(sizes));
    channels_.publish(0, is_sharded != 0 ? actor_kind::shard_channel : actor_kind::channel,
                      messages.substr(0, channel_bytes),
                      messages.substr(channel_bytes, payload_bytes));
    messages.remove_prefix(channel_bytes + payload_bytes);
  }
  return {};
}

void replica_keyspace::replace_with(std::shared_ptr<snapshot_file> snapshot) {
  persistence_.replace_data({std::move(snapshot), [this] { clear_data(); }, [this] { reload_(); }});
}

void replica_keyspace::before_change(const key& changing) {
  log_->touch(changing.hash());
  directory_.before_change(changing);
}

void replica_keyspace::before_unwatched_change(const key& changing) {
  log_->touch(changing.hash());
  directory_.before_unwatched_change(changing);
}

void replica_keyspace::flush(database& emptied, bool keep_queues) {
  log_->touch_everything();
  keyspace_.flush(emptied, keep_queues);
}

void replica_keyspace::swap(database& first, database& second) {
  log_->touch_everything();
  keyspace_.swap(first, second);
}

void replica_keyspace::on_library_change() {
  log_->touch_everything();
  scripts_.invalidate_functions();
}

void replica_keyspace::on_term(const term& next) {
  persistence_.get_replicated_log().get_terms().add(next);
}

} // namespace troupe
