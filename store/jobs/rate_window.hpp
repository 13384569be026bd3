#pragma once

#include "store/base/clock.hpp"
#include "store/base/memory.hpp"

#include <span>
#include <utility>
#include <vector>

namespace troupe {

/// At most `count` deliveries in any `period`. A count of 0 is no limit.
struct rate_limit {
  bool operator==(const rate_limit&) const = default;

  std::uint64_t count = 0;
  std::chrono::milliseconds period{};
};

/// The recent deliveries that count against a `rate_limit`, in millisecond buckets.
class rate_window {
public:
  struct burst {
    store_time time;
    std::uint64_t count;
  };

  bool empty() const { return total_ == 0; }
  bool is_full(rate_limit limit) const { return limit.count > 0 && total_ >= limit.count; }
  std::span<const burst> bursts() const { return std::span{bursts_}.subspan(first_); }

  /// When a full window next allows a delivery.
  store_time get_reopen_time(rate_limit limit) const {
    std::size_t index = first_;
    for (std::uint64_t remaining = total_; (remaining -= bursts_[index].count) >= limit.count;)
      ++index;
    return bursts_[index].time + limit.period;
  }
  /// When the last delivery leaves a non-empty window.
  store_time get_empty_time(rate_limit limit) const { return bursts_.back().time + limit.period; }

  void add(burst added, rate_limit limit) {
    expire_through(added.time - limit.period);
    if (!empty() && added.time <= bursts_.back().time)
      bursts_.back().count += added.count;
    else
      bursts_.push_back(added);
    total_ += added.count;
  }

  void expire_through(store_time time) {
    for (; !empty() && bursts_[first_].time <= time; ++first_)
      total_ -= bursts_[first_].count;
    if (first_ * 2 >= bursts_.size())
      bursts_.erase(bursts_.begin(),
                    bursts_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
  }

private:
  std::vector<burst, counted_allocator<burst>> bursts_;
  std::size_t first_ = 0;
  std::uint64_t total_ = 0;
};

} // namespace troupe
