#include "bench/load/native_scanner.hpp"

#include <fmt/core.h>
#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include <stdexcept>

namespace troupe {

/// Records the type and size of `result` in `[1, id, error, result]`. Stops if `error` is not nil.
struct native_scanner::visitor : msgpack::null_visitor {
  bool record_value(char type, long size = -1) {
    if (++value_count == 5)
      result = {type, size};
    return value_count == 4 ? type == '_' : allows_misses || type != '_';
  }
  bool visit_nil() { return record_value('_'); }
  bool visit_positive_integer(std::uint64_t /*value*/) { return record_value(':'); }
  bool visit_negative_integer(std::int64_t /*value*/) { return record_value(':'); }
  bool visit_float64(double /*value*/) { return record_value('$'); }
  bool visit_str(const char* /*bytes*/, std::uint32_t /*size*/) { return record_value('+'); }
  bool visit_bin(const char* /*bytes*/, std::uint32_t size) { return record_value('$', size); }
  bool start_array(std::uint32_t size) { return record_value('*', size); }
  bool start_map(std::uint32_t size) { return record_value('*', 2L * size); }
  void init() { value_count = 0; }

  bool allows_misses = false;
  std::size_t value_count = 0;
  reply_header result;
};

native_scanner::native_scanner(const std::vector<std::string>& expected) {
  for (const std::string& line : expected) {
    const bool has_size = line.size() > 1 && (line[0] == '$' || line[0] == '*');
    expected_.push_back({line.at(0), has_size ? std::stol(line.substr(1)) : -1});
  }
}

std::size_t native_scanner::scan(std::string_view bytes) {
  if (!partial_reply_.empty())
    bytes = partial_reply_.append(bytes);
  visitor reply;
  msgpack::detail::parse_helper<visitor> parser{reply};
  std::size_t reply_count = 0;
  std::size_t start = 0;
  for (std::size_t end = 0; start < bytes.size(); start = end, ++reply_count) {
    const reply_header expected = expected_[position_];
    reply.allows_misses = expected.type == '?';
    parser.init();
    const auto parsed = parser.execute(bytes.data(), bytes.size(), end);
    if (parsed == msgpack::PARSE_CONTINUE)
      break;
    if (parsed != msgpack::PARSE_SUCCESS ||
        (!reply.allows_misses && reply.result.type != expected.type) ||
        (expected.size >= 0 && reply.result.size != expected.size))
      throw std::runtime_error(fmt::format("a native reply contains an error or a miss, or does "
                                           "not have the expected type '{}' and size {}",
                                           expected.type, expected.size));
    position_ = (position_ + 1) % expected_.size();
  }
  if (partial_reply_.empty())
    partial_reply_ = bytes.substr(start);
  else
    partial_reply_.erase(0, start);
  return reply_count;
}

} // namespace troupe
