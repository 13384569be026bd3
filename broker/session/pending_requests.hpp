#pragma once

#include "actors/keyspace/session.hpp"
#include "broker/protocol/reply_writer.hpp"

#include <map>

namespace troupe {

class command_executor;
class wait_queues;

/// The calls of a native connection that are waiting while later ones run. Each is a session of its
/// own, so it keeps the database and the user that it arrived with.
class pending_requests {
public:
  static constexpr std::size_t max_calls = 10'000;

  /// A request's id, which a client may have used twice, and a unique sequence number.
  using call_key = std::pair<std::uint32_t, std::uint64_t>;

  pending_requests(client& owner, wait_queues& waits, command_executor& executor)
      : owner_(owner), waits_(waits), executor_(executor) {}
  ~pending_requests();

  bool empty() const { return calls_.empty(); }
  bool is_full() const { return calls_.size() >= max_calls; }
  /// The sum of `session::get_registered_bytes` over the calls.
  std::size_t get_registered_bytes() const;

  /// Takes over the owner's running request, and its wait on keys if it has one.
  call_key add_running_request(std::uint32_t id);
  /// Null once that call has its reply. Write one and call `on_unblocked`, which ends the call.
  session* find(call_key key);

  /// Ends the calls of one id, or all, with an error or as after a timeout. Returns how many.
  std::size_t end(std::optional<std::uint32_t> id, const error* reason);

private:
  class pending_request final : public session {
  public:
    pending_request(pending_requests& owner, call_key key);

    reply_sink& reply() override;
    bool is_disconnected() override;
    void on_unblocked() override;
    std::string describe() const override;

  private:
    pending_requests& parent_;
    const call_key key_;
    reply_writer writer_;
    bool has_begun_ = false;
  };

  client& owner_;
  wait_queues& waits_;
  command_executor& executor_;
  std::map<call_key, pending_request> calls_;
  std::uint64_t last_number_ = 0;
};

} // namespace troupe
