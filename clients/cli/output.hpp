#pragma once

// All output of the command. These are thread-safe, and throw if writing to standard output fails.

#include <troupe/value.hpp>

namespace troupe::cli {

sdk::value make_text(std::string_view text);
sdk::value make_integer(std::uint64_t count);
sdk::value make_map(std::initializer_list<std::pair<std::string_view, sdk::value>> fields);

/// User data in `line` must already be escaped.
void print_line(std::string_view line);
/// Writes exact bytes to a file or pipe, and escaped text with a final newline to a terminal.
void print_data(std::string_view bytes);

void print_json(const sdk::value& item);
/// Prints one line for each item, with nested items indented.
void print_value(const sdk::value& item);
/// The cells must already be escaped.
void print_table(const std::vector<std::vector<std::string>>& rows);

// These write to standard error.
void print_notice(std::string_view text);
void print_error(bool json, std::string_view code, std::string_view message);
/// Forwards a subprocess's standard error.
void forward_stderr(std::string_view bytes);

} // namespace troupe::cli
