#include "store/disk/snapshot_writer.hpp"

#include "store/disk/manifest.hpp"
#include "store/disk/segment.hpp"

namespace troupe {

snapshot_writer::snapshot_writer(dataset& data, const term_history& history, disk& directory,
                                 scheduler& io, const durability& settings, file_header header,
                                 scheduler::job setup_job, std::function<void()> on_progress)
    : data_directory_(directory), io_(io), settings_(settings),
      on_progress_(std::move(on_progress)), walk_(std::in_place, data, history),
      output_(std::make_shared<snapshot_file>(directory, new_snapshot_name, header)) {
  offload(
      [setup_job = std::move(setup_job), output = output_]() mutable -> std::expected<void, error> {
        TRY(setup_job());
        return output->create();
      });
}

void snapshot_writer::offload(scheduler::job work, std::size_t bytes) {
  ++pending_job_count_;
  queued_bytes_ += bytes;
  io_.offload(scheduler::io_queue::background, std::move(work),
              [this, bytes](std::expected<void, error> result) {
                --pending_job_count_;
                queued_bytes_ -= bytes;
                if (!result && !error_)
                  error_ = std::move(result).error();
                advance_snapshot();
              });
}

void snapshot_writer::write(output_buffer payload) {
  const std::size_t bytes = sizeof(batch_header) + payload.size();
  file_bytes_ += bytes;
  if (!error_)
    offload([output = output_, payload = std::move(payload)] { return output->append(payload); },
            bytes);
}

void snapshot_writer::run_slice() {
  is_slice_scheduled_ = false;
  if (walk_) {
    // After a failure the walk continues, since it must leave every entry in the new generation.
    const bool complete = walk_->advance(settings_.snapshot_slice_bytes);
    if (complete || walk_->saved_bytes() >= settings_.snapshot_slice_bytes / 2)
      write(walk_->take());
    if (complete) {
      walk_.reset();
      write({});
    }
  }
  advance_snapshot();
}

void snapshot_writer::advance_snapshot() {
  if (walk_ && !is_slice_scheduled_ && queued_bytes_ <= settings_.max_backlog_bytes / 4) {
    is_slice_scheduled_ = true;
    io_.run_soon([this] { run_slice(); });
  }
  if (!walk_ && !is_slice_scheduled_ && pending_job_count_ == 0) {
    if (stage_ == stage::committing) {
      stage_ = stage::ended;
    } else if (error_) {
      discard();
    } else {
      stage_ = stage::written;
    }
  }
  std::function{on_progress_}(); // A copy, because the call may destroy this.
}

void snapshot_writer::commit(bool removes_segments) {
  stage_ = stage::committing;
  offload([&directory = data_directory_, output = output_,
           removes_segments]() -> std::expected<void, error> {
    TRY(output->publish());
    if (removes_segments)
      TRY(remove_segments_before(directory, output->header.location.segment));
    return add_snapshot_to_manifest(directory);
  });
}

void snapshot_writer::discard() {
  stage_ = stage::committing;
  offload([output = output_] { return output->discard(); });
}

void snapshot_writer::abort() {
  if (stage_ == stage::committing)
    return;
  error_.emplace("the server is stopping");
  walk_.reset();
  if (!std::exchange(is_slice_scheduled_, true))
    io_.run_soon([this] { run_slice(); });
}

} // namespace troupe
