#include "broker/protocol/resp_writer.hpp"

#include "store/base/numbers.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::size_t max_resp_header_bytes = 24;

[[gnu::always_inline]] inline char* put_header(char* out, char type, std::int64_t number) {
  *out++ = type;
  if (static_cast<std::uint64_t>(number) < 10) {
    *out++ = static_cast<char>('0' + number);
  } else if (static_cast<std::uint64_t>(number) < 100) {
    *out++ = static_cast<char>('0' + number / 10);
    *out++ = static_cast<char>('0' + number % 10);
  } else {
    out = std::to_chars(out, out + 20, number).ptr;
  }
  return put(out, "\r\n");
}

} // namespace

void resp_writer::header(char type, std::int64_t number) {
  output.commit(put_header(output.reserve(max_resp_header_bytes), type, number));
}

void resp_writer::line(std::string_view start, std::string_view text) {
  char* out = put(output.reserve(start.size() + text.size() + 2), start);
  out = std::ranges::replace_copy_if(
            text, out, [](char byte) { return byte == '\r' || byte == '\n'; }, ' ')
            .out;
  output.commit(put(out, "\r\n"));
}

void resp_writer::write_error_reply(const error& reason) {
  line("-", reason.text());
}

void resp_writer::write_double(double value) {
  resp_writer::write_formatted_double(value, number_text{value});
}

void resp_writer::write_formatted_double(double /*value*/, std::string_view digits) {
  if (resp3)
    line(",", digits);
  else
    write_bulk(digits);
}

void resp_writer::write_bulk(std::string_view bytes) {
  char* out =
      put_header(output.reserve(max_resp_header_bytes + bytes.size()), '$', std::ssize(bytes));
  output.commit(put(put(out, bytes), "\r\n"));
}

void resp_writer::write_shared_bulk(std::string_view bytes, const shared_bytes& owner) {
  header('$', std::ssize(bytes));
  output.append(bytes, owner);
  output.append("\r\n");
}

void resp_writer::write_verbatim(std::string_view format, std::string_view lines) {
  if (!resp3)
    return write_bulk(lines);
  header('=', std::ssize(lines) + 4);
  const std::string start = std::string{format}.append("   ").substr(0, 3) + ':';
  for (const std::string_view part : {std::string_view{start}, lines, std::string_view{"\r\n"}})
    output.append(part);
}

} // namespace troupe
