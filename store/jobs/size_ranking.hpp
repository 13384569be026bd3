#pragma once

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <ranges>

namespace troupe {

class job_queue;

/// Sums a size over many queues, and finds the largest to within a factor of two in constant time.
class size_ranking {
public:
  struct item : boost::intrusive::list_base_hook<
                    boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    explicit item(const job_queue& queue) : queue(&queue) {}

    const job_queue* queue;
    std::uint64_t bytes = 0;
  };

  std::uint64_t get_total_bytes() const { return total_bytes_; }

  void add(item& changed, std::int64_t bytes) {
    const int old_bucket = std::bit_width(changed.bytes);
    changed.bytes += bytes;
    total_bytes_ += bytes;
    if (const int bucket = std::bit_width(changed.bytes); bucket != old_bucket) [[unlikely]] {
      changed.unlink();
      if (bucket > 0)
        buckets_[bucket - 1].push_back(changed);
    }
  }

  /// Null if the total is zero.
  const job_queue* find_largest() const {
    for (const auto& bucket : buckets_ | std::views::reverse)
      if (!bucket.empty())
        return bucket.front().queue;
    return nullptr;
  }

private:
  std::array<boost::intrusive::list<item, boost::intrusive::constant_time_size<false>>, 64>
      buckets_;
  std::uint64_t total_bytes_ = 0;
};

} // namespace troupe
