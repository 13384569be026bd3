#include "broker/commands/families.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace transactions_family {
namespace {

std::expected<void, error> begin_transaction(command_context& context, client& caller) {
  if (caller.multi)
    return error{"MULTI calls can not be nested"};
  caller.multi.emplace();
  context.reply.write_ok();
  return {};
}

std::expected<void, error> execute_transaction(command_context& context, client& caller,
                                               admission_pipeline& admission,
                                               monitor_feed& monitors) {
  if (!caller.multi && !caller.is_multiplexed)
    return error{"EXEC without MULTI"};
  const transaction multi = std::exchange(caller.multi, std::nullopt).value_or(transaction{});
  const bool is_watched_key_changed = context.keyspace.watches().watched_key_changed(caller);
  context.keyspace.watches().stop_watching(caller);
  if (multi.abort_reason)
    return error{errc::exec_abort,
                 "Transaction discarded because of: " + multi.abort_reason->text(),
                 *multi.abort_reason};
  if (multi.is_aborted)
    return error{errc::exec_abort, "Transaction discarded because of previous errors."};
  if (is_watched_key_changed) {
    context.reply.write_null_array();
    return {};
  }
  std::uint64_t flags = 0;
  for (const stored_request& request : multi.queued)
    flags |= request.spec().flags;
  if ((flags & flag::grows) != 0)
    if (const auto memory_check = context.keyspace.limits().check_memory(); !memory_check)
      return error{errc::exec_abort,
                   "Transaction discarded because of: " + memory_check.error().text()};
  if ((flags & flag::write) != 0)
    TRY(context.keyspace.limits().check_write(multi.memory.get_bytes(), (flags & flag::grows) != 0
                                                                            ? write_kind::grows
                                                                            : write_kind::drains));
  context.reply.begin_array(multi.queued.size());
  for (const stored_request& request : multi.queued) {
    if (const auto allowed =
            admission.admit(request_origin::transaction, caller, request.spec(), request.args());
        !allowed) [[unlikely]] {
      context.keyspace.executor().reply_error(context.reply, allowed.error());
      continue;
    }
    const std::uint32_t db_before = caller.db;
    context.keyspace.executor().execute_nested(request.spec(), request.args(), caller,
                                               context.reply);
    monitors.show_command(caller, db_before, request.spec(), request.args());
  }
  return {};
}

void unwatch_keys(command_context& context) {
  context.keyspace.watches().stop_watching(context.caller);
  context.reply.write_ok();
}

std::expected<void, error> discard_transaction(command_context& context, client& caller) {
  if (!std::exchange(caller.multi, std::nullopt))
    return error{"DISCARD without MULTI"};
  unwatch_keys(context);
  return {};
}

std::expected<void, error> watch_keys(command_context& context, client& caller, arguments names) {
  if (caller.multi)
    return error{"WATCH inside MULTI is not allowed"};
  for (const std::string_view name : names)
    context.keyspace.watches().start_watching(context.caller, context.open(name));
  context.reply.write_ok();
  return {};
}

constexpr auto control_flags = flag::connection | flag::never_queued | flag::fast;

constexpr command_spec commands[] = {
    {"MULTI",
     "",
     control_flags | flag::resp_only | flag::allow_busy | flag::begins_transaction,
     {},
     "Starts queuing commands for EXEC.",
     run<begin_transaction>},
    {"EXEC",
     "",
     flag::connection | flag::never_queued | flag::may_write | flag::runs_transaction,
     {},
     "Runs the queued commands atomically, unless a watched key has changed.",
     run<execute_transaction>},
    {"DISCARD",
     "",
     control_flags | flag::allow_busy,
     {},
     "Discards the queued commands and unwatches all keys.",
     run<discard_transaction>},
    {"WATCH", "key [key ...]", control_flags | flag::needs_data | flag::allow_busy, all_keys,
     "Makes the next EXEC fail if any of these keys changes.", run<watch_keys>, key_use::measures},
    {"UNWATCH",
     "",
     flag::connection | flag::fast | flag::idempotent,
     {},
     "Unwatches all keys.",
     run<unwatch_keys>},
};

} // namespace
} // namespace transactions_family

command_list get_transaction_commands() {
  return transactions_family::commands;
}

} // namespace troupe
