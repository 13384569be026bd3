#pragma once

#include "actors/keyspace/key_state.hpp"
#include "actors/keyspace/wait_queue_entry.hpp"

#include <boost/intrusive/set.hpp>

#include <map>

namespace troupe {

using tree_link =
    boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// The readers with the same `interest`, in arrival order. Only the first is checked for readiness.
struct reader_queue : tree_link {
  bool operator<(const reader_queue& other) const { return rank < other.rank; }

  const stream_interest* interest = nullptr;
  /// In `idle_queues_`, the id that an entry must exceed; in `ready_queues_`, its first sequence
  /// number.
  __uint128_t rank = 0;
  linked_list<wait_queue_entry> wait_entries;
};

/// The blocked XREADs and XREADGROUPs of one key. A queue that cannot be served is idle until the
/// stream passes its position, so a change costs time only for the queues that it affects.
///
/// Invariant: a queue is in exactly one of `idle_queues_` and `ready_queues_`.
class stream_readers final : public actor_extension {
public:
  /// Finds or creates the queue for `interest`. One that stays empty is removed.
  reader_queue& get_wait_queue(const stream_interest& interest);
  /// To call after a reader has been dequeued.
  void drop_if_empty(reader_queue& queue);

  /// The oldest reader that the key can serve now, even if with an error.
  waiter* find_ready_reader(const key& awaited);

private:
  using ordered_queues =
      boost::intrusive::multiset<reader_queue, boost::intrusive::constant_time_size<false>>;

  static void move_queue(reader_queue& queue, ordered_queues& destination, __uint128_t rank);

  ordered_queues idle_queues_;
  ordered_queues ready_queues_;
  std::map<stream_interest, reader_queue> queues_;
  std::uint64_t revision_ = 0; // Of the stream at the last check; 0 if there was none.
};

} // namespace troupe
