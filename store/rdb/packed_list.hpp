#pragma once

#include "store/rdb/input.hpp"

#include <string>
#include <variant>

namespace troupe::rdb {

/// Reads the next string of an input as one of Redis's two packed lists of strings and integers.
class packed_list {
public:
  enum class form : std::uint8_t { ziplist, listpack };

  packed_list(input& source, form kind);

  /// Also checks, at the end, that there were as many items as the header says.
  bool done() const;
  std::string_view text();
  std::int64_t integer();

private:
  using item = std::variant<std::string_view, std::int64_t>;

  item next();
  item ziplist_item();
  item listpack_item();

  input& source_;
  form kind_;
  cursor items_;
  std::size_t declared_count_ = 0;
  std::size_t count_ = 0;
};

class listpack_writer {
public:
  /// Servers disagree on how to end an item of 2^14 - 1, 2^21 - 1 or 2^28 - 1 bytes: Redis up
  /// to 7.4 needs a byte more than Redis 8.8 and Valkey 9.1 accept.
  explicit listpack_writer(version reader) : pads_trailer_(reader < version::redis_8_8) {}

  bool has_ambiguous_item() const { return has_ambiguous_item_; }

  void add(std::string_view text);
  void add(std::int64_t number);
  /// The whole listpack, after which nothing can be added.
  std::string_view finish();

private:
  static constexpr std::size_t header_bytes = 6;

  void end_item(std::size_t start);

  bool pads_trailer_;
  bool has_ambiguous_item_ = false;
  std::string bytes_ = std::string(header_bytes, '\0');
  std::size_t count_ = 0;
};

} // namespace troupe::rdb
