#pragma once

#include "broker/commands/jobs/job_options.hpp"

// Pagination shared by the job commands.

namespace troupe {

constexpr std::size_t default_page_size = 100;
/// A page ends with the record that makes it reach this size.
constexpr std::size_t max_page_bytes = std::size_t{1} << 20;

/// The options that a command takes besides CURSOR and COUNT, as bits.
struct page_option {
  enum : std::uint8_t { preview = 1, reverse = 2 };
};

struct page_options {
  std::string_view cursor = "0";
  std::size_t count = default_page_size;
  std::optional<std::size_t> preview_bytes;
  bool reverse = false;
};

std::expected<page_options, error> parse_page(const command_context& context, arguments rest,
                                              std::uint8_t accepted_options);
std::expected<std::size_t, error> parse_page_size(std::string_view text);
std::expected<std::size_t, error> parse_preview(std::string_view text);

/// A cursor is 0, or the two halves of the last record's `sort_key`.
std::expected<sort_key, error> parse_position(std::string_view cursor);
std::string format_cursor(sort_key position);

} // namespace troupe
