#pragma once

#include "store/base/bytes.hpp"
#include "store/base/clock.hpp"
#include "store/keys/heap_value.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe {

enum class value_type : std::uint8_t { string, list, hash, set, zset, queue, stream };

/// A pinned key is never evicted, expired, overwritten or relocated, and it survives
/// `database::clear_unpinned`. Its entry is also in `database::queues`.
constexpr bool is_pinned(value_type type) {
  return type == value_type::queue;
}

/// The name that TYPE returns.
std::string_view get_type_name(value_type type);

/// A stored key, in one allocation: this 4-byte header, the name, the optional expiry time and the
/// payload. The payload is the packed value or a pointer to a `heap_value`. A name or payload whose
/// size does not fit in the header has a length prefix.
class entry {
public:
  static constexpr std::size_t max_payload_bytes = 0xffff;
  static constexpr unsigned access_bit_count = 12;

  struct shape {
    value_type type;
    bool on_heap;
    bool expires;
    std::size_t payload_bytes;
    bool generation;
  };

  /// The expiry time and the payload are left for the caller to fill.
  static entry* make(std::string_view name, shape form) {
    auto* new_entry =
        new (allocate(compute_size_bytes(name.size(), form))) entry{name.size(), form};
    if (name.size() >= long_name)
      store(new_entry + 1, static_cast<std::uint32_t>(name.size()));
    put(const_cast<char*>(new_entry->name().data()), name);
    new_entry->store_payload_size(form.payload_bytes);
    return new_entry;
  }

  /// Frees the entry, but not its `heap_value`.
  static void destroy(entry* removed) noexcept { deallocate(removed, removed->get_size_bytes()); }

  std::size_t get_size_bytes() const { return compute_size_bytes(name().size(), get_shape()); }

  std::string_view name() const {
    const char* after_header = reinterpret_cast<const char*>(this + 1);
    if (name_bytes_ != long_name) [[likely]]
      return {after_header, name_bytes_};
    return {after_header + sizeof(std::uint32_t), load<std::uint32_t>(after_header)};
  }

  shape get_shape() const { return {type(), on_heap(), expires(), payload().size(), generation()}; }
  value_type type() const { return static_cast<value_type>(type_); }
  bool on_heap() const { return on_heap_; }
  bool expires() const { return expires_; }

  /// Differs from the dataset's while a snapshot has yet to save this entry.
  bool generation() const { return generation_; }
  void set_generation(bool generation) { generation_ = generation; }

  /// The key's LRU or LFU state. See `access_clock`.
  unsigned access_bits() const { return access_bits_; }
  void set_access_bits(unsigned use) { access_bits_ = use; }

  std::optional<due_time> expiry() const {
    return expires() ? std::optional{due_time::from_bits(load<std::int64_t>(name().end()))}
                     : std::nullopt;
  }
  /// Requires `expires()`.
  void set_expiry(due_time time) { store(const_cast<char*>(name().end()), time); }

  [[gnu::always_inline]] std::string_view payload() const {
    const char* start = after_expiry();
    if (payload_bytes_ != long_payload)
      return {start, payload_bytes_};
    return {start + sizeof(std::uint16_t), load<std::uint16_t>(start)};
  }
  char* payload_data() { return const_cast<char*>(payload().data()); }
  heap_value* heap() const { return on_heap() ? load<heap_value*>(payload().data()) : nullptr; }

  /// When a field of a hash next expires; `store_time::max()` if none does, or for another type.
  store_time next_field_expiry(const store_clock& clock) const {
    return type() == value_type::hash ? find_earliest_field_expiry(clock) : store_time::max();
  }

  /// Whether `reshape` can give it this form without moving it.
  bool fits(shape other) const {
    const std::size_t name_bytes = name().size();
    return (other.payload_bytes >= long_payload) == (payload_bytes_ == long_payload) &&
           allocation_size(compute_size_bytes(name_bytes, other)) ==
               allocation_size(compute_size_bytes(name_bytes, get_shape()));
  }
  void reshape(shape other) {
    *this = entry{name_bytes_, other, access_bits_};
    store_payload_size(other.payload_bytes);
  }

private:
  static constexpr std::size_t long_name = 0x3f;
  static constexpr std::size_t long_payload = 0xff;

  entry(std::size_t name_bytes, shape form, unsigned use = 0)
      : payload_bytes_(form.payload_bytes < long_payload ? form.payload_bytes : long_payload),
        name_bytes_(name_bytes < long_name ? name_bytes : long_name), on_heap_(form.on_heap),
        expires_(form.expires), type_(static_cast<unsigned>(form.type)),
        generation_(form.generation), access_bits_(use) {}

  static std::size_t compute_size_bytes(std::size_t name_bytes, shape form) {
    return sizeof(entry) + (name_bytes >= long_name ? sizeof(std::uint32_t) : 0) + name_bytes +
           (form.expires ? sizeof(due_time) : 0) +
           (form.payload_bytes >= long_payload ? sizeof(std::uint16_t) : 0) + form.payload_bytes;
  }

  store_time find_earliest_field_expiry(const store_clock& clock) const;
  const char* after_expiry() const { return name().end() + (expires() ? sizeof(due_time) : 0); }
  void store_payload_size(std::size_t size) {
    if (size >= long_payload)
      store(const_cast<char*>(after_expiry()), static_cast<std::uint16_t>(size));
  }

  std::uint32_t payload_bytes_ : 8;
  std::uint32_t name_bytes_ : 6;
  std::uint32_t on_heap_ : 1;
  std::uint32_t expires_ : 1;
  std::uint32_t type_ : 3;
  std::uint32_t generation_ : 1;
  std::uint32_t access_bits_ : access_bit_count;
};

static_assert(sizeof(entry) == 4);

} // namespace troupe
