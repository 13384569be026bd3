#include "broker/sharding/slot_layout.hpp"

#include "broker/net/coroutine_scope.hpp"

#include <absl/strings/escaping.h>

#include <array>

namespace troupe {

namespace {

/// A leader scans all its keys before it replies to REPL.SLOTS.
constexpr std::chrono::seconds slot_verification_timeout{60};

error make_slot_map_exists_error() {
  return error{"the slots are already laid out, and cannot be moved"};
}

std::expected<std::vector<node_address>, error>
find_shard_leaders(const cluster_registry& registry, std::span<const std::string> shards) {
  std::vector<node_address> leaders;
  for (const std::string& name : shards) {
    const auto found = registry.shards().find(name);
    if (found == registry.shards().end() || !found->second.leader)
      return make_error("shard '{}' has no leader; start its nodes first",
                        absl::CHexEscape(name.substr(0, 255)));
    leaders.push_back(*found->second.leader);
  }
  return leaders;
}

} // namespace

class slot_layout::creator {
public:
  creator(event_loop& loop, cluster_registry& registry, peer_calls& peers)
      : registry_(registry), peers_(peers), scope_(loop) {}

  bool is_running() const { return is_running_; }
  void start(std::vector<std::string> shards, pending_reply caller) {
    is_running_ = true;
    scope_.spawn(run_command(std::move(shards), caller));
  }

private:
  using result = std::expected<void, error>;

  awaitable<void> run_command(std::vector<std::string> shards, pending_reply caller) {
    const result created = co_await create_map(std::move(shards));
    is_running_ = false;
    caller.send(created);
  }

  awaitable<result> create_map(std::vector<std::string> shards) {
    const auto refresh_registry = [this](etcd_client::callback<bool> callback) {
      registry_.refresh(std::move(callback));
    };
    const auto has_map =
        co_await scope_.await_callback<std::expected<bool, error>>(refresh_registry);
    if (!has_map)
      co_return std::unexpected{make_error("etcd: {}", has_map.error().message())};
    if (*has_map)
      co_return std::unexpected{make_slot_map_exists_error()};
    const auto leaders = find_shard_leaders(registry_, shards);
    if (!leaders)
      co_return std::unexpected{leaders.error()};
    const auto map = slot_map::divide(shards);
    if (!map)
      co_return std::unexpected{map.error()};
    for (std::size_t index = 0; index < leaders->size(); ++index) {
      result verified = co_await verify_range((*leaders)[index], map->ranges()[index]);
      if (!verified)
        co_return verified;
    }
    co_return co_await store_map(*map);
  }

  awaitable<result> verify_range(const node_address& leader, const slot_map::owned_range& range) {
    const std::array<std::string, 3> args{"REPL.SLOTS", std::to_string(range.slots.first),
                                          std::to_string(range.slots.last)};
    const auto call_leader = [&](peer_callback callback) {
      peers_.call(leader, args, slot_verification_timeout, std::move(callback));
    };
    result reply = co_await scope_.await_callback<result>(call_leader);
    if (reply)
      co_return reply;
    std::string_view reason = reply.error().message();
    reason.remove_prefix(reason.starts_with("ERR ") ? 4 : 0);
    co_return std::unexpected{
        make_error("shard '{}' cannot take its slots: {}", range.shard, reason)};
  }

  awaitable<result> store_map(const slot_map& map) {
    const auto write_map = [&](etcd_client::callback<bool> callback) {
      registry_.store_initial_map(map, std::move(callback));
    };
    const auto is_stored = co_await scope_.await_callback<std::expected<bool, error>>(write_map);
    if (!is_stored)
      co_return std::unexpected{
          make_error("etcd did not confirm the slot map, but may have stored it: {}",
                     is_stored.error().message())};
    if (!*is_stored)
      co_return std::unexpected{make_slot_map_exists_error()};
    co_return result{};
  }

  cluster_registry& registry_;
  peer_calls& peers_;
  coroutine_scope scope_;
  bool is_running_ = false;
};

slot_layout::slot_layout(event_loop& loop, cluster_registry& registry, peer_calls& peers)
    : creator_(std::make_unique<creator>(loop, registry, peers)) {}

slot_layout::~slot_layout() = default;

bool slot_layout::is_running() const {
  return creator_->is_running();
}

void slot_layout::start(std::vector<std::string> shards, pending_reply caller) {
  creator_->start(std::move(shards), caller);
}

} // namespace troupe
