#include "broker/config/allocator.hpp"

#include "store/keys/store_context.hpp"

#ifdef TROUPE_MIMALLOC
#include <mimalloc.h>
#endif

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace troupe {

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

#ifdef TROUPE_MIMALLOC

// mimalloc's own option for huge pages never releases them, so it gets an ordinary arena with
// MADV_HUGEPAGE.
void configure_allocator() {
  constexpr std::size_t alignment = std::size_t{64} << 20;
  const std::size_t size = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / alignment * alignment;
  void* reserved = mmap(nullptr, size + alignment, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED)
    return;
  char* arena =
      static_cast<char*>(reserved) + -reinterpret_cast<std::uintptr_t>(reserved) % alignment;
  madvise(arena, size, MADV_HUGEPAGE);
  mi_manage_os_memory(arena, size, false, false, true, -1);
}

void return_free_memory() {
  mi_collect(true);
}

std::string allocator_report() {
  std::string report;
  mi_stats_print_out([](const char* text, void* to) { *static_cast<std::string*>(to) += text; },
                     &report);
  return report;
}

void heap_trimmer::tick() {
  constexpr std::int64_t bytes_per_tick = std::int64_t{32} << 20; // A call returns at least this.
  held_bytes_ = std::max(held_bytes_, get_used_memory());
  if (held_bytes_ - get_used_memory() >= bytes_per_tick) {
    mi_collect(false);
    held_bytes_ -= bytes_per_tick;
  }
}

#else

void configure_allocator() {}
void return_free_memory() {}
std::string allocator_report() {
  return "Stats not supported for the current allocator";
}
void heap_trimmer::tick() {}

#endif

} // namespace troupe
