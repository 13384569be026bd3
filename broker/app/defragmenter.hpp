#pragma once

#include "actors/runtime/timer_queue.hpp"

#include <memory>

namespace troupe {

class keyspace_directory;

/// Keeps resident memory near the memory in use, by moving data out of sparsely used pages in short
/// slices between commands.
class defragmenter {
public:
  explicit defragmenter(keyspace_directory& keyspace);
  ~defragmenter();

  /// A pass that is running is finished even if this disables it.
  void set_enabled(bool is_enabled);

private:
  struct pass;

  void on_timer();
  void start_pass_if_fragmented();
  void run_slice();

  keyspace_directory& keyspace_;
  callback_timer timer_;
  std::unique_ptr<pass> pass_;
  /// Resident memory beyond that in use which the last pass could not free, such as the program's.
  std::int64_t baseline_bytes_ = 0;
  /// The previous pass made progress, and left other sparse pages for the next one.
  bool has_remaining_pages_ = false;
  bool is_enabled_ = false;
};

} // namespace troupe
