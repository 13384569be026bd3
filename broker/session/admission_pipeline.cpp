#include "broker/session/admission_pipeline.hpp"

#include "broker/session/script_runner.hpp"

namespace troupe {

error make_loading_error() {
  return {errc::loading, "Redis is loading the dataset in memory"};
}

bool admission_pipeline::is_delayed_as_declared(const client& peer, const command_spec& spec,
                                                arguments args) const {
  return is_delayed(peer, scripts_.get_effective_spec(spec, args));
}

bool admission_pipeline::is_paused(const client& peer, const command_spec& spec) const {
  constexpr std::uint64_t paused_flags = flag::write | flag::may_write | flag::publishes;
  if (spec.is(flag::internal) || peer.socket.is_sentinel)
    return false;
  if (pause_.applies_to_all_commands())
    return true;
  if (!spec.is(flag::runs_transaction))
    return spec.is(paused_flags);
  return peer.multi && std::ranges::any_of(peer.multi->queued, [&](const stored_request& request) {
           return scripts_.get_effective_spec(request.spec(), request.args()).is(paused_flags);
         });
}

std::expected<void, error> admission_pipeline::check_native(const client& peer,
                                                            const command_spec& spec) {
  if (peer.multi) // A command inside EXEC never waits, and `check_queueable` rejects the others.
    return {};
  if (spec.is(flag::resp_only))
    return make_error("{} would affect every caller of this connection; for a transaction, send "
                      "EXEC with a list of commands",
                      spec.name);
  if (peer.pending.is_full())
    return make_error("this connection already has {} waiting calls", pending_requests::max_calls);
  return {};
}

std::expected<void, error> admission_pipeline::check_acl(request_origin origin, session& caller,
                                                         const command_entry& spec,
                                                         arguments args) {
  using log_context = access_control::context;
  if (origin == request_origin::script)
    return access_.check_request(caller, spec, args, log_context::script)
        .transform_error([](const error& reason) {
          return make_error("ACL failure in script: {}", reason.message());
        });
  const bool is_in_transaction =
      origin == request_origin::transaction ||
      (origin == request_origin::connection && caller.get_client()->multi);
  return access_.check_request(
      caller, spec, args, is_in_transaction ? log_context::transaction : log_context::top_level);
}

std::expected<void, error> admission_pipeline::check_busy_script(const command_spec& spec) const {
  if (spec.is(flag::before_auth | flag::allow_busy))
    return {};
  return scripts_.make_busy_error();
}

error admission_pipeline::make_subscribed_error(const command_spec& spec) {
  return make_error("Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / "
                    "RESET are allowed in this context",
                    get_redis_name(spec));
}

std::expected<void, error> admission_pipeline::check_slot_and_role(const client& peer,
                                                                   const command_entry& spec,
                                                                   arguments args) const {
  if (peer.socket.is_sentinel && (spec.is(flag::read | flag::write | flag::may_write) ||
                                  (spec.is(flag::pubsub) && !spec.is(flag::connection))))
    return make_error("unknown command '{}' on sentinel-port, which serves no data",
                      get_redis_name(spec));
  if (slots != nullptr) {
    if (spec.check_in_cluster != nullptr)
      TRY(spec.check_in_cluster(args));
    // A command inside a native EXEC has no reply of its own, so its EXEC is routed for it.
    if (peer.multi && peer.is_multiplexed && !spec.is(flag::runs_transaction))
      return {};
    TRY(slots->admit(peer, spec, args));
  }
  return role->admit(spec);
}

std::expected<void, error> admission_pipeline::check_queueable(const command_spec& spec) {
  if (spec.is(flag::no_multi))
    return error{"Command not allowed inside a transaction"};
  if (spec.is(flag::grows))
    return keyspace_.limits().check_memory();
  return {};
}

std::expected<void, error> admission_pipeline::admit_script(const command_context& context,
                                                            const script_flags& flags) {
  if (slots != nullptr) [[unlikely]]
    TRY(slots->begin_script(context, flags));
  if (flags.allows_oom())
    keyspace_.limits().waive_memory_limit();
  else if (flags.declared && !flags.no_writes())
    return keyspace_.limits().check_memory();
  return {};
}

std::expected<void, error> admission_pipeline::check_script_call(const command_entry& spec,
                                                                 arguments args) {
  if (slots != nullptr) [[unlikely]] {
    if (spec.check_in_cluster != nullptr)
      TRY(spec.check_in_cluster(args));
    TRY(slots->admit_in_script(spec, args));
  }
  running_script& script = *scripts_.get_running_script();
  if (script.read_only && spec.is(flag::write | flag::may_write | flag::publishes))
    return error{"Write commands are not allowed from read-only scripts."};
  if (!spec.is(flag::write) || script.has_written)
    return {};
  std::size_t bytes = 0;
  for (const arguments list : {script.context.args.subspan(2), args})
    for (const std::string_view arg : list)
      bytes += arg.size() + sizeof(std::uint64_t);
  TRY(keyspace_.limits().check_write(bytes, spec.is(flag::grows) ? write_kind::grows
                                                                 : write_kind::may_grow));
  script.has_written = true;
  return {};
}

} // namespace troupe
