#include "broker/session/request_dispatcher.hpp"

namespace troupe {

namespace {

/// Output is passed to the socket at this size, even in the middle of a batch.
constexpr std::size_t flush_bytes = std::size_t{256} * 1024;

/// Cluster clients act on these, so EXECABORT must not wrap them.
bool is_slot_error(const error& reason) {
  return reason.code() == errc::moved || reason.code() == errc::cross_slot ||
         reason.code() == errc::cluster_down;
}

inline void end_request(client& peer, std::size_t reply_start) {
  // CLIENT CACHING applies to one command or transaction.
  if (peer.tracking && peer.tracking->caching_given && !peer.multi &&
      (peer.last_command == nullptr || !peer.last_command->is(flag::keeps_caching_choice)))
      [[unlikely]] {
    peer.tracking->caching_given = false;
    peer.tracks_reads = peer.tracking->opt_out;
  }
  peer.output.end_reply(reply_start);
}

} // namespace

void request_dispatcher::run_requests(client& peer, key_prefetcher& prefetcher) {
  request_cursor& cursor = peer.cursor;
  const request_batch& batch = *cursor.batch;
  reply_writer& writer = peer.output.writer();
  keyspace_.refresh_time();
  keyspace_.context().arguments_block = &batch.block;
  keyspace_.context().no_touch = peer.no_touch;
  peer.last_active = keyspace_.get_batch_time();
  writer.output().set_size_limit(peer.no_evict ? SIZE_MAX : eviction_.get_limit_bytes());

  const std::span requests{batch.requests};
  peer.output.apply_backpressure();
  while (cursor.next_index < requests.size() && peer.can_run_requests()) {
    prefetcher.advance_to(cursor.prefetch_index++);
    const auto& request = requests[cursor.next_index];
    const arguments args = batch.get_args(request);
    if (request.spec != nullptr &&
        admission_.must_wait(request_origin::connection, peer, *request.spec, args)) [[unlikely]] {
      peer.throttle();
      break;
    }
    ++cursor.next_index;
    if (peer.is_multiplexed)
      run_native_request(peer, request, args);
    else
      run_resp_request(peer, request.spec, args);
    if (writer.size() >= flush_bytes) [[unlikely]] {
      peer.output.flush();
      peer.output.enforce_limit();
      peer.output.apply_backpressure();
    }
  }
  if (batch.protocol_error && cursor.next_index == requests.size() && peer.can_run_requests()) {
    keyspace_.stats().count_error(*batch.protocol_error);
    peer.is_multiplexed ? writer.native().write_fatal_error(*batch.protocol_error)
                        : peer.reply().write_error_reply(*batch.protocol_error);
    peer.close_after_reply();
  }
  keyspace_.context().arguments_block = nullptr;
  keyspace_.context().no_touch = false;
  keyspace_.finish_work();
}

[[gnu::always_inline]] inline bool
request_dispatcher::admit_or_reject(client& peer, const command_entry* spec, arguments args) {
  peer.last_command = spec;
  if (spec == nullptr) [[unlikely]] {
    reject(peer, keyspace_.commands().identify_command(args),
           keyspace_.commands().make_lookup_error(args));
    return false;
  }
  const auto result = admission_.admit(request_origin::connection, peer, *spec, args);
  if (!result) [[unlikely]]
    reject(peer, spec, result.error());
  return result.has_value();
}

inline void request_dispatcher::execute(client& peer, const command_entry& spec, arguments args) {
  const std::uint32_t db = peer.db;
  keyspace_.executor().execute(spec, args, peer, peer.reply());
  monitors_.show_command(peer, db, spec, args);
}

inline void request_dispatcher::run_resp_request(client& peer, const command_entry* spec,
                                                 arguments args) {
  output_buffer& output = peer.output.writer().output();
  const std::size_t reply_start = peer.output.begin_reply();
  if (admit_or_reject(peer, spec, args)) [[likely]] {
    if (!peer.multi || spec->is(flag::never_queued))
      execute(peer, *spec, args);
    else if (const auto result = enqueue(peer, *spec, args))
      output.append("+QUEUED\r\n");
    else
      reject(peer, spec, result.error());
  }
  if (peer.muted_replies > 0 && !peer.is_blocked() && !peer.is_waiting_on_server()) [[unlikely]] {
    --peer.muted_replies;
    if (spec == nullptr || !spec->is(flag::pubsub) || !spec->is(flag::connection))
      output.truncate(reply_start);
  }
  end_request(peer, reply_start);
}

inline void request_dispatcher::run_native_request(client& peer,
                                                   const request_batch::request& request,
                                                   arguments args) {
  if (request.kind == request_batch::role::queued) [[unlikely]]
    return queue_native_request(peer, request.spec, args);
  const std::size_t reply_start = peer.output.begin_reply();
  const std::uint64_t deferred_reply_count = peer.get_deferred_reply_count();
  peer.cursor.request_id = request.id;
  peer.output.writer().native().begin_reply(request.id);
  if (request.kind == request_batch::role::ill_typed) [[unlikely]] {
    peer.last_command = request.spec;
    keyspace_.executor().reply_error(
        peer.reply(), error{"an argument must be a str, bin, integer or float, and one of "
                            "EXEC a command: an array of those"});
  } else if (admit_or_reject(peer, request.spec, args)) [[likely]] {
    execute(peer, *request.spec, args);
  }
  if (peer.is_blocked() || peer.get_deferred_reply_count() != deferred_reply_count) [[unlikely]] {
    peer.output.writer().output().truncate(reply_start);
    if (peer.is_blocked())
      peer.pending.add_running_request(request.id);
  }
  end_request(peer, reply_start);
}

void request_dispatcher::queue_native_request(client& peer, const command_entry* spec,
                                              arguments args) {
  if (!peer.multi)
    peer.multi.emplace();
  auto result = [&]() -> std::expected<void, error> {
    if (spec == nullptr)
      return keyspace_.commands().make_lookup_error(args);
    if (spec->is(flag::never_queued))
      return error{"Command not allowed inside a transaction"};
    TRY(admission_.admit(request_origin::connection, peer, *spec, args));
    return enqueue(peer, *spec, args);
  }();
  if (!result && !peer.multi->is_aborted)
    peer.multi = transaction{.is_aborted = true, .abort_reason = std::move(result).error()};
}

std::expected<void, error> request_dispatcher::enqueue(client& peer, const command_entry& spec,
                                                       arguments args) {
  transaction& multi = *peer.multi;
  if (multi.is_aborted)
    return {};
  multi.memory.add_bytes(multi.queued.emplace_back(spec, args).memory_bytes());
  if (std::cmp_greater(multi.memory.get_bytes(), settings_.max_request_bytes))
    return error{"transaction exceeds client-query-buffer-limit"};
  return {};
}

void request_dispatcher::reject(client& peer, const command_entry* spec, const error& reason) {
  command_executor& executor = keyspace_.executor();
  if (spec != nullptr)
    ++keyspace_.stats().commands[spec->index].rejected;
  if (spec == nullptr || !spec->is(flag::runs_transaction)) {
    if (peer.multi)
      peer.multi = transaction{.is_aborted = true};
    return executor.reply_error(peer.reply(), reason);
  }
  peer.multi.reset();
  keyspace_.watches().stop_watching(peer);
  if (settings_.cluster_enabled && is_slot_error(reason))
    return executor.reply_error(peer.reply(), reason);
  const std::string text = reason.code() == errc::generic ? reason.message() : reason.text();
  executor.reply_error(peer.reply(),
                       {errc::exec_abort, "Transaction discarded because of: " + text, reason});
}

} // namespace troupe
