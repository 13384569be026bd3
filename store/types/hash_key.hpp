#pragma once

#include "store/containers/timed_fields.hpp"
#include "store/types/field_key.hpp"

#include <absl/functional/function_ref.h>

namespace troupe {

/// A key that holds a hash. An absent key reads as empty, and a field that has expired as absent.
///
/// While any field has an expiry time, a small hash is encoded as `timed_fields` and a large hash
/// has an `expiry_index`. The cost for other hashes is one branch per call.
class hash_key : public field_key<value_type::hash> {
public:
  /// The latest time at which a field may expire, which a double holds exactly.
  static constexpr std::chrono::milliseconds max_field_expiry{(1LL << 46) - 1};

  /// Removes the expired fields, unless there are over `max_timed_fields`, which are left to the
  /// sweep.
  explicit hash_key(const key& opened) : field_key(opened) {
    if (holds(kind) && has_expiring_fields()) [[unlikely]]
      remove_expired_on_open();
  }

  bool has_expiring_fields() const {
    return is_large() ? table().expiry_index != nullptr : timed_fields::is_encoding_of(packed());
  }

  std::size_t size() const {
    return has_expiring_fields() ? stored_size() - expired_count() : field_key::size();
  }

  std::optional<std::string_view> get(std::string_view name) const {
    if (has_expiring_fields()) [[unlikely]] {
      const std::optional<timed_field> found = find_live(name);
      return found ? std::optional{found->item.value} : std::nullopt;
    }
    const std::optional<field> found = find(name);
    return found ? std::optional{found->value} : std::nullopt;
  }

  std::optional<timed_field> find_live(std::string_view name) const;
  /// Returns nullopt if the field is absent or has no expiry time.
  std::optional<due_time> get_field_expiry(std::string_view name) const;

  template <class Visit>
  void for_each_field(Visit&& visit) const {
    if (has_expiring_fields()) [[unlikely]]
      for_each_live([&](field item) { visit(item); });
    else
      field_key::for_each_field(visit);
  }

  /// `size()` must not be zero.
  template <class Visit>
  void visit_random(random_source& random, Visit&& visit) const {
    if (has_expiring_fields()) [[unlikely]]
      visit(get_random_live_field(random));
    else
      field_key::visit_random(random, visit);
  }

  field_views get_all_fields() const;
  field_views scan(std::uint64_t& cursor, std::size_t count) const;

  /// Clears the field's expiry time, and returns whether the field is new.
  bool set(std::string_view name, std::string_view value) {
    return has_expiring_fields() ? set_timed({name, value}) : put_field({name, value});
  }
  /// Like `set`, but keeps the field's expiry time.
  void update(std::string_view name, std::string_view value);

  /// Returns true if the field existed.
  bool remove(std::string_view name) {
    return has_expiring_fields() ? remove_timed(name) : erase_field(name);
  }

  /// Sets or clears the expiry time of an existing field. `time` must not exceed
  /// `max_field_expiry`.
  void set_field_expiry(std::string_view name, std::optional<due_time> time);

  /// Removes about `budget` expired fields and decrements `budget`. Returns true if none remain.
  bool remove_expired(std::size_t& budget);

  static void save_packed(std::string_view payload, const key_writer& write);

private:
  // Unless their names say otherwise, these count fields that have expired.
  std::size_t stored_size() const;
  std::size_t expired_count() const;
  std::optional<timed_field> find_stored(std::string_view name) const;
  bool has_expired(std::string_view name) const;
  bool is_in_past(due_time time) const { return context().clock.resolve(time) < context().now; }
  void for_each_live(absl::FunctionRef<void(field)> visit) const;
  field get_random_live_field(random_source& random) const;

  void remove_expired_on_open();
  bool set_timed(field item);
  bool remove_timed(std::string_view name);
  void store_field(std::string_view name, std::optional<timed_field> replacement);
  void store_packed_fields(std::span<const timed_field> items);
};

/// The `field_expirer` for `database::sweep`.
inline bool expire_hash_fields(const key& hash, std::size_t& budget) {
  return hash_key{hash}.remove_expired(budget);
}

} // namespace troupe
