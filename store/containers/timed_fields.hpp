#pragma once

#include "store/base/store_clock.hpp"
#include "store/containers/packed_fields.hpp"

#include <algorithm>
#include <span>

namespace troupe {

/// The expiry time of a field that has none.
constexpr due_time no_expiry{store_time::max()};

struct timed_field {
  field item;
  due_time expiry = no_expiry;

  std::optional<due_time> optional_expiry() const {
    return expiry != no_expiry ? std::optional{expiry} : std::nullopt;
  }
};

/// The encoding of a small hash with field expiry times: a zero in place of the count of
/// `packed_fields`, the field count, the minimum `due_time::get_bits`, one time per field, and then
/// `packed_fields`.
class timed_fields {
public:
  static bool is_encoding_of(std::string_view block) {
    return !block.empty() && load<header>(block.data()) == 0;
  }

  static std::size_t get_encoded_size(std::span<const timed_field> items) {
    std::size_t bytes = get_time_offset(items.size()) + sizeof(header);
    for (const timed_field& timed : items)
      bytes += record::get_encoded_size(timed.item);
    return bytes;
  }

  /// Fills `get_encoded_size(items)` bytes.
  static void write(char* block, std::span<const timed_field> items) {
    const auto count = static_cast<header>(items.size());
    store(block, header{0});
    store(block + sizeof(header), count);
    const auto get_bits = [](const timed_field& timed) { return timed.expiry.get_bits(); };
    store(block + min_time_offset, std::ranges::min(items, {}, get_bits).expiry);
    char* to = block + get_time_offset(count);
    store(to, count);
    to += sizeof(header);
    for (std::size_t rank = 0; rank < count; ++rank) {
      store(block + get_time_offset(rank), items[rank].expiry);
      record::write(to, items[rank].item);
      to += record::get_encoded_size(items[rank].item);
    }
  }

  explicit timed_fields(std::string_view block) : block_(block) {}

  /// `store_time::max()` if no field expires.
  store_time find_earliest(const store_clock& clock) const {
    const due_time min_time = load_time(min_time_offset);
    store_time earliest = clock.resolve(min_time);
    for (std::size_t rank = 0; min_time.follows_wall_clock() && rank < size(); ++rank)
      earliest = std::min(earliest, clock.resolve(get_time(rank)));
    return earliest;
  }

  std::size_t size() const { return load<header>(block_.data() + sizeof(header)); }

  /// Calls `visit(timed_field)` for each.
  template <class Visit>
  void for_each(Visit&& visit) const {
    std::size_t rank = 0;
    fields().for_each([&](field item) { visit(timed_field{item, get_time(rank++)}); });
  }

  std::optional<timed_field> find(std::string_view name) const {
    std::size_t rank = 0;
    const std::optional<field> found = fields().find(name, rank);
    return found ? std::optional{timed_field{*found, get_time(rank)}} : std::nullopt;
  }

  /// Sets the time of the existing field `name` in place. Returns false, without a change, if no
  /// field would have an expiry time.
  bool try_set_time(std::string_view name, due_time time) const {
    std::size_t changed_rank = 0;
    fields().find(name, changed_rank);
    std::int64_t min_time = time.get_bits();
    for (std::size_t rank = 0; rank < size(); ++rank)
      min_time = std::min(min_time, (rank == changed_rank ? time : get_time(rank)).get_bits());
    if (min_time == no_expiry.get_bits())
      return false;
    char* block = const_cast<char*>(block_.data());
    store(block + get_time_offset(changed_rank), time);
    store(block + min_time_offset, min_time);
    return true;
  }

private:
  using header = packed_fields<true>::header;
  using record = field_record<true>;

  static constexpr std::size_t min_time_offset = 2 * sizeof(header);
  static constexpr std::size_t get_time_offset(std::size_t rank) {
    return min_time_offset + (rank + 1) * sizeof(due_time);
  }

  packed_fields<true> fields() const {
    return packed_fields<true>{block_.substr(get_time_offset(size()))};
  }
  due_time load_time(std::size_t offset) const {
    return due_time::from_bits(load<std::int64_t>(block_.data() + offset));
  }
  due_time get_time(std::size_t rank) const { return load_time(get_time_offset(rank)); }

  std::string_view block_;
};

} // namespace troupe
