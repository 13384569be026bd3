#pragma once

#include "broker/commands/parsing.hpp"
#include "store/types/stream_key.hpp"

// Id parsing and entry replies shared by the stream commands.

namespace troupe {

using id_list = absl::InlinedVector<stream_id, 64>;

/// Parses "ms-sequence", or "ms" with `default_sequence` as the sequence.
std::expected<stream_id, error> parse_id(std::string_view text, std::uint64_t default_sequence = 0);
std::expected<id_list, error> parse_ids(arguments texts);
/// Also accepts "-" and "+" for the minimum and maximum id.
std::expected<stream_id, error> parse_id_or_extreme(std::string_view text,
                                                    std::uint64_t default_sequence = 0);
/// Parse an interval bound to an inclusive id. The prefix "(" marks an exclusive bound.
std::expected<stream_id, error> parse_interval_start(std::string_view text);
std::expected<stream_id, error> parse_interval_end(std::string_view text);

/// Parses an integer, or fails with `error_message`.
inline std::expected<std::int64_t, error> parse_integer_or_fail(std::string_view text,
                                                                std::string_view error_message) {
  return parse_at_least(INT64_MIN, text, error_message);
}

inline std::int64_t get_now_ms(const command_context& context) {
  return context.now().time_since_epoch().count();
}

/// Returns the group, or a NOGROUP error that does not distinguish a missing key from a missing
/// group.
std::expected<const stream_group*, error>
require_group(const stream_key& source, std::string_view name, std::string_view error_suffix = "");
/// Returns the group of an existing stream, or a NOGROUP error.
std::expected<const stream_group*, error> require_group_of_existing_stream(const stream_key& source,
                                                                           std::string_view name);

class stream_reply {
public:
  explicit stream_reply(reply_sink& sink) : sink_(sink) {}

  void write_id(stream_id value) { sink_.write_bulk(formatter_(value)); }
  void write_ids(std::span<const stream_id> values);
  void write_entry(const stream_entry& item);
  void write_entries(const entry_range& items);
  /// Writes the entries with the ids in `values`. A deleted entry has null fields.
  void write_entries(const stream& source, std::span<const stream_id> values);

private:
  reply_sink& sink_;
  stream_id_formatter formatter_;
};

} // namespace troupe
