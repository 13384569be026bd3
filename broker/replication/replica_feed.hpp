#pragma once

#include "broker/replication/backlog.hpp"
#include "broker/session/client_registry.hpp"
#include "store/disk/log_reader.hpp"
#include "store/disk/persistence.hpp"

#include <functional>

namespace troupe {

/// The stream to one replica: a snapshot if it needs one, then the log, from memory or from disk.
///
/// Invariant: a group member receives a batch as soon as it is sealed, any other replica only once
/// it is committed.
/// Invariant: however slow the replica is, little more than `window_bytes` is buffered for it.
class replica_feed : public std::enable_shared_from_this<replica_feed> {
public:
  static constexpr std::size_t window_bytes = std::size_t{4} << 20;
  /// A replica with more pending pub/sub messages is disconnected, as a subscriber would be.
  static constexpr std::size_t max_message_bytes = std::size_t{32} << 20;

  replica_feed(const options& settings, persistence& storage, client_registry& clients,
               const backlog& recent_batches, std::uint64_t client_id, follow_request request);

  void resume_log();
  void start_snapshot();
  /// Sends as much as the window allows. Unless `urgent`, a commit frame is delayed until it can
  /// accompany a pending batch.
  void flush(bool urgent = false);
  void send(const shared_bytes& encoded);
  /// Queues pub/sub messages, to be sent after the records up to `awaited`.
  void relay(const shared_bytes& encoded, log_position awaited);
  void request_sync(log_position position);
  void close(std::string_view reason);

  /// Null once the connection has ended.
  client* find_client() const;
  /// The replica needs no record up to this position.
  log_position sent() const { return sent_; }

  const follow_request request;
  replica_progress progress;
  instant last_received_at;

private:
  /// The result of a background read: frames, and the log position or file offset after them.
  struct read_result {
    std::vector<shared_bytes> frames;
    std::uint64_t end = 0;
  };
  using read_job = std::move_only_function<std::expected<void, error>(read_result&)>;

  void flush_snapshot(std::size_t unsent);
  void add_batches(output_buffer& out, std::size_t unsent);
  void add_notices(output_buffer& out, bool urgent);
  void read_log(log_position through);
  void
  read(read_job job,
       std::move_only_function<void(std::expected<void, error>, const read_result&)> on_complete);

  const options& settings_;
  persistence& persistence_;
  client_registry& clients_;
  const backlog& backlog_;
  const std::uint64_t client_id_;
  log_position sent_ = 0;
  log_position sent_commit_ = 0;
  log_position requested_sync_ = 0;
  std::shared_ptr<batch_reader> snapshot_;
  std::uint64_t snapshot_offset_ = 0;
  std::shared_ptr<log_reader> log_;
  std::deque<std::pair<log_position, shared_bytes>> messages_;
  std::size_t message_bytes_ = 0;
  bool sends_snapshot_ = false;
  bool is_reading_ = false;
};

} // namespace troupe
