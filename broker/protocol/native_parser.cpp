#include "broker/protocol/native_parser.hpp"

#include "store/base/numbers.hpp"
#include "store/types/string_key.hpp"

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>
#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

namespace troupe {

namespace {

constexpr std::size_t max_bytes_before_auth = std::size_t{64} * 1024;
constexpr std::string_view invalid_structure_message = "a request is [0, id, command, arguments]";
constexpr std::string_view argument_too_long_message = "an argument exceeds 512 MB";

/// Validates the structure of one request as msgpack-c visits it, and collects its arguments.
class request_visitor : public msgpack::null_visitor {
public:
  request_visitor(native_request& request, number_store& numbers)
      : request_(request), numbers_(numbers) {}

  void init() {
    depth_ = field_ = element_count = 0;
    request_.ill_typed = false;
    request_.command_starts.clear();
  }

  bool visit_positive_integer(std::uint64_t value) {
    if (depth_ != 1)
      return add_number(fmt::format_int{value});
    request_.id = static_cast<std::uint32_t>(value);
    return next_field(field_ == 0 ? value == 0 : field_ == 1 && value == request_.id);
  }
  bool visit_negative_integer(std::int64_t value) {
    // Some encoders use the signed forms for numbers that are not negative.
    return value >= 0 ? visit_positive_integer(value) : add_number(fmt::format_int{value});
  }
  bool visit_float64(double value) { return add_argument(number_text{value}, true); }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_str(const char* bytes, std::uint32_t size) {
    if (size > max_string_bytes) [[unlikely]]
      return stop(argument_too_long_message);
    if (depth_ != 1)
      return add_argument({bytes, size}, false);
    is_transaction_ = equals_ignore_case({bytes, size}, "EXEC");
    if (args != nullptr)
      args->emplace_back(bytes, size);
    return next_field(field_ == 2);
  }
  bool visit_bin(const char* bytes, std::uint32_t size) { return visit_str(bytes, size); }
  bool visit_nil() { return mark_ill_typed(); }
  bool visit_boolean(bool /*value*/) { return mark_ill_typed(); }
  bool visit_ext(const char* /*bytes*/, std::uint32_t /*size*/) { return mark_ill_typed(); }

  bool start_array(std::uint32_t size) {
    if (depth_ == 0)
      return (size == 4 || stop(invalid_structure_message)) && enter(size);
    if (depth_ == 1)
      return next_field(field_ == 3) && enter(size);
    if (depth_ != 2 || !is_transaction_ || size == 0)
      request_.ill_typed = true;
    else if (args != nullptr)
      request_.command_starts.push_back(static_cast<std::uint32_t>(args->size()));
    return enter(size);
  }
  bool start_map(std::uint32_t size) { return mark_ill_typed() && enter(std::uint64_t{2} * size); }
  bool end_array() { return leave(); }
  bool end_map() { return leave(); }

  /// Null while an incomplete request is only being checked.
  std::vector<std::string_view>* args = nullptr;
  std::uint64_t element_limit = 0;
  std::uint64_t element_count = 0;
  std::string_view error_message;

private:
  bool stop(std::string_view message) {
    error_message = message;
    return false;
  }
  bool next_field(bool as_expected) {
    ++field_;
    return as_expected || stop(invalid_structure_message);
  }
  bool enter(std::uint64_t elements) {
    if (element_count += elements; element_count > element_limit) [[unlikely]]
      return stop("a request has too many elements");
    return ++depth_ <= native_parser::max_depth || stop("a request is nested too deeply");
  }
  bool leave() {
    --depth_;
    return true;
  }
  bool mark_ill_typed() {
    request_.ill_typed = true;
    return depth_ >= 2 || stop(invalid_structure_message);
  }
  bool add_number(const fmt::format_int& digits) {
    return add_argument({digits.data(), digits.size()}, true);
  }
  bool add_argument(std::string_view bytes, bool is_temporary) {
    // An EXEC whose first argument is not an array is no transaction, as in `plain_request`.
    is_transaction_ &= depth_ != 2 || !request_.command_starts.empty();
    if (depth_ != (is_transaction_ ? 3 : 2)) [[unlikely]]
      return mark_ill_typed();
    if (args != nullptr)
      args->push_back(is_temporary ? numbers_.keep(bytes) : bytes);
    return true;
  }

  native_request& request_;
  number_store& numbers_;
  std::size_t depth_ = 0;
  std::size_t field_ = 0;
  bool is_transaction_ = false;
};

/// The long string whose header ends at `offset`, if the bytes there look like one.
awaited_value find_awaited_value(std::span<const char> input, std::size_t offset) {
  constexpr std::size_t header_bytes = 5;
  if (offset < header_bytes)
    return {};
  const auto* header = reinterpret_cast<const unsigned char*>(&input[offset - header_bytes]);
  if (header[0] != 0xc6 && header[0] != 0xdb)
    return {};
  const std::size_t size = boost::endian::load_big_u32(header + 1);
  return {size, offset + size};
}

} // namespace

struct native_parser::reader {
  explicit reader(native_parser& owner) : visitor(owner.request_, owner.numbers_) {}

  request_visitor visitor;
  /// The parser state of `msgpack::parse`. It is kept, so that it allocates once and can resume.
  msgpack::detail::parse_helper<request_visitor> walk{visitor};
};

native_parser::native_parser() : reader_(std::make_unique<reader>(*this)) {}
native_parser::~native_parser() = default;

std::expected<std::size_t, error> native_parser::parse_any(std::span<char> input,
                                                           std::vector<std::string_view>& args,
                                                           bool authenticated) {
  request_visitor& visitor = reader_->visitor;
  const std::size_t initial_arg_count = args.size();
  const bool resumed = checked_ != 0;
  visitor.args = resumed ? nullptr : &args;
  if (!resumed) {
    reader_->walk.init();
    visitor.element_limit =
        authenticated ? std::min(max_elements, max_argument_count) : max_elements_before_auth;
  }
  const std::size_t allowed = authenticated ? SIZE_MAX : max_bytes_before_auth;
  const msgpack::parse_return result =
      reader_->walk.execute(input.data(), std::min(input.size(), allowed), checked_);
  if (result == msgpack::PARSE_SUCCESS) [[likely]] {
    const std::size_t size = std::exchange(checked_, 0);
    if (!resumed)
      return size;
    awaited_ = {};
    args.reserve(initial_arg_count + visitor.element_count);
    return parse_any(input.first(size), args, authenticated);
  }
  args.resize(initial_arg_count);
  if (result != msgpack::PARSE_CONTINUE)
    return make_error("Protocol error: {}", result == msgpack::PARSE_STOP_VISITOR
                                                ? visitor.error_message
                                                : "the bytes are not MessagePack");
  if (input.size() >= allowed)
    return error{"Protocol error: a request before authentication exceeds 64 KB"};
  awaited_ = find_awaited_value(input, checked_);
  // Once more has arrived than any shorter kind of string holds, that header is a real one.
  if (awaited_.size > max_string_bytes && input.size() - checked_ > UINT16_MAX)
    return make_error("Protocol error: {}", argument_too_long_message);
  return 0;
}

} // namespace troupe
