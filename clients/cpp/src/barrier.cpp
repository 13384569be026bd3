#include "barrier.hpp"

namespace troupe::sdk::detail {
namespace {

struct barrier_call final : awaited_call {
  barrier_call(const call& source, std::function<void()> callback)
      : awaited_call({"PING"}, idempotence::idempotent), routing_source(source),
        on_complete(std::move(callback)) {}

  const call& get_routing_source() const override { return routing_source; }
  void complete(value&& reply) override {
    on_complete();
    awaited_call::complete(std::move(reply));
  }

  const call& routing_source;
  std::function<void()> on_complete;
};

} // namespace

value run_barrier(router& target, const call& routing_source, std::function<void()> on_complete) {
  const auto barrier = std::make_shared<barrier_call>(routing_source, std::move(on_complete));
  target.start_call(barrier);
  return barrier->wait_for_result();
}

std::vector<std::string> fetch_shard_names(router& target) {
  std::vector<std::string> names;
  const value reply = run_barrier(target, awaited_call{{"PING"}, idempotence::idempotent},
                                  [&] { names = target.get_shard_names(); });
  if (!reply.is_error(value::fault::refused))
    reply.throw_if_error();
  return names;
}

server_limits fetch_limits(router& target, command routing_request) {
  server_limits limits;
  const value reply =
      run_barrier(target, awaited_call{std::move(routing_request), idempotence::idempotent},
                  [&] { limits = target.get_limits(); });
  // A user who may not call PING has still completed the handshake.
  if (!reply.is_error(value::fault::refused) || reply.error_code() == "NOAUTH")
    reply.throw_if_error();
  return limits;
}

} // namespace troupe::sdk::detail
