#include "broker/sharding/unowned_keys.hpp"

#include "store/keys/dataset.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// A task that reposts itself until it has scanned every segment of the table.
struct unowned_key_scan {
  void operator()() {
    const database& first = data.db(0);
    next_hash = first.entries().visit_segment(next_hash, [&](const entry* stored) {
      const auto contains_slot = [slot = get_key_slot(stored->name())](const slot_range& range) {
        return range.contains(slot);
      };
      unowned_count +=
          !data.context().has_expired(*stored) && std::ranges::none_of(owned, contains_slot);
    });
    if (next_hash != 0)
      return loop.post(std::move(*this));
    on_complete(unowned_count + data.key_count() - first.entries().size());
  }

  event_loop& loop;
  dataset& data;
  std::vector<slot_range> owned;
  std::move_only_function<void(std::size_t)> on_complete;
  std::uint64_t next_hash = 0;
  std::size_t unowned_count = 0;
};

} // namespace

void count_unowned_keys(event_loop& loop, dataset& data, std::vector<slot_range> owned,
                        std::move_only_function<void(std::size_t)> on_complete) {
  loop.post(unowned_key_scan{loop, data, std::move(owned), std::move(on_complete)});
}

} // namespace troupe
