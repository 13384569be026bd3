#include "actors/blocking/stream_readers.hpp"

#include "actors/blocking/waiter.hpp"
#include "store/types/stream_key.hpp"

namespace troupe {

namespace {

/// The reader's last seen id; none if its consumer group was removed, which is an error for it.
std::optional<stream_id> get_reader_position(const stream_interest& interest,
                                             const stream* entries) {
  if (const auto* id = std::get_if<stream_id>(&interest))
    return *id;
  const stream_group* group =
      entries != nullptr ? find_by_name(entries->groups, std::get<std::string>(interest)) : nullptr;
  return group != nullptr ? std::optional{group->position.last_delivered} : std::nullopt;
}

} // namespace

void stream_readers::move_queue(reader_queue& queue, ordered_queues& destination,
                                __uint128_t rank) {
  queue.unlink();
  queue.rank = rank;
  destination.insert(queue);
}

reader_queue& stream_readers::get_wait_queue(const stream_interest& interest) {
  const auto [at, is_new] = queues_.try_emplace(interest);
  if (is_new) {
    at->second.interest = &at->first;
    ready_queues_.insert(at->second);
  }
  return at->second;
}

void stream_readers::drop_if_empty(reader_queue& queue) {
  if (queue.wait_entries.empty())
    queues_.erase(queues_.find(*queue.interest));
}

waiter* stream_readers::find_ready_reader(const key& awaited) {
  const stream* entries = awaited.holds(value_type::stream) ? &*stream_key{awaited} : nullptr;
  const stream_id top = entries != nullptr ? entries->top_id() : stream_id{};
  const std::uint64_t revision = entries != nullptr ? entries->revision : 0;
  if (std::exchange(revision_, revision) != revision)
    for (auto group = queues_.lower_bound(std::string{}); group != queues_.end(); ++group)
      move_queue(group->second, ready_queues_, 0);
  while (!idle_queues_.empty() && idle_queues_.begin()->rank < top.as_number())
    move_queue(*idle_queues_.begin(), ready_queues_, 0);

  while (!ready_queues_.empty()) {
    reader_queue& queue = *ready_queues_.begin();
    if (queue.wait_entries.empty()) {
      drop_if_empty(queue);
    } else if (const auto seen = get_reader_position(*queue.interest, entries);
               seen && *seen >= top) {
      move_queue(queue, idle_queues_, seen->as_number());
    } else if (waiter* first = queue.wait_entries.front().owner;
               queue.rank != first->sequence_number) {
      move_queue(queue, ready_queues_, first->sequence_number);
    } else {
      return first;
    }
  }
  return nullptr;
}

} // namespace troupe
