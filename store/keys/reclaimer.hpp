#pragma once

#include "store/containers/hash_table.hpp"
#include "store/keys/entry.hpp"

#include <cstdint>
#include <memory>
#include <vector>

namespace troupe {

/// Frees large values and whole key tables a slice at a time, so deleting them causes no pause.
///
/// It works on the thread that allocated them. Another thread could only queue the blocks for this
/// one, whose allocator would then take them all back in a single call.
class reclaimer {
public:
  reclaimer() = default;
  reclaimer(const reclaimer&) = delete;
  reclaimer& operator=(const reclaimer&) = delete;
  ~reclaimer() { free_all(); }

  void discard(std::unique_ptr<heap_value> value) noexcept;
  void discard(std::unique_ptr<hash_table<entry>> table);

  /// How many values and tables are waiting.
  std::size_t pending() const { return values_.size() + tables_.size(); }

  /// Frees for a fraction of a millisecond, and at least the bytes allocated since the last slice,
  /// so that garbage cannot accumulate.
  void run_slice() noexcept;
  void free_all() noexcept;

  /// Counts the values that took more than one step to free.
  std::uint64_t freed_in_slices = 0;

private:
  void free_batch() noexcept;

  std::vector<std::unique_ptr<heap_value>> values_;
  std::vector<std::unique_ptr<hash_table<entry>>> tables_;
  std::int64_t bytes_after_slice_ = INT64_MAX;
};

} // namespace troupe
