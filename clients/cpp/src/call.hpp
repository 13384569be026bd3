#pragma once

#include "clock.hpp"
#include "troupe/command.hpp"
#include "troupe/value.hpp"

#include <memory>

namespace troupe::sdk::detail {

class subscription_registry;

/// Whether a call may be sent again after its reply was lost.
enum class idempotence : std::uint8_t { idempotent, non_retryable, from_properties };

/// One request, from its creation until it has a result. After submission, only the I/O thread
/// accesses it.
class call {
public:
  call(command initial_request, idempotence initial_retry_mode)
      : request(std::move(initial_request)), retry_mode(initial_retry_mode) {}
  virtual ~call() = default;

  const std::string& name() const { return request.words()[0]; }
  /// Returns the shard that must get the call regardless of its keys, or null.
  virtual const std::string* get_target_shard() const { return nullptr; }
  /// Returns the call whose keys select the shard.
  virtual const call& get_routing_source() const { return *this; }
  /// Called on the I/O thread, in submission order. Returning false drops the call.
  virtual bool prepare(subscription_registry&) { return true; }
  /// Called once, on the I/O thread.
  virtual void complete(value&& result) = 0;

  command request;
  /// The commands of a transaction. `request` is then EXEC.
  std::vector<command> transaction_commands;
  /// The position in the client's submission order.
  std::uint64_t sequence_number = 0;
  idempotence retry_mode;
  /// Excludes the sends that are known not to have been executed.
  std::uint8_t send_count = 0;
  bool was_rejected = false;
  /// True for an EXEC that was sent after a WATCH.
  bool is_guarded = false;
  bool is_cancelled = false;
  /// The server closed the connection at a request limit, and this was the largest request.
  bool exceeded_limit = false;
  /// An internal call belongs to one socket, and is dropped without completion when that closes.
  bool is_internal = false;

  // Valid while the call is in flight.

  std::uint32_t id = 0;
  /// The offset in the socket's output at which the request ends.
  std::int64_t end_offset = 0;
  /// Ticks of the call timer without progress, or -1 before the first tick.
  std::int64_t silent_tick_count = -1;
  /// The `cause` of a reply that says `executed: false`. Empty for any other reply.
  std::string rejection_code;

  // Valid while the call waits for a connection.

  clock::time_point deadline;
  /// The error with which a node rejected the call. It is the result if a later write has run.
  std::unique_ptr<value> rejection_error;
};

using call_ptr = std::shared_ptr<call>;

/// Makes a call that passes its result to `on_complete(value&&, call&)`.
template <class Callback>
call_ptr make_call(command request, idempotence retry_mode, Callback on_complete) {
  struct callback_call final : call {
    callback_call(command initial_request, idempotence initial_retry_mode, Callback function)
        : call(std::move(initial_request), initial_retry_mode), callback(std::move(function)) {}
    void complete(value&& result) override { callback(std::move(result), *this); }
    Callback callback;
  };
  return std::make_shared<callback_call>(std::move(request), retry_mode, std::move(on_complete));
}

/// A callback for a call whose result is not needed.
inline constexpr auto ignore_result = [](const value&, const call&) {};

} // namespace troupe::sdk::detail
