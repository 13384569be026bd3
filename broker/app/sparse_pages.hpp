#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <cstdint>

namespace troupe {

/// The sparsely used pages of the calling thread's heap at one moment. Without mimalloc there are
/// none.
class sparse_pages {
public:
  /// Selects the sparsest pages, until they hold `max_live_bytes` of allocations.
  explicit sparse_pages(std::int64_t max_live_bytes);

  bool contains(const void* block) const {
    return slices_.contains(reinterpret_cast<std::uintptr_t>(block) / slice_bytes);
  }
  /// The unused part of the selected pages, which is freed once their allocations have moved.
  std::int64_t get_unused_bytes() const { return unused_bytes_; }
  std::int64_t get_allocation_count() const { return allocation_count_; }
  /// Whether `max_live_bytes` left some sparse pages out.
  bool is_partial() const { return is_partial_; }

private:
  /// A page is a run of aligned slices.
  static constexpr std::uintptr_t slice_bytes = std::uintptr_t{64} << 10;

  absl::flat_hash_set<std::uintptr_t> slices_;
  std::int64_t unused_bytes_ = 0;
  std::int64_t allocation_count_ = 0;
  bool is_partial_ = false;
};

/// Calls `work`, whose allocations go to pages that the thread's heap does not have. The pages that
/// it empties are returned to the system at once.
void run_with_separate_heap(absl::FunctionRef<void()> work);
/// Merges those pages into the thread's heap.
void merge_separate_heap();

} // namespace troupe
