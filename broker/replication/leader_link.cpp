#include "broker/replication/leader_link.hpp"

#include "broker/replication/peer_link.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

using namespace std::chrono_literals;

namespace {

constexpr auto reconnect_delay = 100ms;
/// Each attempt costs the leader a snapshot.
constexpr auto snapshot_retry_delay = 3s;
constexpr auto max_ack_interval = 500ms;
constexpr auto max_subscription_delay = 500ms;

/// Server-generated events use channels whose names start with two underscores.
bool may_need_events(const channel_actors& channels) {
  constexpr std::size_t max_scanned_channels = 64;
  const auto& named = channels.get_active_channels(actor_kind::channel);
  bool has_subscriber = channels.relays_events ||
                        !channels.get_active_channels(actor_kind::pattern).empty() ||
                        named.size() > max_scanned_channels;
  if (!has_subscriber && !named.empty())
    named.for_each(
        [&](const channel_state* state) { has_subscriber |= state->name().starts_with("__"); });
  return has_subscriber;
}

} // namespace

leader_link::leader_link(const options& settings, event_loop& loop, const clock& time,
                         keyspace_directory& keyspace, const channel_actors& channels,
                         persistence& storage, replica_keyspace& applier,
                         client_scheduler& scheduler, server_state& state, target leader)
    : settings_(settings), loop_(loop), clock_(time), keyspace_(keyspace), channels_(channels),
      persistence_(storage), applier_(applier), scheduler_(scheduler), state_(state),
      leader_(std::move(leader)), down_since_(time.now()) {}

leader_link::~leader_link() {
  discard_snapshot();
}

void leader_link::tick() {
  const instant now = clock_.now();
  last_received_at_ = std::min(last_received_at_ + stalls_.mark(now), now);
  if (std::exchange(delays_subscribers_, false))
    scheduler_.release_throttled();
  if (stage_ == stage::waiting) {
    // Records that this node wrote as leader must be sealed first.
    if (now >= retry_at_ && persistence_.is_loaded() &&
        persistence_.get_or_create_journal().sealed() ==
            persistence_.get_or_create_journal().last())
      if (const auto connected = connect(); !connected)
        disconnect(connected.error());
    return;
  }
  if (paused_)
    last_received_at_ = now;
  const std::chrono::milliseconds timeout =
      leader_.member && stage_ != stage::receiving
          ? std::chrono::milliseconds{settings_.failover_timeout_ms}
          : std::chrono::seconds{settings_.link_timeout_seconds};
  if (now - last_received_at_ > timeout)
    return disconnect(make_error("no data received for {} ms", timeout.count()));
  on_progress();
  if (socket_ && stage_ != stage::connecting)
    acknowledge(now - last_ack_.stamp >= max_ack_interval ||
                last_ack_.needs_events != needs_events());
}

bool leader_link::needs_events() const {
  return clock_.now() - last_subscription_at_ < 2 * max_subscription_delay ||
         may_need_events(channels_);
}

bool leader_link::request_events() {
  if (stage_ != stage::streaming)
    return false;
  last_subscription_at_ = clock_.now();
  if (!last_ack_.needs_events)
    acknowledge(true);
  const bool must_wait = confirmed_stamp_ < events_requested_at_ &&
                         last_subscription_at_ - events_requested_at_ < max_subscription_delay;
  delays_subscribers_ |= must_wait;
  return must_wait;
}

void leader_link::apply_clock(const frame& clock_frame) {
  confirmed_stamp_ = instant{std::chrono::microseconds{clock_frame.fields[1]}};
  if (std::exchange(delays_subscribers_, false))
    scheduler_.release_throttled();
  // During a snapshot transfer, the store time is still that of the old data.
  if (const store_time time{std::chrono::milliseconds{clock_frame.fields[0]}};
      stage_ == stage::streaming && time > store_time{} && time < max_store_time)
    keyspace_.get_timekeeper().follow_leader(time, !std::exchange(has_leader_time_, true));
}

