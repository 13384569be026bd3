#pragma once

#include "store/keys/value_saver.hpp"
#include "store/types/field_table.hpp"

namespace troupe {

/// Saves a value whose members are in a `hash_table`, in hash order. A member that changes before
/// the cursor reaches it is saved immediately, and its name is recorded so that it is skipped
/// later. `Format` has the type `item`, and the functions `bytes(item)` and `save(item, write)`.
template <class Format>
class member_saver final : public value_saver {
public:
  using item = typename Format::item;

  member_saver(const key_writer& key, const hash_table<item>& members, Format format = {})
      : value_saver(key), members_(members), format_(format) {
    scratch = std::make_unique<name_set>();
  }

  /// Call before a member of `value` is added, changed or removed. `old` is null if it is new.
  static void before_change(const heap_value& value, std::string_view name, std::uint64_t hash,
                            const item* old) {
    if (value.saver != nullptr) [[unlikely]]
      static_cast<member_saver*>(value.saver)->save_early(name, hash, old);
  }

  bool save_until(std::size_t size) override {
    std::size_t expected_bytes = write.out.output.size();
    members_.visit_segment(next_hash_,
                           [&](const item* member) { expected_bytes += Format::bytes(*member); });
    // A segment of large members takes several slices, so those already saved must be recorded.
    const bool fits_in_slice = expected_bytes <= size + max_overshoot_bytes;
    const std::uint64_t next = members_.visit_segment(next_hash_, [&](const item* member) {
      const std::uint64_t hash = hash_name(member->name());
      if (!fits_in_slice && write.out.output.size() < size)
        save_early(member->name(), hash, member);
      else if (fits_in_slice && hash >= next_hash_ &&
               !get_saved_names().records().find(member->name(), hash))
        format_.save(*member, write);
    });
    if (!fits_in_slice && write.out.output.size() >= size)
      return false;
    next_hash_ = next;
    return next == 0;
  }

private:
  using name_set = field_table<false>;

  static constexpr std::size_t max_overshoot_bytes = std::size_t{256} * 1024;

  name_set& get_saved_names() const { return static_cast<name_set&>(*scratch); }

  void save_early(std::string_view name, std::uint64_t hash, const item* old) {
    if (hash < next_hash_)
      return;
    if (const auto lookup = get_saved_names().find(name); !lookup.found) {
      get_saved_names().put(lookup, {name});
      if (old != nullptr)
        format_.save(*old, write);
    }
  }

  const hash_table<item>& members_;
  Format format_;
  std::uint64_t next_hash_ = 0;
};

} // namespace troupe
