#include "actors/keyspace/command_executor.hpp"

#include "actors/keyspace/keyspace_directory.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>

namespace troupe {

namespace {

[[noreturn]] void abort_after_partial_change(std::string_view invocation,
                                             const std::exception& exception) {
  spdlog::critical("{} failed after its first change, so the data may be half changed and the "
                   "server stops: {}",
                   invocation, exception.what());
  std::abort();
}

bool names_queue_key(const command_context& context) {
  bool is_found = false;
  context.spec.for_each_key(context.args, [&](std::string_view name) {
    is_found |= bool{context.db().queues().find(name)};
  });
  return is_found;
}

} // namespace

template <command_executor::invocation_kind Kind>
[[gnu::always_inline]] inline std::expected<void, error>
command_executor::call_handler(command_context& context) {
  const command_entry& spec = context.spec;
  resource_limits& limits = keyspace_.limits();
  if (keyspace_.failures().get_suspended_count() > 0) [[unlikely]]
    TRY(keyspace_.failures().check_keys(context));
  if (spec.is(flag::write) && !spec.is(flag::accepts_queue_keys | flag::deletes) &&
      !context.db().queues().empty() && names_queue_key(context))
    return make_wrong_type_error();
  if (Kind != invocation_kind::nested) {
    if (spec.is(flag::grows | flag::may_write) && get_used_memory() > limits.get_memory_limit())
        [[unlikely]]
      keyspace_.maintenance().evict();
    limits.begin_command();
  }
  if (spec.is(flag::write | flag::grows) && !spec.is(flag::checks_own_space))
    TRY(limits.check_command(context, Kind == invocation_kind::nested));
  if (Kind != invocation_kind::direct)
    keyspace_.timer().skip_gap();
  return keyspace_.timer().run(context, keyspace_.stats().commands[spec.index]);
}

template <command_executor::invocation_kind Kind>
[[gnu::always_inline]] inline void command_executor::invoke(const command_entry& spec,
                                                            arguments args, session& caller,
                                                            reply_sink& reply) {
  command_context context{keyspace_, modules_, caller, keyspace_.db(caller.db), spec, args, reply};
  context.may_block_ = Kind == invocation_kind::direct;
  context.is_unblocked_ = Kind == invocation_kind::unblocked;
  current_actor_ = nullptr;
  client_id_ = caller.client_id;
  const std::size_t reply_start = reply.position();
  const std::uint64_t initial_mutation_count = mutation_count_;
  statistics& stats = keyspace_.stats();
  command_statistics& command_stats = stats.commands[spec.index];
  const std::uint64_t initial_call_count = command_stats.calls;
  const auto fail_command = [&](const error& reason) {
    reply.rewind(reply_start);
    ++(command_stats.calls == initial_call_count ? command_stats.rejected : command_stats.failed);
    reply_error(reply, reason);
  };
  try {
    if (const auto result = call_handler<Kind>(context); !result) [[unlikely]]
      fail_command(result.error());
  } catch (const std::exception& exception) {
    if (mutation_count_ != initial_mutation_count)
      abort_after_partial_change(spec.name, exception);
    reply.rewind(reply_start); // Frees memory, in case the exception is `std::bad_alloc`.
    fail_command(restart_failed_actor(context, exception.what()));
  }
  if (caller.tracks_reads && spec.is(flag::read) && !spec.is(flag::connection)) [[unlikely]]
    keyspace_.changes().report_reads(context);
  stats.hits += context.hits_;
  stats.misses += context.misses_;
  if (journal* log = keyspace_.context().log;
      log != nullptr && log->last_write() > log->committed()) {
    if (log->last_write() > log->last() && mutation_count_ != initial_mutation_count)
      caller.awaited_position = log->last_write();
    else
      record_read_dependencies(context);
  }
}

void command_executor::execute(const command_entry& spec, arguments args, session& caller,
                               reply_sink& reply) {
  if (guard_.is_active()) [[unlikely]] // It runs inside a script, whose record must stay open.
    return execute_nested(spec, args, caller, reply);
  invoke<invocation_kind::direct>(spec, args, caller, reply);
  keyspace_.get_timekeeper().end_record();
  keyspace_.keys().process_dirty_keys();
  if (!spec.is(flag::fast))
    keyspace_.refresh_time();
}

void command_executor::execute_nested(const command_entry& spec, arguments args, session& caller,
                                      reply_sink& reply) {
  invoke<invocation_kind::nested>(spec, args, caller, reply);
}

void command_executor::execute_unblocked(const command_entry& spec, arguments args,
                                         session& caller) {
  if (command_admission* admission = keyspace_.admission)
    if (const auto result = admission->admit(request_origin::unblocked, caller, spec, args);
        !result)
      return reply_error(caller.reply(), result.error());
  std::uint64_t& call_count = keyspace_.stats().commands[spec.index].calls;
  call_count -= call_count > 0 ? 1 : 0; // It was counted when it blocked.
  invoke<invocation_kind::unblocked>(spec, args, caller, caller.reply());
  keyspace_.get_timekeeper().end_record();
}

/// A reply must not show a change that could still be lost, even by the absence of a key.
void command_executor::record_read_dependencies(const command_context& context) {
  journal& log = *keyspace_.context().log;
  log_position& awaited_position = context.caller.awaited_position;
  if (awaited_position >= log.last_write() || !context.spec.is(flag::read | flag::write))
    return;
  if (!context.spec.keys.has_keys())
    awaited_position = log.last_write();
  context.spec.for_each_key(context.args, [&](std::string_view name) {
    awaited_position = std::max(awaited_position, log.find_last_write(hash_name(name)));
  });
}

void command_executor::run_timer_callback(key_state* actor, absl::FunctionRef<void()> callback) {
  const std::uint64_t initial_mutation_count = mutation_count_;
  client_id_ = 0;
  current_actor_ = nullptr;
  try {
    callback();
  } catch (const std::exception& exception) {
    if (mutation_count_ != initial_mutation_count)
      abort_after_partial_change(
          actor != nullptr
              ? fmt::format("the timer of '{}'", keyspace_.failures().get_name_for_log(*actor))
              : "background work",
          exception);
    if (actor_state* failed_actor = actor != nullptr ? actor : current_actor_)
      keyspace_.actors().crash(*failed_actor, exception.what());
    else
      spdlog::error("background work failed and changed nothing: {}", exception.what());
  }
  keyspace_.get_timekeeper().end_record();
}

void command_executor::reply_error(reply_sink& reply, const error& reason) {
  keyspace_.stats().count_error(reason);
  reply.write_error_reply(reason);
}

error command_executor::restart_failed_actor(const command_context& context,
                                             std::string_view reason) {
  actor_state* failed_actor = current_actor_;
  if (failed_actor == nullptr && context.last_opened_)
    failed_actor = &keyspace_.keys().activate(key{context.db(), *context.last_opened_});
  if (failed_actor == nullptr) {
    spdlog::error("{} failed and changed nothing: {}", context.spec.name, reason);
    return {errc::crashed, fmt::format("the command failed and changed nothing: {}", reason)};
  }
  keyspace_.actors().crash(*failed_actor, reason);
  return {errc::crashed,
          fmt::format("the actor of '{}' failed and was restarted; nothing changed: {}",
                      escape_actor_name(failed_actor->name()), reason)};
}

} // namespace troupe