std::expected<void, error> leader_link::connect() {
  const dataset& local_data = keyspace_.data();
  const follow_request request{
      .format = format_version,
      .databases = local_data.database_count(),
      .address = get_announced_address(settings_),
      .origin = persistence_.get_replicated_log().get_terms().last().origin,
      .term = persistence_.get_replicated_log().get_terms().last().id,
      .position = persistence_.get_or_create_journal().last(),
      .guarded =
          !leader_.may_replace && (local_data.key_count() > 0 || !local_data.libraries().empty()),
      .member = leader_.member,
      .term_epoch = persistence_.get_replicated_log().get_terms().last().epoch,
      .state_version = persistence_.get_replicated_log().get_terms().last().state_version};
  const outbound_tls tls = TRY(make_replication_tls(settings_));
  socket_.emplace(
      loop_, leader_.address, tls,
      [this] {
        last_received_at_ = clock_.now();
        process_frames();
      },
      [this](const error& reason) { disconnect(reason); });
  socket_->send(encode_auth_command(settings_) + encode(request));
  stage_ = stage::connecting;
  last_received_at_ = clock_.now();
  last_ack_ = {};
  leader_commit_ = 0;
  return {};
}

void leader_link::disconnect(const error& reason) {
  if (std::exchange(last_error_, reason.message()) != last_error_ && !state_.is_stopping)
    spdlog::warn("no link to the leader at {}: {}", leader_.address.to_string(), last_error_);
  const instant now = clock_.now();
  retry_at_ = now + (snapshot_ ? snapshot_retry_delay : reconnect_delay);
  if (stage_ == stage::streaming)
    down_since_ = now;
  stage_ = stage::waiting;
  paused_ = false;
  socket_.reset();
  discard_snapshot();
}

void leader_link::on_progress() {
  if (stage_ == stage::loading && persistence_.is_loaded())
    begin_streaming();
  if (stage_ == stage::streaming)
    acknowledge(false);
  if (paused_)
    resume_task_.run();
}

void leader_link::resume_if_ready() {
  if (paused_ && can_process_frames())
    process_frames();
}

bool leader_link::can_process_frames() const {
  const std::size_t max_bytes = settings_.max_backlog_bytes;
  return stage_ != stage::loading && !snapshot_ended_ && unwritten_bytes_ < max_bytes &&
         !persistence_.is_closing() && !persistence_.needs_backpressure() &&
         (persistence_.get_log_writer() == nullptr ||
          persistence_.get_log_writer()->backlog_bytes() < max_bytes);
}

void leader_link::process_frames() {
  keyspace_.refresh_time();
  paused_ = false;
  const instant echo = last_ack_.echo;
  const auto result = [this]() -> std::expected<void, error> {
    while (can_process_frames()) {
      const std::optional<frame> next = TRY(take_frame(socket_->input()));
      if (!next)
        break;
      TRY(handle_frame(*next));
    }
    return {};
  }();
  keyspace_.finish_work();
  if (!result)
    return disconnect(result.error());
  paused_ = !can_process_frames();
  socket_->set_paused(paused_);
  if (stage_ != stage::connecting)
    acknowledge(last_ack_.echo != echo);
}

std::expected<void, error> leader_link::handle_frame(const frame& next) {
  switch (next.kind) {
  case frame_kind::status_line:
    break;
  case frame_kind::error_line:
    // A leader that runs a long script rejects acknowledgements; later ones supersede them.
    if (stage_ == stage::connecting || !next.payload.starts_with("BUSY "))
      return error{next.payload};
    break;
  case frame_kind::resume:
    begin_streaming();
    break;
  case frame_kind::snapshot_begin:
    begin_snapshot(next);
    break;
  case frame_kind::snapshot_part:
    return write_snapshot_part(next.payload);
  case frame_kind::batch:
    return apply_batch(next);
  case frame_kind::commit:
    leader_commit_ = next.fields[0];
    limit_commits();
    break;
  case frame_kind::heartbeat:
    leader_position_ = next.fields[0];
    last_ack_.echo = decode_heartbeat(next.fields).stamp;
    if (leader_.on_heartbeat)
      leader_.on_heartbeat(decode_heartbeat(next.fields), next.payload);
    if (stage_ == stage::connecting) // The leader is taking a snapshot.
      stage_ = stage::receiving;
    break;
  case frame_kind::sync:
    persistence_.request_sync(next.fields[0]);
    break;
  case frame_kind::clock:
    apply_clock(next);
    break;
  case frame_kind::messages:
    return applier_.publish(next.payload);
  }
  return {};
}

