#pragma once

#include "troupe/errors.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::sdk {

/// A command's result. Asking for a kind that it does not have throws: the error that it holds, or
/// else an `error` with the code TYPE.
class value {
public:
  /// `text` is the server's own words, such as statuses and field names; `bytes` is users' data.
  enum class kind : std::uint8_t { nil, boolean, integer, real, text, bytes, array, map, error };
  /// Which exception an error becomes.
  enum class fault : std::uint8_t { refused, not_sent, reply_lost, usage };

  value() = default;
  static value of_boolean(bool truth) { return {kind::boolean, truth}; }
  static value of_integer(std::int64_t number) { return {kind::integer, number}; }
  static value of_real(double number);
  static value of_string(kind text_or_bytes, std::string content);
  /// A map's keys and values alternate.
  static value of_items(kind array_or_map, std::vector<value> items);
  static value of_error(fault origin, std::string code, std::string message);

  kind type() const { return kind_; }
  bool is_nil() const { return kind_ == kind::nil; }
  bool is_error() const { return kind_ == kind::error; }

  bool boolean() const;
  std::int64_t integer() const;
  /// Of a real or an integer.
  double real() const;
  /// Of text or bytes.
  const std::string& string() const&;
  std::string string() &&;
  /// Of an array; or a map's keys and values in turn.
  const std::vector<value>& items() const&;
  std::vector<value> items() &&;

  /// These throw `std::out_of_range` if there is no such item.
  const value& operator[](std::size_t index) const { return items().at(index); }
  const value& at(std::string_view key) const;
  /// Null if the map has no such key.
  const value* find(std::string_view key) const;

  /// Both are empty unless it is an error.
  std::string_view error_code() const;
  std::string_view error_message() const;
  bool is_error(fault origin) const { return is_error() && number_ == static_cast<int>(origin); }
  void throw_if_error() const;

  bool operator==(const value&) const = default;

private:
  value(kind type, std::int64_t number) : kind_(type), number_(number) {}
  void expect(kind wanted, kind or_else) const;

  kind kind_ = kind::nil;
  std::int64_t number_ = 0; // Also a real's bits, and an error's fault.
  std::string string_;
  std::vector<value> items_; // Also an error's code and message.
};

} // namespace troupe::sdk
