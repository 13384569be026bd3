#pragma once

#include "store/keys/value_saver.hpp"
#include "store/types/stream.hpp"

namespace troupe {

/// Saves a stream: its history immediately, then its blocks, then each group with its consumers and
/// pending entries. Each part is saved once, after its parents, when the cursor reaches it or just
/// before it changes. `stream::snapshot_version` identifies the unsaved parts.
class stream_saver final : public value_saver {
public:
  stream_saver(const key_writer& key, stream& saved);

  /// Call before a part of `value` is modified or removed. `parts` lists its parents first.
  template <class... Parts>
  static void before_change(const stream& value, Parts&... parts) {
    if (value.saver != nullptr) [[unlikely]]
      static_cast<stream_saver*>(value.saver)->save(parts...);
  }

  /// Takes ownership of a removed group to save it later, unless one of that name was already
  /// adopted.
  void adopt(name_map<stream_group>::node_type& group);

  bool save_until(std::size_t size) override;

private:
  enum class stage : std::uint8_t { blocks, groups, removed_groups, done };

  /// The resume position. It holds names and ids, because parts may be added and removed between
  /// slices.
  struct cursor {
    std::string group;
    std::string consumer;
    bool consumers_done = false;
    stream_id id;
  };

  void save(stream_block& block);
  void save(stream_group& group);
  void save(stream_group& group, stream_consumer& consumer);
  void save(stream_group& group, pending_entry& item);
  bool try_mark_saved(std::uint32_t& snapshot_version) const {
    return std::exchange(snapshot_version, saved_.snapshot_version) != saved_.snapshot_version;
  }

  bool try_consume_step();
  template <class Item, class... Owner>
  bool walk(const id_tree<Item>& items, Owner&... owner);
  bool walk(name_map<stream_group>& groups);
  name_map<stream_group>& get_removed_groups() const {
    return static_cast<stream&>(*scratch).groups;
  }

  stream& saved_;
  stage stage_ = stage::blocks;
  cursor next_;
  std::size_t target_bytes_ = 0;
  std::size_t remaining_steps_ = 0;
};

} // namespace troupe
