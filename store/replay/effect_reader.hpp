#pragma once

#include "store/base/error.hpp"
#include "store/base/varint.hpp"
#include "store/effects/effect.hpp"
#include "store/keys/dataset.hpp"

#include <stdexcept>
#include <vector>

namespace troupe {

/// A record has a valid checksum but cannot be applied. `replayer::apply` adds the effect code to
/// the message.
struct corrupt_record_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require_valid(bool condition, const char* message = "an argument is out of range") {
  if (!condition) [[unlikely]]
    throw corrupt_record_error{message};
}

/// Decodes the output of `effect_writer`, one argument of the requested type at a time.
class effect_reader {
public:
  effect_reader(std::string_view bytes, dataset& data) : data(data), remaining_(bytes) {}

  dataset& data;

  bool done() const { return remaining_.empty(); }
  std::uint8_t read_byte() { return read_bytes(1)[0]; }

  database& read_database() {
    const auto index = read<std::uint64_t>();
    if (index >= data.database_count())
      throw std::runtime_error{
          fmt::format("it has keys in database {}; start with --databases {}", index, index + 1)};
    return data.db(index);
  }

  template <class Value>
  Value read() {
    return read(std::type_identity<Value>{});
  }

private:
  template <class T>
  using as = std::type_identity<T>;

  [[noreturn, gnu::cold, gnu::noinline]] static void throw_truncated(std::size_t size,
                                                                     std::size_t remaining_bytes) {
    throw corrupt_record_error{
        fmt::format("an argument needs {} bytes, but only {} remain", size, remaining_bytes)};
  }

  std::string_view read_bytes(std::size_t size) {
    if (size > remaining_.size()) [[unlikely]]
      throw_truncated(size, remaining_.size());
    const std::string_view bytes{remaining_.data(), size};
    remaining_.remove_prefix(size);
    return bytes;
  }

  template <class Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  Number read(as<Number> /*type*/) {
    return static_cast<Number>(decode_varint([this](unsigned shift) {
      const std::uint8_t next = read_byte();
      require_valid(shift < 64, "a varint is longer than 64 bits");
      return next;
    }));
  }
  side read(as<side> /*type*/) {
    const auto end = read<std::uint64_t>();
    if (end > static_cast<std::uint64_t>(side::back)) [[unlikely]]
      throw corrupt_record_error{fmt::format("argument side = {} is out of range", end)};
    return static_cast<side>(end);
  }
  double read(as<double> /*type*/) { return load<double>(read_bytes(sizeof(double)).data()); }
  std::string_view read(as<std::string_view> /*type*/) { return read_bytes(read<std::size_t>()); }
  std::optional<due_time> read(as<std::optional<due_time>> /*type*/) {
    const auto bits = read<std::int64_t>();
    return bits != 0 ? std::optional{due_time::from_bits(bits)} : std::nullopt;
  }
  /// A struct is stored as its members, whose types it lists in `stored_as`.
  template <class Struct>
    requires requires { typename Struct::stored_as; }
  Struct read(as<Struct> /*type*/) {
    return [&]<class... Fields>(as<std::tuple<Fields...>>) {
      return Struct{read<Fields>()...};
    }(as<typename Struct::stored_as>{});
  }
  /// The result is valid until the next span of the same type is read.
  template <class Item>
  std::span<const Item> read(as<std::span<const Item>> /*type*/) {
    thread_local std::vector<Item> items;
    items.clear();
    for (auto remaining = read<std::size_t>(); remaining > 0; --remaining)
      items.push_back(read<Item>());
    return items;
  }

  std::string_view remaining_;
};

} // namespace troupe
