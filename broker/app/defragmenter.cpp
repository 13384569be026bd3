#include "broker/app/defragmenter.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/app/sparse_pages.hpp"
#include "broker/config/allocator.hpp"
#include "store/base/relocator.hpp"
#include "store/keys/defragmentation_pass.hpp"

namespace troupe {

namespace {

constexpr std::chrono::milliseconds fragmentation_check_interval{100};
constexpr std::chrono::milliseconds defragmentation_slice{1};

/// The growth of unused resident memory that justifies a pass over all keys.
std::int64_t get_fragmentation_threshold() {
  return std::max(get_used_memory() / 16, std::int64_t{4} << 20);
}

} // namespace

struct defragmenter::pass {
  pass(dataset& data, sparse_pages selected, std::int64_t unused_bytes)
      : pages(std::move(selected)), initial_unused_bytes(unused_bytes), steps(data, mover) {}

  /// Not measured, since commands free and allocate memory meanwhile.
  std::int64_t estimate_freed_bytes() const {
    const std::int64_t count = pages.get_allocation_count();
    return pages.get_unused_bytes() / count *
           std::min<std::int64_t>(mover.get_moved_count(), count);
  }

  const sparse_pages pages;
  const std::int64_t initial_unused_bytes;
  relocator mover{[this](const void* block) { return pages.contains(block); }};
  defragmentation_pass steps;
};

defragmenter::defragmenter(keyspace_directory& keyspace)
    : keyspace_(keyspace), timer_([this] { on_timer(); }) {}

defragmenter::~defragmenter() = default;

void defragmenter::set_enabled(bool is_enabled) {
  if (!std::exchange(is_enabled_, is_enabled) && is_enabled)
    keyspace_.timers().set(timer_, keyspace_.time().now() + fragmentation_check_interval);
}

void defragmenter::on_timer() {
  if (!keyspace_.is_loading())
    pass_ ? run_slice() : start_pass_if_fragmented();
  const instant now = keyspace_.time().now();
  keyspace_.stats().is_defragmenting = pass_ != nullptr;
  if (pass_ && !keyspace_.is_loading()) {
    keyspace_.timers().set(timer_, now);
    keyspace_.timers().yield();
  } else if (is_enabled_ || pass_) {
    keyspace_.timers().set(timer_, now + fragmentation_check_interval);
  }
}

void defragmenter::start_pass_if_fragmented() {
  const std::int64_t resident = resident_bytes();
  const std::int64_t unused_bytes = resident - get_used_memory();
  baseline_bytes_ = std::clamp<std::int64_t>(unused_bytes, 0, baseline_bytes_);
  if (!is_enabled_ || (!std::exchange(has_remaining_pages_, false) &&
                       unused_bytes < baseline_bytes_ + get_fragmentation_threshold()))
    return;
  // A page is freed only once all its allocations have moved, so a pass first adds their copies.
  sparse_pages selected{resident / 16};
  if (selected.get_unused_bytes() < get_fragmentation_threshold() / 2)
    baseline_bytes_ = std::max<std::int64_t>(unused_bytes, 0);
  else
    pass_ = std::make_unique<pass>(keyspace_.data(), std::move(selected), unused_bytes);
}

void defragmenter::run_slice() {
  const latency_monitor::scoped_timer timed{keyspace_.latency(), "active-defrag-cycle"};
  const auto deadline = std::chrono::steady_clock::now() + defragmentation_slice;
  const std::uint64_t previous_count = pass_->mover.get_moved_count();
  bool has_more = true;
  run_with_separate_heap([&] {
    while ((has_more = pass_->steps.run_step()) && std::chrono::steady_clock::now() < deadline) {
    }
  });
  keyspace_.stats().defragmentation_moves += pass_->mover.get_moved_count() - previous_count;
  if (has_more)
    return;
  merge_separate_heap();
  const std::int64_t freed_bytes = pass_->estimate_freed_bytes();
  has_remaining_pages_ =
      pass_->pages.is_partial() && freed_bytes > get_fragmentation_threshold() / 8;
  baseline_bytes_ = std::max<std::int64_t>(pass_->initial_unused_bytes - freed_bytes, 0);
  pass_.reset();
  start_pass_if_fragmented();
}

} // namespace troupe
