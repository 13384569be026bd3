#include "broker/app/sparse_pages.hpp"

#ifdef TROUPE_MIMALLOC
#include <absl/cleanup/cleanup.h>
#include <mimalloc.h>
#endif

#include <algorithm>
#include <utility>
#include <vector>

namespace troupe {

#ifdef TROUPE_MIMALLOC

namespace {

constexpr double max_sparse_utilization = 0.875;
/// Bounds the time of one listing. mimalloc visits full pages last.
constexpr std::size_t max_visited_page_count = std::size_t{1} << 17;

struct heap_page {
  double get_utilization() const {
    return static_cast<double>(live_bytes) / static_cast<double>(reserved_bytes);
  }

  std::uintptr_t address;
  std::int64_t reserved_bytes;
  std::int64_t committed_bytes;
  std::int64_t live_bytes;
  std::int64_t allocation_count;
};

thread_local mi_heap_t* separate_heap = nullptr;

std::vector<heap_page> list_heap_pages() {
  std::vector<heap_page> pages;
  pages.reserve(max_visited_page_count); // An allocation during the visit would change the heap.
  const auto visit = [](const mi_heap_t*, const mi_heap_area_t* area, void*, size_t, void* output) {
    auto& listed = *static_cast<std::vector<heap_page>*>(output);
    listed.emplace_back(reinterpret_cast<std::uintptr_t>(area->blocks), area->reserved,
                        area->committed, area->used * area->full_block_size, area->used);
    return listed.size() < max_visited_page_count;
  };
  mi_heap_visit_blocks(mi_heap_get_backing(), false, visit, &pages);
  return pages;
}

} // namespace

sparse_pages::sparse_pages(std::int64_t max_live_bytes) {
  std::vector<heap_page> pages = list_heap_pages();
  std::erase_if(pages, [](const heap_page& page) {
    return page.live_bytes == 0 || page.get_utilization() > max_sparse_utilization;
  });
  std::ranges::sort(pages, {}, &heap_page::get_utilization);
  for (const heap_page& page : pages) {
    if (max_live_bytes <= 0) {
      is_partial_ = true;
      break;
    }
    max_live_bytes -= page.live_bytes;
    allocation_count_ += page.allocation_count;
    unused_bytes_ += page.committed_bytes - page.live_bytes;
    const std::uintptr_t last_slice = (page.address + page.reserved_bytes - 1) / slice_bytes;
    for (std::uintptr_t slice = page.address / slice_bytes; slice <= last_slice; ++slice)
      slices_.insert(slice);
  }
}

void run_with_separate_heap(absl::FunctionRef<void()> work) {
  if (separate_heap == nullptr)
    separate_heap = mi_heap_new();
  const absl::Cleanup restore = [heap = mi_heap_set_default(separate_heap),
                                 delay = mi_option_get(mi_option_decommit_delay)] {
    mi_heap_set_default(heap);
    mi_option_set(mi_option_decommit_delay, delay);
  };
  mi_option_set(mi_option_decommit_delay, 0);
  work();
}

void merge_separate_heap() {
  if (separate_heap != nullptr)
    mi_heap_delete(std::exchange(separate_heap, nullptr));
}

#else

sparse_pages::sparse_pages(std::int64_t /*max_live_bytes*/) {}
void run_with_separate_heap(absl::FunctionRef<void()> work) {
  work();
}
void merge_separate_heap() {}

#endif

} // namespace troupe
