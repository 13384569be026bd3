#include "broker/replication/replica_feeds.hpp"

#include <absl/cleanup/cleanup.h>

namespace troupe {

using namespace std::chrono_literals;

void publish_locally(channel_actors& channels, std::string_view channel, std::string_view payload) {
  const absl::Cleanup restore = [&, relay = std::exchange(channels.relay, nullptr)] {
    channels.relay = relay;
  };
  channels.publish(0, actor_kind::channel, channel, payload);
}

replica_feeds::~replica_feeds() {
  channels_.relay = nullptr;
}

void replica_feeds::enable_backlog() {
  persistence_.get_or_create_journal();
  persistence_.get_replicated_log().on_batch = [this](const log_batch& batch) { on_batch(batch); };
  persistence_.get_replicated_log().get_sent_position = [this] { return get_sent_position(); };
}

log_position replica_feeds::get_sent_position() const {
  log_position position = UINT64_MAX;
  for (const auto& [id, feed] : feeds_)
    position = std::min(position, feed->sent());
  return position;
}

void replica_feeds::on_batch(const log_batch& batch) {
  backlog_.add(batch);
  flush();
  log_position trim_position = persistence_.get_or_create_journal().committed();
  if (!settings_.keep_log) {
    backlog_.trim(std::max<std::uint64_t>(settings_.backlog_bytes, max_backlog_without_log),
                  trim_position);
    trim_position = std::min(trim_position, get_sent_position());
  }
  backlog_.trim(settings_.backlog_bytes, trim_position);
}

bool replica_feeds::shares_history(const follow_request& request) const {
  return request.term != 0 && request.position <= persistence_.get_or_create_journal().sealed() &&
         persistence_.get_replicated_log().get_terms().at(request.position).id == request.term;
}

std::optional<std::string_view>
replica_feeds::find_data_conflict(const follow_request& request) const {
  const term_history& history = persistence_.get_replicated_log().get_terms();
  if (history.last().id == 0 || request.origin != history.last().origin)
    return "does not have the history of the replica's data";
  // A member may hold records that were never committed. Any other replica holds none.
  if (request.member) {
    if (history.has_forked_from({.epoch = request.term_epoch,
                                 .id = request.term,
                                 .state_version = request.state_version}))
      return "was elected from an outdated state in etcd, and may lack acknowledged writes";
  } else if (!shares_history(request) && !history.is_before_oldest(request.position)) {
    return "lacks some of the replica's records, as after a restore or a crash";
  }
  return std::nullopt;
}

std::expected<void, error> replica_feeds::check_request(const follow_request& request) const {
  if (request.format < format_version)
    return make_error("the leader writes format {} and the replica reads only {}; upgrade replicas "
                      "first",
                      format_version, request.format);
  const std::uint64_t databases = keyspace_.database_count();
  if (request.member ? request.databases != databases : request.databases < databases)
    return make_error("the leader has {0} databases; start the replica with --databases {0}",
                      databases);
  if (const auto conflict = find_data_conflict(request); conflict && request.guarded)
    return make_error(
        "the leader {}, so the replica keeps its own data. To discard that data, {}", *conflict,
        request.member ? "start the replica on an empty data directory"
                       : "send the replica REPLICAOF NO ONE and then REPLICAOF again. To keep it, "
                         "send only REPLICAOF NO ONE, and make the leader a replica");
  return {};
}

void replica_feeds::attach(client& replica, follow_request request, instant now) {
  if (replica_feed* earlier = request.member ? find_member(request.member->self) : nullptr)
    earlier->close("it has reconnected");
  if (request.address.host.empty()) {
    const std::string& peer_address = replica.socket.address;
    request.address.host = peer_address.substr(0, peer_address.rfind(':'));
    std::erase_if(request.address.host, [](char letter) { return letter == '[' || letter == ']'; });
  }
  const auto feed = std::make_shared<replica_feed>(settings_, persistence_, clients_, backlog_,
                                                   replica.id, std::move(request));
  feed->last_received_at = now;
  replica.is_replica = true;
  feeds_[replica.id] = feed;
  shares_history(feed->request) ? feed->resume_log() : feed->start_snapshot();
  feed->flush();
  send_clock(*feed);
  update_relay();
}

void replica_feeds::send_clock(replica_feed& feed) const {
  const auto now = std::chrono::floor<store_time::duration>(
      keyspace_.context().clock.to_store(keyspace_.time().now()));
  feed.send(
      make_frame(frame_kind::clock,
                 {static_cast<std::uint64_t>(now.time_since_epoch().count()),
                  static_cast<std::uint64_t>(feed.progress.stamp.time_since_epoch().count())}));
}

replica_feed* replica_feeds::find(std::uint64_t client_id) const {
  const auto found = feeds_.find(client_id);
  return found != feeds_.end() ? found->second.get() : nullptr;
}

replica_feed* replica_feeds::find_member(const node_id& id) const {
  for (const auto& [client_id, feed] : feeds_)
    if (feed->request.member && feed->request.member->self == id && feed->find_client() != nullptr)
      return feed.get();
  return nullptr;
}

std::size_t replica_feeds::count_replicas_at(log_position position, bool synced) const {
  return std::ranges::count_if(feeds_, [&](const auto& entry) {
    const replica_progress& progress = entry.second->progress;
    return (synced ? progress.synced : progress.applied) >= std::max<log_position>(position, 1) &&
           entry.second->find_client() != nullptr;
  });
}

void replica_feeds::flush() {
  for (const auto& [id, feed] : feeds_)
    feed->flush();
}

void replica_feeds::tick(instant now) {
  std::erase_if(feeds_, [](const auto& entry) { return entry.second->find_client() == nullptr; });
  const bool is_heartbeat_due = now >= next_heartbeat_at_;
  if (is_heartbeat_due)
    next_heartbeat_at_ = now + 250ms;
  for (const auto& [id, feed] : feeds_) {
    if (now - feed->last_received_at > std::chrono::seconds{settings_.link_timeout_seconds})
      feed->close(fmt::format("no data received within repl-timeout ({} s)",
                              settings_.link_timeout_seconds));
    if (is_heartbeat_due && !feed->request.member)
      feed->send(make_frame(
          frame_kind::heartbeat,
          encode_heartbeat({}, persistence_.get_or_create_journal().get_quorum_commit_position())));
    feed->flush(true);
    if (is_heartbeat_due)
      send_clock(*feed);
  }
  update_relay();
}

void replica_feeds::on_ack(replica_feed& feed, const replica_progress& progress, instant now) {
  const bool has_subscription_changed = feed.progress.needs_events != progress.needs_events;
  feed.progress = progress;
  feed.last_received_at = now;
  if (has_subscription_changed) {
    update_relay();
    send_clock(feed);
  }
}

void replica_feeds::close_members() {
  std::erase_if(feeds_, [](const auto& entry) {
    const replica_feed& feed = *entry.second;
    if (client* replica = feed.request.member ? feed.find_client() : nullptr)
      replica->close_after_reply();
    return feed.request.member.has_value();
  });
}

void replica_feeds::close_all() {
  for (const auto& [id, feed] : std::exchange(feeds_, {}))
    feed->close("this server's data is being replaced");
  backlog_.clear();
  update_relay();
}

void replica_feeds::update_relay() {
  channels_.relay = feeds_.empty() ? nullptr : this;
  channels_.relays_events = std::ranges::any_of(
      feeds_, [](const auto& entry) { return entry.second->progress.needs_events; });
}

void replica_feeds::relay(log_position awaited, actor_kind kind, std::string_view channel,
                          std::string_view payload) {
  if (messages_.empty())
    loop_.post([this] { flush_messages(); });
  const std::array<std::uint64_t, 3> sizes{kind == actor_kind::shard_channel, channel.size(),
                                           payload.size()};
  messages_.append({reinterpret_cast<const char*>(&sizes), sizeof(sizes)});
  messages_.append(channel);
  messages_.append(payload);
  messages_position_ = std::max(messages_position_, awaited);
}

void replica_feeds::flush_messages() {
  const output_buffer messages = std::move(messages_);
  const shared_bytes encoded = make_frame(frame_kind::messages, {}, messages.get_chunks());
  for (const auto& [id, feed] : feeds_)
    feed->relay(encoded, messages_position_);
  messages_position_ = 0;
}

} // namespace troupe
