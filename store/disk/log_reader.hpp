#pragma once

#include "store/disk/batch_reader.hpp"

#include <absl/functional/function_ref.h>

namespace troupe {

/// Reads the log while it is being written, for a replica whose position is no longer in the
/// in-memory backlog. Used only on the background queue.
class log_reader {
public:
  using visitor = absl::FunctionRef<void(const batch_header&, std::string_view payload)>;

  explicit log_reader(disk& directory) : data_directory_(directory) {}

  /// Visits the batches that follow `after`: at least one, and about `bytes` in total. `through` is
  /// the last position of a later batch that has been written. Fails if the log no longer has them.
  std::expected<void, error> read(log_position after, log_position through, std::size_t bytes,
                                  visitor visit);

private:
  std::expected<batch_reader, error> open_segment(std::uint64_t sequence);
  std::expected<log_location, error> find_segment_start(log_position position);

  disk& data_directory_;
  std::optional<log_location> location_; // Where the last read ended.
};

} // namespace troupe
