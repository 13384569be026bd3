#pragma once

#include <cstdint>
#include <string>

namespace troupe {

/// Enables huge pages, which save a random lookup most of its address translation. They are safe
/// here because nothing forks. To call first in `main`.
void configure_allocator();

std::int64_t resident_bytes();
/// Returns this thread's free pages to the system, however long that takes.
void return_free_memory();
/// The allocator's statistics as human-readable text.
std::string allocator_report();

/// The allocator returns freed memory to the system only while it is being called. This calls it
/// for a thread that has freed much and then gone idle.
class heap_trimmer {
public:
  /// To call once a second, on that thread.
  void tick();

private:
  std::int64_t held_bytes_ = 0; // In use, or freed and perhaps not yet returned.
};

} // namespace troupe
