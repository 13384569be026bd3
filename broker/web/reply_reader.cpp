#include "broker/web/reply_reader.hpp"

#include "store/base/numbers.hpp"

namespace troupe {

void reply_reader::read(std::string_view bytes, std::vector<reply_value>& complete) {
  unparsed_ += bytes;
  std::size_t offset = 0;
  while (const std::size_t part_bytes = read_part(std::string_view{unparsed_}.substr(offset))) {
    offset += part_bytes;
    parsed_bytes_ += part_bytes + sizeof(reply_value);
    if (--remaining_parts_ == 0) {
      complete.push_back(std::exchange(builder_, {}).take());
      remaining_parts_ = 1;
    }
  }
  if (offset > 0)
    unparsed_.erase(0, offset).shrink_to_fit();
}

std::size_t reply_reader::read_part(std::string_view input) {
  const std::size_t line_end = input.find("\r\n");
  if (line_end == std::string_view::npos)
    return 0;
  const std::string_view line = input.substr(1, line_end - 1);
  const std::size_t next = line_end + 2;
  const std::int64_t number = to_integer(line).value_or(0);
  switch (input[0]) {
  case '$':
  case '=': {
    if (input.size() < next + number + 2)
      return 0;
    constexpr std::size_t format_bytes = 4; // Such as "txt:".
    builder_.write_bulk(input.substr(next, number).substr(input[0] == '=' ? format_bytes : 0));
    return next + number + 2;
  }
  case '*':
  case '~':
  case '>':
    builder_.begin_array(number);
    remaining_parts_ += number;
    break;
  case '%':
    builder_.begin_map(number);
    remaining_parts_ += 2 * number;
    break;
  case ':':
    builder_.write_integer(number);
    break;
  case '_':
    builder_.write_null();
    break;
  case '-':
    builder_.write_error_reply({errc::scripted, line});
    break;
  default: // Statuses, and doubles, which JSON cannot always represent.
    builder_.write_status(line);
  }
  return next;
}

} // namespace troupe
