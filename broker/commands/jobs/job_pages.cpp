#include "broker/commands/jobs/job_pages.hpp"

namespace troupe {
namespace {

/// The page options that have a value.
std::vector<option_syntax> get_page_syntax(std::uint8_t accepted_options) {
  std::vector<option_syntax> syntax{{"CURSOR", 1}, {"COUNT", 1}};
  if ((accepted_options & page_option::preview) != 0)
    syntax.push_back({"PREVIEW", 1});
  return syntax;
}

} // namespace

std::expected<page_options, error> parse_page(const command_context& context, arguments rest,
                                              std::uint8_t accepted_options) {
  page_options page;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("CURSOR", 1))
      page.cursor = options.take_argument();
    else if (options.take_option("COUNT", 1))
      page.count = TRY(parse_page_size(options.take_argument()));
    else if ((accepted_options & page_option::preview) != 0 && options.take_option("PREVIEW", 1))
      page.preview_bytes = TRY(parse_preview(options.take_argument()));
    else if ((accepted_options & page_option::reverse) != 0 && options.take_option("REV"))
      page.reverse = true;
    else
      return make_option_error(context.spec.name, options, get_page_syntax(accepted_options));
  }
  return page;
}

std::expected<std::size_t, error> parse_page_size(std::string_view text) {
  return TRY(parse_in_range("COUNT", text, 1, INT64_MAX));
}

std::expected<std::size_t, error> parse_preview(std::string_view text) {
  return TRY(parse_in_range("PREVIEW", text, 0, max_job_bytes));
}

std::expected<sort_key, error> parse_position(std::string_view cursor) {
  if (cursor == "0")
    return sort_key{0};
  const std::size_t dash = cursor.find('-');
  const auto time = to_integer(cursor.substr(0, dash));
  const auto number = to_integer(cursor.substr(dash + 1));
  if (dash == std::string_view::npos || !time || !number)
    return make_error("CURSOR must be 0 or a cursor that this command returned, not '{}'",
                      cursor.substr(0, 64));
  return make_sort_key(*time, *number);
}

std::string format_cursor(sort_key position) {
  return position == 0 ? "0"
                       : fmt::format("{}-{}", static_cast<std::uint64_t>(position >> 64),
                                     static_cast<std::uint64_t>(position));
}

} // namespace troupe
