#pragma once

#include "store/jobs/job.hpp"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

namespace troupe {

class job_queue;

/// The AFTER edges between the jobs of all queues, and the edges that await a check. It is not
/// stored: queues update it as their jobs change, also during replay.
///
/// Invariant: a job has an edge to each of its parents until it is done or removed.
class dependency_index {
public:
  static constexpr std::size_t max_unfinished_dependants = 100'000;

  struct edge {
    auto operator<=>(const edge&) const = default;

    job_number parent = 0;
    job_number child = 0;
    /// The child's queue. In formats 1 and 2, one job number can occur in several queues.
    const job_queue* queue = nullptr;
    /// The parent's index in the child's `parents` attribute, and its byte offset there.
    std::uint32_t index = 0;
    std::uint32_t offset = 0;
  };

  /// The position immediately after `current`, for `find_edge`.
  static edge get_next_position(edge current) {
    ++current.offset;
    return current;
  }

  bool empty() const { return edges_.empty(); }
  std::size_t get_edge_count() const { return edges_.size(); }
  bool has_dependants(job_number parent) const {
    return !edges_.empty() && find_edge({.parent = parent}, parent).has_value();
  }
  std::size_t count_unfinished_dependants(job_number parent) const;
  /// The first edge at or after `from`: of any parent, or only of `parent`.
  std::optional<edge> find_edge(const edge& from) const;
  std::optional<edge> find_edge(const edge& from, job_number parent) const;

  /// Call when a job with parents changes state. An empty state means that it is not in `queue`.
  void update_child(const job_queue& queue, const job& child, std::optional<job_state> before,
                    std::optional<job_state> after);

  /// A pinned job is due for eviction, but still has dependants.
  void pin(const job_queue& queue, job_number parent);
  void unpin(const job_queue& queue, job_number parent);
  /// The queue of a pinned job, or null.
  const job_queue* find_pinned(job_number parent) const;

  /// Schedules a check of all edges of `parent`.
  void schedule_check(job_number parent) { pending[parent] = {.parent = parent}; }
  bool has_work() const { return !pending.empty() || rescan_from; }

  template <class Value>
  using by_parent = absl::btree_map<job_number, Value, std::less<>,
                                    counted_allocator<std::pair<const job_number, Value>>>;

  /// Parents that have changed or may be unpinned, each with the next edge to check.
  by_parent<edge> pending;
  /// The cursor of the scan that checks every edge once after loading.
  std::optional<edge> rescan_from;

private:
  template <class Item>
  using ordered = absl::btree_set<Item, std::less<>, counted_allocator<Item>>;

  void update_pending(job_number parent);

  ordered<edge> edges_;
  by_parent<std::size_t> unfinished_counts_;
  ordered<std::pair<job_number, const job_queue*>> pinned_;
};

} // namespace troupe
