#include "store/keys/reclaimer.hpp"

#include "store/keys/value_saver.hpp"

namespace troupe {

namespace {

constexpr std::size_t immediate_frees = 64;
constexpr std::size_t frees_per_slice = 4096;

} // namespace

void reclaimer::free_all() noexcept {
  while (pending() > 0)
    free_batch();
}

void reclaimer::discard(std::unique_ptr<heap_value> value) noexcept {
  if (value_saver* saver = value->saver) {
    saver->orphan = std::move(value);
    return;
  }
  std::size_t budget = immediate_frees;
  if (value->free_incrementally(budget))
    return;
  try {
    values_.push_back(std::move(value));
  } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): it is freed at once instead.
  }
}

void reclaimer::discard(std::unique_ptr<hash_table<entry>> table) {
  tables_.push_back(std::move(table));
}

void reclaimer::run_slice() noexcept {
  do
    free_batch();
  while (pending() > 0 && allocated_bytes > bytes_after_slice_);
  bytes_after_slice_ = pending() > 0 ? allocated_bytes : INT64_MAX;
}

void reclaimer::free_batch() noexcept {
  std::size_t budget = frees_per_slice;
  for (; !values_.empty() && values_.back()->free_incrementally(budget); ++freed_in_slices)
    values_.pop_back();
  const auto release = [&](entry* removed) {
    if (removed->on_heap()) {
      discard(std::unique_ptr<heap_value>{removed->heap()});
      budget -= std::min(budget, immediate_frees);
    }
    entry::destroy(removed);
  };
  while (!tables_.empty() && tables_.back()->free_incrementally(budget, release))
    tables_.pop_back();
}

} // namespace troupe
