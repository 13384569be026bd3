#pragma once

#include "store/disk/disk.hpp"
#include "store/keys/dataset.hpp"
#include "store/rdb/input.hpp"

#include <map>

// Reads and writes RDB files. Keys that have expired by the dataset's `now` are omitted.

namespace troupe::rdb {

struct file_summary {
  std::size_t keys = 0;
  std::size_t expired_keys = 0;
  std::vector<std::string> libraries;
  /// Describes each kind of data that was changed or omitted, with its count.
  std::map<std::string, std::size_t> changes;
  /// The written file omits some of the data.
  bool is_lossy = false;
};

/// Called periodically with the count of bytes consumed or of keys written.
using progress = absl::FunctionRef<void(std::size_t)>;

/// Loads keys into an empty dataset, which must be discarded after a failure. The sources of
/// libraries are returned, not loaded.
std::expected<file_summary, error> load_file(std::string_view bytes, dataset& data,
                                             input::memory_check has_memory, progress on_progress);

/// The oldest version of Redis from 7.0 on that can hold the expiry times of the data's fields.
version choose_version(dataset& data);

std::expected<file_summary, error> write_file(dataset& data, version reader, file& to,
                                              progress on_progress);

/// Escapes, truncates and quotes `name` for a message.
std::string quote_name(std::string_view name);

} // namespace troupe::rdb
