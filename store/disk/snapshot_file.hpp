#pragma once

#include "store/disk/format.hpp"

#include <atomic>

namespace troupe {

/// A snapshot that is being written under a temporary name. Used only on the background queue.
class snapshot_file {
public:
  snapshot_file(disk& directory, std::string name, const file_header& header)
      : header(header), data_directory_(directory), name_(std::move(name)) {}

  std::expected<void, error> create();
  /// Appends `record` as one batch. An empty `record` ends the file and syncs it.
  std::expected<void, error> append(const output_buffer& record);
  /// Makes the file the directory's snapshot.
  std::expected<void, error> publish();
  /// Like `publish`, and makes all existing segments obsolete. For a snapshot of other data.
  std::expected<void, error> publish_and_supersede_log();
  /// Removes the file, unless it was published or never created.
  std::expected<void, error> discard();

  /// Any thread may call this.
  std::uint64_t get_written_bytes() const { return written_bytes_; }

  file_header header;

private:
  disk& data_directory_;
  std::string name_;
  std::shared_ptr<file> contents_;
  std::uint64_t batch_count_ = 0;
  std::uint64_t bytes_ = sizeof(file_header);
  std::uint64_t synced_bytes_ = 0;
  std::atomic<std::uint64_t> written_bytes_ = 0;
};

} // namespace troupe
