#include "store/types/set_key.hpp"

#include "store/keys/value_saver.hpp"

#include <utility>

namespace troupe {

void set_key::save_packed(std::string_view payload, const key_writer& write) {
  if (!packed_integers::is_encoding_of(payload))
    return field_key::save_packed(payload, write);
  const packed_integers block{payload};
  for (std::size_t rank = 0; rank < block.size(); ++rank)
    write(effect::set_add, std::string_view{number_text{block.at(rank)}});
}

field_views set_key::get_all_fields() const {
  if (!is_integer_encoded())
    return field_key::get_all_fields();
  constexpr std::size_t max_integer_bytes = 20;
  field_views views{.digits = std::make_unique_for_overwrite<char[]>(size() * max_integer_bytes)};
  views.items.reserve(size());
  char* end = views.digits.get();
  for_each([&](std::string_view member) {
    views.items.push_back({{end, member.size()}});
    end = put(end, member);
  });
  return views;
}

field_views set_key::scan(std::uint64_t& cursor, std::size_t count) const {
  if (!is_integer_encoded())
    return field_key::scan(cursor, count);
  cursor = 0;
  return get_all_fields();
}

/// Returns false, and changes nothing, if the integers would be too many to stay packed.
bool set_key::insert_integer(std::int64_t value, std::size_t rank) {
  const packed_integers old = integers();
  const std::size_t width = std::max(old.width(), packed_integers::get_min_width(value));
  const std::size_t bytes = packed_integers::get_offset(old.size() + 1, width);
  if (std::cmp_greater_equal(old.size(), context().packing.set_integers) ||
      bytes > entry::max_payload_bytes)
    return false;
  const std::size_t offset = packed_integers::get_offset(rank, width);
  if (width == old.width()) {
    packed_integers::write(splice_packed(kind, offset, 0, width), value, width);
    return true;
  }
  const std::string saved{packed()};
  const packed_integers narrow{saved};
  char* block = store_packed(kind, bytes, expiry());
  packed_integers::write_header(block, width);
  packed_integers::write(block + offset, value, width);
  for (std::size_t index = 0; index < narrow.size(); ++index)
    packed_integers::write(block + packed_integers::get_offset(index + (index >= rank), width),
                           narrow.at(index), width);
  return true;
}

bool set_key::add(std::string_view member) {
  if (exists() && !is_integer_encoded())
    return put_field({member});
  const auto value = to_integer(member);
  const auto lookup = value ? integers().find(*value) : packed_integers::search_result{};
  if (lookup.found)
    return false;
  if (!value && !exists())
    return put_field({member});
  begin_change(effect::set_add, member);
  if (!value || !insert_integer(*value, lookup.rank)) {
    field_views members = get_all_fields();
    members.items.push_back({member});
    store_fields(members.items);
  }
  return true;
}

void set_key::fill(std::span<const std::string_view> members) {
  std::size_t index = 0;
  for (; index < members.size() && !is_large(); ++index)
    add(members[index]);
  reserve_fields(members.size());
  for (; index < members.size(); ++index) {
    prefetch_address(members[std::min(index + 16, members.size() - 1)].data());
    put_field({members[index]});
  }
}

bool set_key::remove(std::string_view member) {
  if (!is_integer_encoded())
    return erase_field(member);
  const packed_integers old = integers();
  const auto value = to_integer(member);
  const auto lookup = value ? old.find(*value) : packed_integers::search_result{};
  if (!lookup.found)
    return false;
  begin_change(effect::set_remove, member);
  if (old.size() == 1)
    drop();
  else
    splice_packed(kind, packed_integers::get_offset(lookup.rank, old.width()), old.width(), 0);
  return true;
}

} // namespace troupe
