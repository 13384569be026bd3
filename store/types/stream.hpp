#pragma once

#include "store/keys/heap_value.hpp"
#include "store/types/stream_group.hpp"

#include <absl/container/inlined_vector.h>

namespace troupe {

/// A view of consecutive stream entries in the requested order. Valid until the entries are
/// modified.
class entry_range {
public:
  std::size_t size() const { return size_; }

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const part& run : parts_)
      for (std::size_t index = 0; index < run.count; ++index)
        visit(run.block->at(run.first + (backwards_ ? run.count - 1 - index : index)));
  }

private:
  friend class stream;

  struct part {
    const stream_block* block;
    std::size_t first;
    std::size_t count;
  };

  absl::InlinedVector<part, 4> parts_;
  std::size_t size_ = 0;
  bool backwards_ = false;
};

/// Stream metadata that outlives deleted entries.
struct stream_history {
  stream_id last_id;
  std::uint64_t entries_added = 0;
  /// The highest id deleted by XDEL. Trimming does not update it.
  stream_id max_deleted;
};

/// Which of the oldest entries to drop: those beyond `max_length`, or those below `min_id`.
struct trim_rule {
  std::size_t max_length = SIZE_MAX;
  stream_id min_id;
  /// Drops only whole blocks, and no more than `limit` entries.
  bool approximate = false;
  std::size_t limit = SIZE_MAX;
};

/// A stream's entries and consumer groups, with read-only queries. `stream_key` makes all changes.
///
/// Invariant: no block is empty, `length` is the sum of their sizes, and `tail` is the last.
class stream final : public heap_value {
public:
  stream() { advance_revision(); }
  ~stream() override;

  /// The ids of the entries at the two ends; 0-0 if there are none.
  stream_id first_id() const { return length > 0 ? blocks.at(0)->first_id() : stream_id{}; }
  stream_id top_id() const { return length > 0 ? tail->last_id() : stream_id{}; }

  /// Returns the id for an entry added at `now_ms`, or nullopt if ids are exhausted.
  std::optional<stream_id> next_id(std::uint64_t now_ms) const {
    return now_ms > history.last_id.ms ? stream_id{now_ms, 0} : history.last_id.next();
  }

  /// The block that would hold `id`, or null.
  stream_block* find_block(stream_id id) const;
  std::optional<stream_entry> find(stream_id id) const;
  /// Up to `count` entries from `low` through `high`, starting at `high` if `backwards`.
  entry_range read_range(stream_id low, stream_id high, std::size_t count,
                         bool backwards = false) const;
  entry_range read_after(stream_id id, std::size_t count) const;
  /// Counts the entries that `rule` would remove.
  std::size_t count_entries_to_trim(const trim_rule& rule) const;

  /// Returns a group's position after reading `entries`, which must directly follow `from`.
  group_position get_position_after(group_position from, const entry_range& entries) const;
  /// Returns the number of entries that a group has not read, or nullopt if deletions make it
  /// unknown.
  std::optional<std::int64_t> get_lag(const group_position& position) const;

  /// Sets `revision` to a value that is unique across streams.
  void advance_revision();

  bool free_incrementally(std::size_t& budget) noexcept override;
  std::unique_ptr<heap_value> clone() const override;
  std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
  std::uint64_t relocate_parts(std::uint64_t cursor, relocator& mover) override;

  id_tree<stream_block> blocks;
  stream_block* tail = nullptr;
  std::size_t length = 0;
  stream_history history;
  name_map<stream_group> groups;
  /// Changes when a group is removed or rewound. Otherwise only new entries can unblock readers.
  std::uint64_t revision = 0;
  /// Incremented per snapshot. A block, group, consumer or pending entry has the same
  /// `snapshot_version` unless the current snapshot has not saved it yet.
  std::uint32_t snapshot_version = 0;

private:
  bool has_gap_from(stream_id id) const;
  std::int64_t count_entries_added_through(stream_id id, stream_id first) const;
};

} // namespace troupe
