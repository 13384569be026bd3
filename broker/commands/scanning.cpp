#include "broker/commands/scanning.hpp"

namespace troupe {

std::expected<std::uint64_t, error> parse_cursor(std::string_view text) {
  std::uint64_t cursor = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), cursor);
  if (status != std::errc{} || end != text.end())
    return error{"invalid cursor"};
  return cursor;
}

std::expected<scan_options, error> parse_scan_options(arguments rest,
                                                      std::optional<value_type> scanned_type) {
  scan_options scan;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("COUNT", 1)) {
      const std::int64_t count = TRY(parse_integer(options.take_argument()));
      if (count < 1)
        return make_syntax_error();
      scan.count = count;
    } else if (options.take_option("MATCH", 1)) {
      scan.pattern = TRY(glob::compile(options.take_argument()));
    } else if (!scanned_type && options.take_option("TYPE", 1)) {
      scan.type = options.take_argument();
    } else if (options.take_option("NOVALUES")) {
      if (scanned_type != value_type::hash)
        return error{"NOVALUES option can only be used in HSCAN"};
      scan.no_values = true;
    } else {
      return make_syntax_error();
    }
  }
  return scan;
}

void begin_scan_reply(reply_sink& reply, std::uint64_t next_cursor, std::size_t element_count) {
  reply.begin_array(2);
  reply.write_bulk(number_text{static_cast<std::int64_t>(next_cursor)});
  reply.begin_array(element_count);
}

} // namespace troupe
