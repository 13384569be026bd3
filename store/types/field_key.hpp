#pragma once

#include "store/base/numbers.hpp"
#include "store/containers/packed_fields.hpp"
#include "store/keys/key.hpp"
#include "store/types/field_table.hpp"

#include <vector>

namespace troupe {

/// Views of fields, valid until their key is modified. Moving this object does not invalidate them.
struct field_views {
  std::vector<field> items;
  std::unique_ptr<char[]> digits; // The text of members that are stored as integers.
};

/// The base of hashes and sets: fields with distinct names. They are packed in insertion order
/// until they exceed the packing limits, and are then converted to a `field_table`.
template <value_type Type>
class field_key : public key {
public:
  static constexpr value_type kind = Type;

  explicit field_key(const key& opened) : key(opened) {}

  bool is_large() const { return on_heap(); }
  std::size_t size() const { return is_large() ? table().records().size() : fields().size(); }

  /// Calls `visit(field)` for each.
  template <class Visit>
  void for_each_field(Visit&& visit) const {
    if (is_large())
      table().records().for_each([&](const record* item) { visit(item->read()); });
    else
      fields().for_each(visit);
  }

  /// Calls `visit(field)` for a uniformly random field. The key must exist.
  template <class Visit>
  void visit_random(random_source& random, Visit&& visit) const {
    visit(is_large() ? table().records().random_item(random)->read()
                     : fields().at(random.next_below(size())));
  }

  field_views get_all_fields() const;

  /// Returns about `count` fields, or all fields of a packed value, and advances `cursor`. Has the
  /// guarantees of `hash_table::scan`.
  field_views scan(std::uint64_t& cursor, std::size_t count) const;

  /// Presizes the table for `count` fields. Does nothing for a packed value.
  void reserve_fields(std::size_t count) const {
    if (is_large())
      table().reserve_fields(count);
  }

  static void save_packed(std::string_view payload, const key_writer& write);

protected:
  static constexpr bool with_values = Type == value_type::hash;
  using record = field_record<with_values>;
  using large_value = field_table<with_values>;

  std::optional<field> find(std::string_view name) const {
    if (!is_large())
      return fields().find(name);
    const auto found = table().find(name).found;
    return found ? std::optional{found->read()} : std::nullopt;
  }

  /// Returns true if the name is new. Writing an existing hash field counts as a change, even with
  /// an equal value; adding an existing set member does not.
  bool put_field(field item);
  /// Returns true if `name` existed.
  bool erase_field(std::string_view name);

  /// Replaces the value with `items`, choosing the encoding. They must have distinct names and must
  /// not point into the value. The caller calls `begin_change`.
  void store_fields(std::span<const field> items);

  large_value& table() const { return heap<large_value>(); }
  bool can_pack(field item, std::size_t count, std::size_t block_bytes) const;

private:
  using header = typename packed_fields<with_values>::header;

  packed_fields<with_values> fields() const { return packed_fields<with_values>{packed()}; }

  void begin_put(field item);
  void store_table(std::span<const field> items);
};

extern template class field_key<value_type::hash>;
extern template class field_key<value_type::set>;

} // namespace troupe