std::expected<void, error> leader_link::apply_batch(const frame& batch) {
  if (stage_ != stage::streaming ||
      batch.fields[0] != persistence_.get_or_create_journal().last() + 1)
    return make_error("batch at position {} is out of order", batch.fields[0]);
  auto applied = applier_.apply(batch, socket_->input().block());
  if (!applied)
    state_.abort(make_error("cannot apply the leader's record {}: {}", batch.fields[0],
                            applied.error().message()));
  limit_commits();
  return applied;
}

void leader_link::begin_streaming() {
  stage_ = stage::streaming;
  has_leader_time_ = false;
  leader_.may_replace = false;
  last_error_.clear();
  spdlog::info("Following the leader at {} from record {}", leader_.address.to_string(),
               persistence_.get_or_create_journal().last());
}

void leader_link::limit_commits() {
  if (leader_.member && stage_ == stage::streaming)
    persistence_.get_replicated_log().limit_commits(
        std::min(leader_commit_, persistence_.get_or_create_journal().last()));
}

void leader_link::acknowledge(bool force) {
  const bool streaming = stage_ == stage::streaming;
  const log_position applied = streaming ? persistence_.get_or_create_journal().last() : 0;
  const log_position synced = streaming ? persistence_.get_synced_position() : 0;
  // If every batch is synced, a single acknowledgement reports both positions.
  const bool sync_follows =
      persistence_.get_log_writer() != nullptr && settings_.sync == sync_policy::always;
  if (!force && synced == last_ack_.synced && (applied == last_ack_.applied || sync_follows))
    return;
  const bool had_requested_events = last_ack_.needs_events;
  last_ack_ = {{applied, synced, clock_.now(), last_ack_.echo}, needs_events()};
  if (last_ack_.needs_events && !had_requested_events)
    events_requested_at_ = last_ack_.stamp;
  socket_->send(encode(last_ack_));
}

void leader_link::begin_snapshot(const frame& begin) {
  discard_snapshot();
  stage_ = stage::receiving;
  snapshot_bytes_ = begin.fields[1];
  received_bytes_ = sizeof(file_header);
  snapshot_lifetime_ = std::make_shared<bool>();
  snapshot_ = persistence_.get_snapshots().receive_snapshot(begin.fields[0],
                                                            make_write_completion(0, false));
  spdlog::info("Receiving a snapshot of {} bytes from {}", snapshot_bytes_,
               leader_.address.to_string());
}

std::expected<void, error> leader_link::write_snapshot_part(std::string_view part) {
  if (!snapshot_)
    return error{"received a snapshot part before the snapshot's first frame"};
  output_buffer record;
  record.append(part, socket_->input().block());
  received_bytes_ += sizeof(batch_header) + part.size();
  unwritten_bytes_ += part.size();
  snapshot_ended_ = part.empty();
  persistence_.get_scheduler().offload(
      scheduler::io_queue::background,
      [file = snapshot_, record = std::move(record)] { return file->append(record); },
      make_write_completion(part.size(), snapshot_ended_));
  return {};
}

scheduler::completion leader_link::make_write_completion(std::size_t bytes, bool is_last) {
  return [this, alive = std::weak_ptr{snapshot_lifetime_}, bytes,
          is_last](const std::expected<void, error>& written) {
    if (alive.expired())
      return;
    if (!written)
      return disconnect(written.error());
    unwritten_bytes_ -= bytes;
    if (is_last) {
      stage_ = stage::loading;
      snapshot_ended_ = false;
      applier_.replace_with(std::exchange(snapshot_, nullptr));
    }
    acknowledge(true);
    on_progress();
  };
}

void leader_link::discard_snapshot() {
  snapshot_lifetime_.reset();
  unwritten_bytes_ = 0;
  snapshot_ended_ = false;
  if (snapshot_)
    persistence_.get_scheduler().offload(
        scheduler::io_queue::background,
        [file = std::exchange(snapshot_, nullptr)] { return file->discard(); },
        [](const std::expected<void, error>&) {});
}

} // namespace troupe
