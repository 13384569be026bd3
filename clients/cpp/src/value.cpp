#include "troupe/value.hpp"

#include <array>
#include <bit>

namespace troupe::sdk {

value value::of_real(double number) {
  return {kind::real, std::bit_cast<std::int64_t>(number)};
}

value value::of_string(kind string_kind, std::string content) {
  value result{string_kind, 0};
  result.string_ = std::move(content);
  return result;
}

value value::of_items(kind container_kind, std::vector<value> items) {
  value result{container_kind, 0};
  result.items_ = std::move(items);
  return result;
}

value value::of_error(fault origin, std::string code, std::string message) {
  value result{kind::error, static_cast<int>(origin)};
  result.items_ = {of_string(kind::text, std::move(code)),
                   of_string(kind::text, std::move(message))};
  return result;
}

void value::require_kind(kind expected_kind, kind alternative_kind) const {
  if (kind_ == expected_kind || kind_ == alternative_kind)
    return;
  throw_if_error();
  static constexpr std::array kind_names{"nil",      "a boolean", "an integer", "a real number",
                                         "a string", "a string",  "an array",   "a map"};
  throw error{"TYPE", std::string{"the result is "} + kind_names[static_cast<std::size_t>(kind_)] +
                          ", not " + kind_names[static_cast<std::size_t>(expected_kind)]};
}

bool value::boolean() const {
  require_kind(kind::boolean, kind::integer);
  return number_ != 0;
}

std::int64_t value::integer() const {
  require_kind(kind::integer, kind::integer);
  return number_;
}

double value::real() const {
  require_kind(kind::real, kind::integer);
  return kind_ == kind::real ? std::bit_cast<double>(number_) : static_cast<double>(number_);
}

const std::string& value::string() const& {
  require_kind(kind::bytes, kind::text);
  return string_;
}

std::string value::string() && {
  require_kind(kind::bytes, kind::text);
  return std::move(string_);
}

const std::vector<value>& value::items() const& {
  require_kind(kind::array, kind::map);
  return items_;
}

std::vector<value> value::items() && {
  require_kind(kind::array, kind::map);
  return std::move(items_);
}

const value* value::find(std::string_view key) const {
  require_kind(kind::map, kind::map);
  for (std::size_t i = 0; i + 1 < items_.size(); i += 2)
    if (items_[i].string_ == key)
      return &items_[i + 1];
  return nullptr;
}

const value& value::at(std::string_view key) const {
  if (const value* field = find(key))
    return *field;
  throw std::out_of_range{"the result has no field " + std::string{key}};
}

std::string_view value::error_code() const {
  return is_error() ? items_[0].string_ : std::string_view{};
}

std::string_view value::error_message() const {
  return is_error() ? items_[1].string_ : std::string_view{};
}

void value::throw_if_error() const {
  if (is_error(fault::refused))
    throw server_error{items_[0].string_, items_[1].string_};
  if (is_error(fault::not_sent))
    throw connection_error{items_[0].string_, items_[1].string_};
  if (is_error(fault::reply_lost))
    throw outcome_unknown{items_[0].string_, items_[1].string_};
  if (is_error(fault::usage))
    throw std::invalid_argument{items_[1].string_};
}

} // namespace troupe::sdk
