#include "fuzz/harness/reply_frames.hpp"

#include "fuzz/harness/input_reader.hpp"

#include <boost/locale/utf.hpp>
#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include <charconv>

namespace troupe::fuzz {

namespace {

std::int64_t parse_number(std::string_view line) {
  std::int64_t number = 0;
  const auto [end, error_code] = std::from_chars(line.begin(), line.end(), number);
  verify(error_code == std::errc{} && end == line.end(), "a number in a reply is digits", line);
  return number;
}

/// Consumes a string, a line or a collection header, and returns the number of nested values.
std::int64_t take_resp_value(std::string_view& rest) {
  const std::size_t end = rest.find_first_of("\r\n");
  verify(end != 0 && end != std::string_view::npos && rest.substr(end).starts_with("\r\n"),
         "a line of a reply ends in CR LF", rest);
  const char type = rest[0];
  const std::string_view line = rest.substr(1, end - 1);
  rest.remove_prefix(end + 2);
  if (std::string_view{"+-_,#("}.contains(type))
    return 0;
  const std::int64_t size = parse_number(line);
  if (type == ':' || (size == -1 && (type == '$' || type == '*')))
    return 0;
  verify(size >= 0 && std::string_view{"$=*%~>"}.contains(type),
         "a reply has a known type and a size", line);
  if (type != '$' && type != '=')
    return type == '%' ? 2 * size : size;
  verify(rest.substr(std::min<std::size_t>(size, rest.size())).starts_with("\r\n"),
         "a string has its declared length", rest);
  rest.remove_prefix(size + 2);
  return 0;
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* position = text.begin(); position != text.end();)
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(position, text.end())))
      return false;
  return true;
}

/// Records the fields of a frame's outermost array.
struct frame_visitor : msgpack::null_visitor {
  bool visit_positive_integer(std::uint64_t value) {
    if (depth == 1 && field < 2)
      (field == 0 ? kind : id) = value;
    return true;
  }
  static bool visit_str(const char* bytes, std::uint32_t size) { return is_utf8({bytes, size}); }
  bool start_array(std::uint32_t /*size*/) {
    is_error |= ++depth == 2 && field == 2;
    return true;
  }
  bool end_array_item() {
    field += depth == 1 ? 1 : 0;
    return true;
  }
  bool end_array() { return depth-- > 0; }
  bool start_map(std::uint32_t /*size*/) { return depth++ > 0; }
  bool end_map() { return end_array(); }

  int depth = 0;
  int field = 0;
  std::uint64_t kind = 0;
  std::uint64_t id = 0;
  bool is_error = false;
};

} // namespace

std::vector<reply_frame> read_resp_frames(std::string_view bytes) {
  std::vector<reply_frame> frames;
  while (!bytes.empty()) {
    frames.push_back({.is_push = bytes[0] == '>', .is_error = bytes[0] == '-'});
    for (std::int64_t pending_count = 1; pending_count > 0; --pending_count)
      pending_count += take_resp_value(bytes);
  }
  return frames;
}

std::vector<reply_frame> read_native_frames(std::string_view bytes) {
  std::vector<reply_frame> frames;
  for (std::size_t position = 0; position < bytes.size();) {
    const std::string_view rest = bytes.substr(position);
    frame_visitor visitor;
    verify(msgpack::parse(bytes.data(), bytes.size(), position, visitor),
           "a frame is MessagePack, with UTF-8 in every str", rest);
    verify((visitor.kind == 1 && visitor.field == 4) || (visitor.kind == 2 && visitor.field == 3),
           "a frame is a reply or a push", rest);
    frames.push_back({visitor.kind == 2, visitor.is_error, static_cast<std::uint32_t>(visitor.id)});
  }
  return frames;
}

} // namespace troupe::fuzz
