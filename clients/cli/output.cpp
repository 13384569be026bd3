#include "clients/cli/output.hpp"

#include "clients/cli/json.hpp"
#include "clients/cli/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

namespace troupe::cli {
namespace {

using kind = sdk::value::kind;

void write_stdout(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot write to standard output"};
}

void write_stderr(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

std::string format_scalar(const sdk::value& item) {
  switch (item.type()) {
  case kind::nil:
    return "(nil)";
  case kind::boolean:
    return item.boolean() ? "true" : "false";
  case kind::integer:
    return std::to_string(item.integer());
  case kind::real:
    return fmt::format("{}", item.real());
  case kind::error:
    return escape_text(fmt::format("(error) {} {}", item.error_code(), item.error_message()));
  case kind::array:
  case kind::map:
    return "(empty)";
  default:
    return escape_text(item.string());
  }
}

/// The first line continues the last line of `text`. Later ones start at column `indent`.
void append_lines(std::string& text, const sdk::value& item, std::size_t indent) {
  const bool is_map = item.type() == kind::map;
  if ((!is_map && item.type() != kind::array) || item.items().empty()) {
    text += format_scalar(item) + '\n';
    return;
  }
  for (std::size_t i = 0; i < item.items().size(); ++i) {
    if (i > 0)
      text.append(indent, ' ');
    const std::string label = is_map ? format_scalar(item[i++]) + ": " : fmt::format("{}) ", i + 1);
    text += label;
    append_lines(text, item[i], indent + count_characters(label));
  }
}

} // namespace

sdk::value make_text(std::string_view text) {
  return sdk::value::of_string(kind::text, std::string{text});
}

sdk::value make_integer(std::uint64_t count) {
  return sdk::value::of_integer(static_cast<std::int64_t>(count));
}

sdk::value make_map(std::initializer_list<std::pair<std::string_view, sdk::value>> fields) {
  std::vector<sdk::value> items;
  for (const auto& [name, field] : fields)
    items.insert(items.end(), {make_text(name), field});
  return sdk::value::of_items(kind::map, std::move(items));
}

void print_line(std::string_view line) {
  write_stdout(std::string{line} + '\n');
}

void print_data(std::string_view bytes) {
  if (::isatty(STDOUT_FILENO) == 0)
    return write_stdout(bytes);
  if (bytes.ends_with('\n'))
    bytes.remove_suffix(1);
  print_line(escape_text(bytes, whitespace_mode::preserved));
}

void print_json(const sdk::value& item) {
  print_line(to_json(item));
}

void print_value(const sdk::value& item) {
  std::string text;
  append_lines(text, item, 0);
  write_stdout(text);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows)
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], count_characters(row[column]));
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      text.append(row[column]).append(widths[column] - count_characters(row[column]) + 2, ' ');
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  write_stdout(text);
}

void print_notice(std::string_view text) {
  write_stderr("troupe: " + escape_text(text) + '\n');
}

void print_error(bool json, std::string_view code, std::string_view message) {
  if (!json)
    return print_notice(message);
  if (message.starts_with(std::string{code} + ' '))
    message.remove_prefix(code.size() + 1);
  write_stderr(to_json(sdk::value::of_error({}, std::string{code}, std::string{message})) + '\n');
}

void forward_stderr(std::string_view bytes) {
  write_stderr(::isatty(STDERR_FILENO) != 0 ? escape_text(bytes, whitespace_mode::preserved)
                                            : bytes);
}

} // namespace troupe::cli
