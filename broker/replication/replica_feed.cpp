#include "broker/replication/replica_feed.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

namespace {

constexpr std::size_t bytes_per_read = std::size_t{1} << 20;

} // namespace

replica_feed::replica_feed(const options& settings, persistence& storage, client_registry& clients,
                           const backlog& recent_batches, std::uint64_t client_id,
                           follow_request request)
    : request(std::move(request)), settings_(settings), persistence_(storage), clients_(clients),
      backlog_(recent_batches), client_id_(client_id) {}

client* replica_feed::find_client() const {
  return clients_.find(client_id_);
}

void replica_feed::send(const shared_bytes& encoded) {
  if (client* replica = find_client()) {
    output_buffer out;
    append_frame(out, encoded);
    replica->send_immediately(std::move(out));
  }
}

void replica_feed::close(std::string_view reason) {
  if (client* replica = find_client()) {
    spdlog::warn("closing the link of replica {}: {}", request.address.to_string(), reason);
    replica->drop();
  }
}

void replica_feed::resume_log() {
  spdlog::info("Replica {} resumes after record {}", request.address.to_string(), request.position);
  sent_ = request.position;
  send(make_frame(frame_kind::resume));
}

/// It takes a new snapshot, which includes all that the replica has ever acknowledged.
void replica_feed::start_snapshot() {
  spdlog::info("Replica {} needs a snapshot", request.address.to_string());
  sends_snapshot_ = true;
  sent_ = persistence_.get_or_create_journal().sealed();
  messages_.clear();
  message_bytes_ = 0;
  persistence_.get_snapshots().export_snapshot(
      [weak = weak_from_this()](std::expected<batch_reader, error> exported) {
        const auto self = weak.lock();
        if (!self)
          return;
        if (!exported)
          return self->close(exported.error().message());
        self->sent_ = exported.value().header->location.position;
        self->snapshot_ = std::make_shared<batch_reader>(std::move(exported).value());
        self->snapshot_offset_ = 0;
        self->flush();
      });
}

void replica_feed::read(
    read_job job,
    std::move_only_function<void(std::expected<void, error>, const read_result&)> on_complete) {
  is_reading_ = true;
  const auto result = std::make_shared<read_result>();
  persistence_.get_scheduler().offload(
      scheduler::io_queue::background,
      [job = std::move(job), result]() mutable { return job(*result); },
      [weak = weak_from_this(), result,
       on_complete = std::move(on_complete)](std::expected<void, error> status) mutable {
        const auto self = weak.lock();
        if (!self || self->find_client() == nullptr)
          return;
        self->is_reading_ = false;
        for (const shared_bytes& encoded : status ? result->frames : std::vector<shared_bytes>{})
          self->send(encoded);
        on_complete(std::move(status), *result);
        self->flush();
      });
}

void replica_feed::flush_snapshot(std::size_t unsent) {
  if (!snapshot_ || is_reading_ || unsent >= window_bytes ||
      (!request.member &&
       persistence_.get_or_create_journal().get_quorum_commit_position() < sent_))
    return;
  if (snapshot_offset_ == 0) {
    send(make_frame(frame_kind::snapshot_begin, {sent_, snapshot_->file_bytes}));
    snapshot_offset_ = sizeof(file_header);
  }
  read(
      [file = snapshot_,
       start = snapshot_offset_](read_result& parts) -> std::expected<void, error> {
        for (parts.end = start; parts.end < std::min(file->file_bytes, start + bytes_per_read);) {
          const auto group = TRY(file->read_batch_at(parts.end));
          if (!group || !group->payload)
            return make_error("the snapshot is corrupt at offset {}", parts.end);
          parts.frames.push_back(make_frame(frame_kind::snapshot_part, {}, {&*group->payload, 1}));
          parts.end = group->end;
        }
        return {};
      },
      [this](const std::expected<void, error>& status, const read_result& parts) {
        if (!status)
          return close(status.error().message());
        snapshot_offset_ = parts.end;
        if (snapshot_offset_ == snapshot_->file_bytes) {
          snapshot_.reset();
          sends_snapshot_ = false;
        }
      });
}

void replica_feed::read_log(log_position through) {
  if (!settings_.keep_log)
    return start_snapshot();
  if (!log_)
    log_ = std::make_shared<log_reader>(persistence_.get_disk());
  read(
      [log = log_, after = sent_, through](read_result& batches) {
        return log->read(after, through, bytes_per_read,
                         [&](const batch_header& group, std::string_view payload) {
                           batches.frames.push_back(make_frame(
                               frame_kind::batch, {group.first, group.records}, {&payload, 1}));
                           batches.end = group.first + group.records - 1;
                         });
      },
      [this](const std::expected<void, error>& status, const read_result& batches) {
        if (!status)
          return start_snapshot();
        sent_ = batches.end;
      });
}

void replica_feed::add_batches(output_buffer& out, std::size_t unsent) {
  const journal& log = persistence_.get_or_create_journal();
  const log_position limit = request.member ? log.sealed() : log.get_quorum_commit_position();
  while (sent_ < limit && unsent + out.size() < window_bytes) {
    const backlog::entry* next = backlog_.find_after(sent_);
    if (next == nullptr) {
      if (const log_position through = std::min(limit, log.written()); sent_ < through)
        read_log(through);
      return;
    }
    append_frame(out, next->encoded);
    sent_ = next->last;
  }
}

void replica_feed::add_notices(output_buffer& out, bool urgent) {
  const journal& log = persistence_.get_or_create_journal();
  const log_position visible_position = std::min(sent_, log.get_quorum_commit_position());
  const auto has_message = [&] {
    return !messages_.empty() && messages_.front().first <= visible_position;
  };
  if (request.member && sent_commit_ < log.get_quorum_commit_position() &&
      (urgent || !out.empty() || log.last() == log.sealed() || has_message()))
    append_frame(out,
                 make_frame(frame_kind::commit, {sent_commit_ = log.get_quorum_commit_position()}));
  if (requested_sync_ != 0 && requested_sync_ <= sent_)
    append_frame(out, make_frame(frame_kind::sync, {std::exchange(requested_sync_, 0)}));
  for (; has_message() && out.size() < window_bytes; messages_.pop_front()) {
    append_frame(out, messages_.front().second);
    message_bytes_ -= messages_.front().second.capacity();
  }
}

void replica_feed::flush(bool urgent) {
  client* replica = find_client();
  if (replica == nullptr)
    return;
  const std::size_t unsent = replica->output.size();
  if (sends_snapshot_)
    return flush_snapshot(unsent);
  if (is_reading_ || unsent >= window_bytes)
    return;
  output_buffer out;
  add_batches(out, unsent);
  add_notices(out, urgent);
  if (!out.empty())
    replica->send_immediately(std::move(out));
}

void replica_feed::relay(const shared_bytes& encoded, log_position awaited) {
  if (sends_snapshot_)
    return;
  if (message_bytes_ >= max_message_bytes)
    return close(fmt::format("its pending pub/sub messages exceed {} bytes", max_message_bytes));
  message_bytes_ += encoded.capacity();
  messages_.emplace_back(awaited, encoded);
  flush();
}

void replica_feed::request_sync(log_position position) {
  if (position > std::max(progress.synced, requested_sync_))
    requested_sync_ = position;
  flush();
}

} // namespace troupe
