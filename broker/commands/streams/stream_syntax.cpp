#include "broker/commands/streams/stream_syntax.hpp"

namespace troupe {

namespace {

constexpr std::size_t max_id_bytes = 127;

/// Consumes a number from the front of `text`. As in Redis, leading whitespace and `+` are allowed.
bool consume_number(std::string_view& text, std::uint64_t& number) {
  if (!text.empty() && text[0] < '0') [[unlikely]] {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\n\v\f\r")));
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
  }
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return status == std::errc{};
}

bool try_parse_id(std::string_view text, stream_id& id) {
  if (text.size() > max_id_bytes || !consume_number(text, id.ms))
    return false;
  if (!text.starts_with('-'))
    return text.empty();
  text.remove_prefix(1);
  return consume_number(text, id.sequence) && text.empty();
}

error make_invalid_id_error() {
  return error{"Invalid stream ID specified as stream command argument"};
}

bool is_exclusive(std::string_view text) {
  return text.size() > 1 && text[0] == '(';
}

} // namespace

std::expected<stream_id, error> parse_id(std::string_view text, std::uint64_t default_sequence) {
  if (stream_id id{0, default_sequence}; try_parse_id(text, id))
    return id;
  return make_invalid_id_error();
}

std::expected<id_list, error> parse_ids(arguments texts) {
  id_list ids(texts.size());
  for (std::size_t index = 0; index < texts.size(); ++index)
    if (!try_parse_id(texts[index], ids[index]))
      return make_invalid_id_error();
  return ids;
}

std::expected<stream_id, error> parse_id_or_extreme(std::string_view text,
                                                    std::uint64_t default_sequence) {
  if (text == "-" || text == "+")
    return text == "-" ? stream_id{} : stream_id::max();
  return parse_id(text, default_sequence);
}

std::expected<stream_id, error> parse_interval_start(std::string_view text) {
  if (!is_exclusive(text))
    return parse_id_or_extreme(text);
  if (const auto inclusive_id = TRY(parse_id(text.substr(1))).next())
    return *inclusive_id;
  return error{"invalid start ID for the interval"};
}

std::expected<stream_id, error> parse_interval_end(std::string_view text) {
  if (!is_exclusive(text))
    return parse_id_or_extreme(text, UINT64_MAX);
  if (const auto inclusive_id = TRY(parse_id(text.substr(1), UINT64_MAX)).previous())
    return *inclusive_id;
  return error{"invalid end ID for the interval"};
}

std::expected<const stream_group*, error>
require_group(const stream_key& source, std::string_view name, std::string_view error_suffix) {
  if (const stream_group* group = source.find_group(name))
    return group;
  return error{errc::no_group, fmt::format("No such key '{}' or consumer group '{}'{}",
                                           source.name(), name, error_suffix)};
}

std::expected<const stream_group*, error> require_group_of_existing_stream(const stream_key& source,
                                                                           std::string_view name) {
  if (const stream_group* group = source.find_group(name))
    return group;
  return error{errc::no_group,
               fmt::format("No such consumer group '{}' for key name '{}'", name, source.name())};
}

void stream_reply::write_ids(std::span<const stream_id> values) {
  sink_.begin_array(values.size());
  for (const stream_id value : values)
    write_id(value);
}

void stream_reply::write_entry(const stream_entry& item) {
  sink_.begin_array(2);
  write_id(item.id);
  sink_.begin_array(item.width());
  item.for_each_string([&](std::string_view text) { sink_.write_bulk(text); });
}

void stream_reply::write_entries(const entry_range& items) {
  sink_.begin_array(items.size());
  items.for_each([&](const stream_entry& item) { write_entry(item); });
}

void stream_reply::write_entries(const stream& source, std::span<const stream_id> values) {
  sink_.begin_array(values.size());
  for (const stream_id value : values) {
    if (const auto item = source.find(value)) {
      write_entry(*item);
    } else {
      sink_.begin_array(2);
      write_id(value);
      sink_.write_null_array();
    }
  }
}

} // namespace troupe
