#pragma once

#include "store/keys/key.hpp"
#include "store/types/stream.hpp"

namespace troupe {

/// A key that is absent or holds a stream. Unlike other collections, a stream stays when empty.
class stream_key : public key {
public:
  static constexpr value_type kind = value_type::stream;

  explicit stream_key(const key& opened) : key(opened) {}

  /// An absent key reads as a stream to which nothing was ever added.
  const stream& operator*() const;
  const stream* operator->() const { return &**this; }
  const stream_group* find_group(std::string_view name) const {
    return exists() ? find_by_name(value().groups, name) : nullptr;
  }

  /// `id` is above `history.last_id`, as `next_id` is. Creates the key if it is absent.
  void append(stream_id id, stream_fields fields);
  /// Returns true if the entry existed.
  bool remove(stream_id id);
  /// Drops the `count` oldest entries, as computed by `stream::count_entries_to_trim`.
  void trim(std::size_t count);
  /// `last_id` is not below any entry. Creates the key if it is absent.
  void set_history(stream_id last_id, std::uint64_t entries_added, stream_id max_deleted);
  /// Inserts entries with ascending `ids` into a range that has none, without updating the history.
  /// Entry `i` consumes `widths[i]` elements of `fields`.
  void restore(std::span<const stream_id> ids, std::span<const std::size_t> widths,
               stream_fields fields);

  // As in Redis, the functions below do not trigger WATCH. All but `set_group` require the group to
  // exist.

  void set_group(std::string_view name, stream_id last_delivered, std::int64_t entries_read);
  void remove_group(std::string_view name);
  /// Creates the consumer if it is absent.
  void set_consumer(std::string_view group_name, std::string_view name, std::int64_t seen_ms,
                    std::int64_t active_ms);
  /// Drops a consumer that exists, and its pending entries.
  void remove_consumer(std::string_view group_name, std::string_view name);
  /// Assigns the ascending `ids` to an existing consumer, taking them from any previous owner.
  void deliver(std::string_view group_name, std::string_view consumer_name, std::int64_t time_ms,
               std::uint64_t deliveries, std::span<const stream_id> ids);
  /// Returns how many of `ids` were pending.
  std::size_t acknowledge(std::string_view group_name, std::span<const stream_id> ids);

  /// Sets the consumer's `seen_ms`, creating the consumer if it is absent. The update of an
  /// existing consumer is not logged, so polling an idle stream never waits for the disk.
  const stream_consumer& touch_consumer(std::string_view group_name, std::string_view name,
                                        std::int64_t now_ms);

private:
  stream& value() const { return heap<stream>(); }
  stream& get_or_create_value();
  stream_group& require_group(std::string_view name) const;
  stream_block& add_entry(stream_block* last, stream_id id, stream_fields fields);
  void remove_from(stream_block& block, std::size_t first, std::size_t count);
};

} // namespace troupe
