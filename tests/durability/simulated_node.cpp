#include "durability/simulated_node.hpp"

#include "actors/runtime/actor_runtime.hpp"
#include "broker/commands/families.hpp"
#include "store/command/reply_value.hpp"
#include "store/jobs/job_queue.hpp"

#include <stdexcept>

namespace troupe {

namespace {

void flatten_reply_value(reply_value reply, std::vector<std::string>& texts) {
  using kind = reply_value::kind;
  if (reply.form == kind::integer)
    texts.push_back(std::to_string(reply.integer));
  else if (reply.form == kind::real)
    texts.push_back(fmt::format("{}", reply.real));
  else if (reply.form != kind::array && reply.form != kind::map)
    texts.push_back(std::move(reply.text));
  for (reply_value& element : reply.elements)
    flatten_reply_value(std::move(element), texts);
}

const command_entry& get_command_entry(const test_command& command) {
  const std::vector<std::string_view> words{command.args.begin(), command.args.end()};
  if (const command_entry* spec = get_all_commands().resolve_command(words))
    return *spec;
  throw std::runtime_error{get_all_commands().make_lookup_error(words).message()};
}

/// No command lists the deduplication records of ONCE, although they decide the result of a later
/// JOB.ADD.
std::string describe_dedup_records(const job_queue& queue) {
  std::map<std::string, std::string> by_producer;
  queue.producers().for_each([&](const producer& source) {
    std::string& text = by_producer[std::string{source.name()}];
    for (const auto [sequence, number] : source.dedup_records()) {
      const job* added = queue.find(number);
      text += added != nullptr ? fmt::format(" {}={}", sequence, std::string_view{job_id{*added}})
                               : fmt::format(" {} (job removed)", sequence);
    }
  });
  std::string text;
  for (const auto& [name, receipts] : by_producer)
    text += fmt::format(" receipts of {}:{}", name, receipts);
  return text;
}

class simulated_session final : public session {
public:
  reply_sink& reply() override { return builder_; }

  void run(keyspace_directory& keyspace, const test_command& command, bool nested,
           std::vector<std::string>& texts) {
    const std::vector<std::string_view> words{command.args.begin(), command.args.end()};
    if (nested)
      keyspace.executor().execute_nested(get_command_entry(command), words, *this, builder_);
    else
      keyspace.executor().execute(get_command_entry(command), words, *this, builder_);
    flatten_reply_value(builder_.take(), texts);
    builder_.rewind(0);
  }

private:
  reply_builder builder_;
};

} // namespace

caf::actor_system& get_shared_actor_system() {
  thread_local const actor_runtime
      runtime; // A static runtime would outlive CAF's thread-local state.
  return runtime.system();
}

command_runner make_direct_runner(keyspace_directory& keyspace) {
  return [&keyspace, client = std::make_shared<simulated_session>()](const test_command& command) {
    std::vector<std::string> texts;
    client->run(keyspace, command, false, texts);
    return texts;
  };
}

simulated_keyspace::simulated_keyspace(std::uint64_t seed, std::int64_t time_ms)
    : time_ms_(time_ms), loop_(get_shared_actor_system()),
      modules_(loop_, *this, get_all_commands(), {.databases = dumped_databases, .seed = seed}) {
  keyspace_.context().packing = {
      .hash_entries = 2, .set_entries = 2, .set_integers = 2, .zset_entries = 2, .list_block = 2};
}

std::optional<simulated_keyspace::result> simulated_keyspace::run(const request& requested) {
  const bool transaction = requested.commands.size() > 1;
  const bool grows = std::ranges::any_of(requested.commands, [](const test_command& command) {
    return get_command_entry(command).is(flag::grows);
  });
  if (transaction &&
      !keyspace_.limits().check_write(0, grows ? write_kind::grows : write_kind::drains))
    return std::nullopt;
  if (transaction && grows && !keyspace_.limits().check_memory()) {
    keyspace_.finish_work();
    return std::nullopt;
  }
  time_ms_ = requested.time_ms;
  keyspace_.refresh_time();
  const std::uint64_t changes = keyspace_.context().changes;
  simulated_session client;
  client.db = requested.db;
  result request_result;
  for (const test_command& command : requested.commands)
    client.run(keyspace_, command, transaction, request_result.reply);
  keyspace_.finish_work();
  if (!request_result.reply.empty() &&
      request_result.reply[0].starts_with(get_error_prefix(errc::disk_full)))
    return std::nullopt;
  request_result.changed_data = changes != keyspace_.context().changes;
  request_result.awaited = client.awaited_position;
  return request_result;
}

state_dump simulated_keyspace::dump() {
  keyspace_.refresh_time();
  state_dump state = dump_state(make_direct_runner(keyspace_));
  for (std::uint32_t index = 0; index < dumped_databases; ++index)
    keyspace_.db(index).queues().for_each([&](const entry* stored) {
      if (const auto found = state.keys.find(fmt::format("{}/{}", index, stored->name()));
          found != state.keys.end())
        found->second.text +=
            describe_dedup_records(*static_cast<const job_queue*>(stored->heap()));
    });
  keyspace_.finish_work();
  return state;
}

void simulated_keyspace::catch_up(std::int64_t time_ms) {
  time_ms_ = time_ms;
  keyspace_.catch_up();
}

durability make_small_file_settings(sync_policy sync, bool keep_log) {
  return {.keep_log = keep_log,
          .sync = sync,
          .compact_min_bytes = 12 * block_bytes,
          .min_segment_bytes = 3 * block_bytes,
          .max_segment_bytes = 6 * block_bytes,
          .snapshot_slice_bytes = 64,
          .max_backlog_bytes = 4 * block_bytes};
}

simulated_node::simulated_node(disk& directory, durability initial_settings, std::uint64_t seed,
                               std::int64_t time_ms)
    : simulated_keyspace(seed, time_ms), settings(std::move(initial_settings)), io(seed),
      storage(keyspace_.data(), directory, io, *this, settings, *this) {}

std::expected<void, error> simulated_node::load() {
  keyspace_.begin_loading();
  while (!TRY(storage.load_step())) {
  }
  keyspace_.end_loading(storage);
  return {};
}

} // namespace troupe
