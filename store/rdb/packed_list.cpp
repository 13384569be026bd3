#include "store/rdb/packed_list.hpp"

#include "store/base/expect.hpp"

#include <array>

namespace troupe::rdb {

namespace {

constexpr char terminator = '\xff';
/// The count in the header of a list with this many items or more.
constexpr std::size_t unknown_count = 0xffff;

/// First bytes of a listpack's items. Below `text_6`, the byte itself is the number.
enum listpack_prefix : std::uint8_t {
  text_6 = 0x80,
  integer_13 = 0xc0,
  text_12 = 0xe0,
  text_32 = 0xf0,
  wide_integer = 0xf1,
};
/// The widths that `wide_integer` and the prefixes after it stand for.
constexpr std::array<std::size_t, 4> integer_widths{2, 3, 4, 8};

/// An item ends with its own size, in groups of seven bits.
std::size_t trailer_bytes(std::size_t item_bytes) {
  return (std::bit_width(item_bytes) + 6) / 7;
}

} // namespace

packed_list::packed_list(input& source, form kind)
    : source_(source), kind_(kind), items_{source.string()} {
  const std::size_t size = items_.rest.size();
  require(items_.little_endian<std::uint32_t>() == size, "a packed list has the wrong size");
  if (kind == form::ziplist)
    items_.little_endian<std::uint32_t>(); // The offset of the last item.
  declared_count_ = items_.little_endian<std::uint16_t>();
  require(items_.rest.ends_with(terminator), "a packed list has no end");
  items_.rest.remove_suffix(1);
}

bool packed_list::done() const {
  if (!items_.rest.empty())
    return false;
  require(declared_count_ == count_ || declared_count_ == unknown_count,
          "a packed list has the wrong count");
  return true;
}

std::string_view packed_list::text() {
  const item found = next();
  const auto* number = std::get_if<std::int64_t>(&found);
  return number != nullptr ? source_.format_integer(*number) : std::get<std::string_view>(found);
}

std::int64_t packed_list::integer() {
  // Most of a stream is such small numbers.
  if (const std::string_view rest = items_.rest; kind_ == form::listpack && rest.size() >= 2 &&
                                                 load<std::uint8_t>(rest.data()) < text_6 &&
                                                 rest[1] == 1) {
    ++count_;
    return items_.take(2)[0];
  }
  const item found = next();
  require(std::holds_alternative<std::int64_t>(found), "a packed list has text for a number");
  return std::get<std::int64_t>(found);
}

packed_list::item packed_list::next() {
  ++count_;
  if (kind_ == form::ziplist)
    return ziplist_item();
  const std::size_t before = items_.rest.size();
  const item found = listpack_item();
  const std::size_t size = before - items_.rest.size();
  if (items_.peek() == 0) // See `listpack_writer`.
    items_.byte();
  std::size_t trailer_size = 0;
  for (const char group : items_.take(trailer_bytes(size)))
    trailer_size = trailer_size << 7 | (group & 0x7f);
  require(trailer_size == size, "an item of a packed list has the wrong size");
  return found;
}

packed_list::item packed_list::ziplist_item() {
  if (items_.byte() == 0xfe) // The size of the previous item, in one byte or five.
    items_.take(4);
  const std::uint8_t first = items_.byte();
  if (first < length_14)
    return items_.take(first);
  if (first < length_32)
    return items_.take((first - length_14) << 8 | items_.byte());
  switch (first) {
  case length_32:
    return items_.take(items_.big_endian<std::uint32_t>());
  case 0xfe:
    return items_.integer(1);
  case 0xc0:
    return items_.integer(2);
  case 0xf0:
    return items_.integer(3);
  case 0xd0:
    return items_.integer(4);
  case 0xe0:
    return items_.integer(8);
  default:
    require(first > 0xf0 && first < 0xfe, "an item of a packed list has an unknown form");
    return std::int64_t{first - 0xf1};
  }
}

packed_list::item packed_list::listpack_item() {
  const std::uint8_t first = items_.byte();
  if (first < text_6)
    return std::int64_t{first};
  if (first < integer_13)
    return items_.take(first - text_6);
  if (first < text_12) {
    const std::int64_t bits = (first - integer_13) << 8 | items_.byte();
    return bits < 1 << 12 ? bits : bits - (1 << 13);
  }
  if (first < text_32)
    return items_.take((first - text_12) << 8 | items_.byte());
  if (first == text_32)
    return items_.take(items_.little_endian<std::uint32_t>());
  const std::size_t width = first - wide_integer;
  require(width < integer_widths.size(), "an item of a packed list has an unknown form");
  return items_.integer(integer_widths[width]);
}

void listpack_writer::add(std::string_view text) {
  const std::size_t start = bytes_.size();
  const auto size = static_cast<std::uint32_t>(text.size());
  if (size < 1 << 6) {
    bytes_ += static_cast<char>(text_6 | size);
  } else if (size < 1 << 12) {
    bytes_ += {static_cast<char>(text_12 | size >> 8), static_cast<char>(size)};
  } else {
    bytes_ += static_cast<char>(text_32);
    bytes_.append(reinterpret_cast<const char*>(&size), sizeof(size));
  }
  bytes_ += text;
  end_item(start);
}

void listpack_writer::add(std::int64_t number) {
  const std::size_t start = bytes_.size();
  if (number >= 0 && number < text_6) {
    bytes_ += static_cast<char>(number);
  } else {
    const std::size_t bits = std::bit_width<std::uint64_t>(number < 0 ? ~number : number) + 1;
    const auto* width = std::ranges::lower_bound(integer_widths, (bits + 7) / 8);
    bytes_ += static_cast<char>(wide_integer + (width - integer_widths.data()));
    bytes_.append(reinterpret_cast<const char*>(&number), *width);
  }
  end_item(start);
}

void listpack_writer::end_item(std::size_t start) {
  const std::size_t size = bytes_.size() - start;
  ++count_;
  if (size < 1 << 7)
    return bytes_.push_back(static_cast<char>(size));
  std::size_t groups = trailer_bytes(size);
  if (trailer_bytes(size + 1) > groups) {
    has_ambiguous_item_ = true;
    groups += pads_trailer_ ? 1 : 0;
  }
  for (std::size_t remaining = groups; remaining > 0; --remaining)
    bytes_ +=
        static_cast<char>((size >> (7 * (remaining - 1)) & 0x7f) | (remaining < groups ? 0x80 : 0));
}

std::string_view listpack_writer::finish() {
  bytes_ += terminator;
  expect(bytes_.size() <= UINT32_MAX, "a stream's entry is under 4 GB");
  store(bytes_.data(), static_cast<std::uint32_t>(bytes_.size()));
  store(bytes_.data() + 4, static_cast<std::uint16_t>(std::min(count_, unknown_count)));
  return bytes_;
}

} // namespace troupe::rdb
