#include "store/command/reply_value.hpp"

#include <algorithm>

namespace troupe {

using kind = reply_value::kind;

reply_value reply_builder::take() {
  std::size_t next_index = 0;
  return assemble_value(next_index);
}

reply_value reply_builder::assemble_value(std::size_t& next_index) {
  reply_value value = std::move(parts_.at(next_index++));
  if (value.form == kind::array || value.form == kind::map) {
    value.elements.reserve(std::min<std::size_t>(value.integer, parts_.size()));
    for (; value.integer > 0; --value.integer)
      value.elements.push_back(assemble_value(next_index));
  }
  return value;
}

void reply_builder::write_status(std::string_view text) {
  parts_.push_back({.form = kind::status, .text = std::string{text}});
}

void reply_builder::write_error_reply(const error& reason) {
  parts_.push_back({.form = kind::error, .text = reason.text()});
}

void reply_builder::write_integer(std::int64_t value) {
  parts_.push_back({.form = kind::integer, .integer = value});
}

void reply_builder::write_double(double value) {
  parts_.push_back({.form = kind::real, .real = value});
}

void reply_builder::write_bulk(std::string_view bytes) {
  parts_.push_back({.form = kind::bulk, .text = std::string{bytes}});
}

void reply_builder::write_null() {
  parts_.emplace_back();
}

void reply_builder::begin_array(std::size_t size) {
  parts_.push_back({.form = kind::array, .integer = static_cast<std::int64_t>(size)});
}

void reply_builder::begin_map(std::size_t size) {
  parts_.push_back({.form = kind::map, .integer = static_cast<std::int64_t>(2 * size)});
}

} // namespace troupe
