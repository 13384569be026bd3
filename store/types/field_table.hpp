#pragma once

#include "store/containers/field_record.hpp"
#include "store/containers/hash_table.hpp"
#include "store/containers/timed_fields.hpp"
#include "store/effects/effect.hpp"
#include "store/keys/heap_value.hpp"

namespace troupe {

class large_zset;

/// Calls `write` with the effect that stores a field of a hash or a member of a set.
template <bool WithValue, class Write>
void describe_field(field item, const Write& write) {
  if constexpr (WithValue)
    write(effect::hash_set, item.name, item.value);
  else
    write(effect::set_add, item.name);
}

/// A large hash or set: a table of individually allocated records. It is modified only through
/// `put`, `erase` and `set_expiry`, which pass the field's hash to an active snapshot.
template <bool WithValues>
class field_table final : public heap_value {
public:
  using record = field_record<WithValues>;

  /// The result of `find`. Valid until the next modification.
  struct lookup_result {
    std::uint64_t hash;
    typename hash_table<record>::cursor found;
  };

  field_table();
  ~field_table() override;

  const hash_table<record>& records() const { return records_; }

  lookup_result find(std::string_view name) const {
    const std::uint64_t hash = hash_name(name);
    return {hash, records_.find(name, hash)};
  }

  void reserve_fields(std::size_t count) { records_.reserve_items(count); }
  /// Adds the field, or replaces the one of its name.
  void put(lookup_result lookup, field item);
  /// The field must exist and have no expiry time.
  void erase(lookup_result lookup);

  /// Returns `no_expiry` if the field has no expiry time.
  due_time get_expiry(std::string_view name) const { return get_expiry(name, hash_name(name)); }
  due_time get_expiry(std::string_view name, std::uint64_t hash) const;
  /// The field must exist.
  void set_expiry(lookup_result lookup, due_time time);
  store_time next_field_expiry(const store_clock& clock) const override;
  /// Counts the fields that expire before `time`.
  std::size_t count_expired(const store_clock& clock, store_time time) const;
  /// The name of the field that expires first. Some field must have an expiry time.
  std::string_view find_first_expiring(const store_clock& clock) const;

  bool free_incrementally(std::size_t& budget) noexcept override;
  std::unique_ptr<heap_value> clone() const override;
  std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
  std::uint64_t relocate_parts(std::uint64_t cursor, relocator& mover) override;
  void prefetch(std::string_view name, int step) const override;

  /// The fields with an expiry time, scored by that time, with wall-clock times first. Null if
  /// there are none. Modified by `set_expiry`.
  std::unique_ptr<large_zset> expiry_index;

private:
  static void free_record(record* removed) noexcept;

  hash_table<record> records_;
  due_time first_deadline_ = no_expiry; // The time at rank 0 of `expiry_index`.
};

extern template class field_table<false>;
extern template class field_table<true>;

} // namespace troupe
