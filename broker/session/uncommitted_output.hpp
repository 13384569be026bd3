#pragma once

#include "store/base/output_buffer.hpp"
#include "store/effects/journal.hpp"

#include <vector>

namespace troupe {

/// A client's replies that wait for the log, oldest first. There is one part for each log batch
/// that they wait on, and so rarely more than two.
class uncommitted_output {
public:
  bool empty() const { return parts_.empty(); }
  std::size_t size() const { return bytes_; }

  /// `sealed` is where the newest log batch begins: parts that wait for later records are merged.
  void add(output_buffer output, log_position awaited, log_position sealed) {
    bytes_ += output.size();
    if (parts_.empty() || (parts_.back().awaited <= sealed && parts_.back().awaited < awaited))
      parts_.emplace_back();
    parts_.back().awaited = awaited;
    parts_.back().output.append(std::move(output));
  }

  /// Removes all that waited for no more than `committed`.
  output_buffer release(log_position committed) {
    output_buffer ready;
    auto part = parts_.begin();
    for (; part != parts_.end() && part->awaited <= committed; ++part)
      ready.append(std::move(part->output));
    parts_.erase(parts_.begin(), part);
    bytes_ -= ready.size();
    return ready;
  }

private:
  struct part_type {
    log_position awaited = 0;
    output_buffer output;
  };

  std::vector<part_type> parts_;
  std::size_t bytes_ = 0;
};

} // namespace troupe
