#pragma once

#include "store/effects/term_history.hpp"
#include "store/keys/dataset.hpp"
#include "store/keys/snapshot_observer.hpp"
#include "store/keys/value_saver.hpp"

#include <deque>

namespace troupe {

/// Serializes a dataset as effects, as of the start of the walk, while commands continue to modify
/// it.
///
/// Each entry has a generation bit, and the walk begins by flipping the current generation. An
/// entry of the old one is saved and flipped when the walk reaches it, or just before it changes.
/// A large value then gets a `value_saver`, which does the same for its parts.
///
/// Invariant: a walk is either finished, or is the dataset's last.
class snapshot_walk final : public snapshot_observer {
public:
  explicit snapshot_walk(dataset& data, const term_history& history = {});
  snapshot_walk(const snapshot_walk&) = delete;
  snapshot_walk& operator=(const snapshot_walk&) = delete;
  ~snapshot_walk() override;

  /// Saves about `bytes` more, and returns whether everything is saved.
  bool advance(std::size_t bytes);

  /// The size of the output that `take` has not yet returned.
  std::size_t saved_bytes() const { return out_.output.size(); }
  output_buffer take();

  void save(entry& item, std::uint32_t db) override;
  void adopt(std::unique_ptr<hash_table<entry>>& table) override;

private:
  struct unsaved_table {
    std::uint32_t db;
    const hash_table<entry>* entries;
    std::unique_ptr<hash_table<entry>> owned;
  };
  struct unsaved_value {
    heap_value* value;
    std::unique_ptr<value_saver> saver;
    std::optional<due_time> expiry;
  };

  void walk_segment(std::size_t byte_limit);
  void finish_value();

  store_context& context_;
  effect_writer out_;
  std::deque<unsaved_table> tables_;
  std::uint64_t next_hash_ = 0; // In the first of `tables_`.
  std::deque<unsaved_value> values_;
};

} // namespace troupe
