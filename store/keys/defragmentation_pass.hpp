#pragma once

#include "store/keys/dataset.hpp"

namespace troupe {

/// Offers the memory of every key and value to a `relocator` once, in bounded steps. The data may
/// change between steps. Nothing that a client, the log or a snapshot can observe is changed.
class defragmentation_pass {
public:
  defragmentation_pass(dataset& data, relocator& mover) : data_(data), mover_(mover) {}

  /// Handles one segment of keys or one part of a value. Returns false once the pass is complete.
  /// No command may be running.
  bool run_step();

private:
  void relocate_entries(database& db);
  /// Returns whether the value is done.
  bool relocate_value(entry& stored);

  dataset& data_;
  relocator& mover_;
  std::uint32_t database_index_ = 0;
  /// The hash of the next segment; empty after the database's last.
  std::optional<std::uint64_t> next_hash_ = 0;
  /// The keys of the last segment that have a `heap_value`, and the cursor in that of the last.
  std::vector<std::string> pending_names_;
  std::uint64_t value_cursor_ = 0;
};

} // namespace troupe
