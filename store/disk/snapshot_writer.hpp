#pragma once

#include "store/disk/durability.hpp"
#include "store/disk/scheduler.hpp"
#include "store/disk/snapshot_file.hpp"
#include "store/replay/snapshot_walk.hpp"

#include <functional>
#include <optional>

namespace troupe {

/// Writes one snapshot: serializes the data in slices between commands, and writes them on the
/// background queue. The file gets its final name only in `commit`.
class snapshot_writer {
public:
  enum class stage : std::uint8_t { writing, written, committing, ended };

  /// `on_progress` is called whenever the stage or the backlog changes, and may destroy this once
  /// the stage is `ended`. `setup_job` runs before the file is created.
  snapshot_writer(dataset& data, const term_history& history, disk& directory, scheduler& io,
                  const durability& settings, file_header header, scheduler::job setup_job,
                  std::function<void()> on_progress);

  stage get_stage() const { return stage_; }
  const log_location& get_location() const { return output_->header.location; }
  std::size_t backlog_bytes() const { return queued_bytes_ + (walk_ ? walk_->saved_bytes() : 0); }
  /// After a failure, the size that the file would have had.
  std::uint64_t get_file_bytes() const { return file_bytes_; }
  /// How much of the file is on the disk.
  std::uint64_t get_written_bytes() const { return output_->get_written_bytes(); }
  /// The error that prevented the snapshot, if any.
  const std::optional<error>& get_error() const { return error_; }

  /// Replaces the directory's snapshot with this one, which makes the segments before it obsolete.
  void commit(bool removes_segments);
  /// Removes the file instead.
  void discard();
  /// Stops immediately. No further snapshot can be taken of this dataset.
  void abort();

private:
  void offload(scheduler::job work, std::size_t bytes = 0);
  void write(output_buffer payload);
  void run_slice();
  void advance_snapshot();

  disk& data_directory_;
  scheduler& io_;
  const durability& settings_;
  std::function<void()> on_progress_;
  std::optional<snapshot_walk> walk_;
  std::shared_ptr<snapshot_file> output_;
  stage stage_ = stage::writing;
  std::optional<error> error_;
  std::uint64_t file_bytes_ = sizeof(file_header);
  std::size_t queued_bytes_ = 0;
  std::size_t pending_job_count_ = 0;
  bool is_slice_scheduled_ = false;
};

} // namespace troupe
