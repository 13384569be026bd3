#include "broker/sharding/message_bus.hpp"

#include "broker/failover/replica_group.hpp"
#include "broker/protocol/resp_request.hpp"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

namespace troupe {

using namespace std::chrono_literals;

namespace {

/// A batch is closed at this size, and a message of this size gets a batch of its own.
constexpr std::size_t batch_bytes = std::size_t{64} * 1024;
constexpr auto bus_warning_interval = 10s;
/// Less than the shortest `timeout` after which a node closes an idle connection.
constexpr auto ping_interval = 500ms;

} // namespace

message_bus::message_bus(const options& settings, commit_waiters& commits, channel_actors& channels,
                         event_loop& loop, const clock& time, const cluster_registry& registry,
                         const replica_group& group)
    : settings_(settings), commits_(commits), channels_(channels), loop_(loop), clock_(time),
      registry_(registry), group_(group) {
  channels_.bus = this;
}

message_bus::~message_bus() {
  channels_.bus = nullptr;
}

void message_bus::relay(std::uint64_t awaited_position, actor_kind /*kind*/,
                        std::string_view channel, std::string_view payload) {
  if (*buffered_bytes_ >= max_buffered_bytes)
    return record_dropped(1, "the buffer of messages that wait for a commit is full");
  if (open_batches_.empty())
    loop_.post([this] { await_commits(); });
  const bool for_own_shard = !group_.is_leader();
  if (open_batches_.empty() || open_batches_.back().for_own_shard != for_own_shard ||
      open_batches_.back().args.size() + channel.size() + payload.size() >= batch_bytes)
    open_batches_.push_back({.for_own_shard = for_own_shard});
  batch& last = open_batches_.back();
  const std::size_t size_before = last.args.size();
  append_bulk(last.args, channel);
  append_bulk(last.args, payload);
  *buffered_bytes_ += last.args.size() - size_before;
  ++last.messages;
  last.awaited_position = std::max(last.awaited_position, awaited_position);
}

void message_bus::await_commits() {
  for (batch& closed : std::exchange(open_batches_, {})) {
    const std::uint64_t position = closed.awaited_position;
    // A node that stops leading destroys these tasks without running them.
    absl::Cleanup release = [buffered = buffered_bytes_, bytes = closed.args.size()] {
      *buffered -= bytes;
    };
    commits_.add(position,
                 [this, ready = std::move(closed), release = std::move(release)] { send(ready); });
  }
}

void message_bus::send(const batch& ready) {
  const std::string command =
      fmt::format("*{}\r\n$12\r\nREPL.PUBLISH\r\n", 1 + 2 * ready.messages) + ready.args;
  // By address, since a node that has lost its disk is temporarily in etcd under two ids.
  std::map<std::string, node_address> nodes;
  for (const auto& [name, shard] : registry_.shards())
    if (name == settings_.shard ? ready.for_own_shard : !registry_.slots().get_ranges(name).empty())
      for (const member_view& member : shard.members)
        nodes.emplace(member.address.to_string(), member.address);
  nodes.erase(get_announced_address(settings_).to_string());

  for (const auto& [name, address] : nodes) {
    peer_link& link = links_.try_emplace(name, loop_, clock_, settings_, address).first->second;
    if (link.pending_bytes() >= max_buffered_bytes) {
      record_dropped(ready.messages, fmt::format("the node at {} has not acknowledged {} bytes",
                                                 name, link.pending_bytes()));
      continue;
    }
    link.send(command, [this, messages = ready.messages](const std::expected<void, error>& result) {
      if (result)
        counts.sent += messages;
      else
        record_dropped(messages, result.error().message());
    });
  }
}

void message_bus::record_dropped(std::size_t messages, std::string_view reason) {
  counts.dropped += messages;
  if (const instant now = clock_.now(); now >= next_warning_at_) {
    next_warning_at_ = now + bus_warning_interval;
    spdlog::warn("published messages are not reaching all nodes: {}", reason);
  }
}

void message_bus::tick() {
  for (auto& [name, link] : links_) {
    link.expire_after(std::chrono::seconds{settings_.link_timeout_seconds});
    if (settings_.idle_timeout_seconds != 0 && link.is_idle() &&
        clock_.now() - link.last_sent_at() > ping_interval)
      link.send("PING\r\n", [](const std::expected<void, error>& /*pong*/) {});
  }
  std::erase_if(links_, [](const auto& entry) { return entry.second.is_broken(); });
}

} // namespace troupe
