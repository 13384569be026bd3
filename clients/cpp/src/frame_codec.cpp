#include "frame_codec.hpp"

#include <msgpack/null_visitor.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include <algorithm>
#include <cstring>

namespace troupe::sdk::detail {
namespace {

constexpr std::size_t max_nesting_depth = 1000;
constexpr std::size_t max_reserved_items = 1024;
constexpr std::size_t max_bytes_per_parser = std::size_t{2} << 20;
constexpr char error_extension = 1;

struct string_stream {
  void write(const char* bytes, std::size_t size) { target.append(bytes, size); }
  std::string& target;
};

using packer = msgpack::packer<string_stream>;

void pack_args(packer& out, std::span<const std::string> args) {
  out.pack_array(args.size());
  for (const std::string& arg : args)
    out.pack_bin(arg.size()).pack_bin_body(arg.data(), arg.size());
}

} // namespace

/// Builds a value from the events of msgpack's parser.
class value_builder : public msgpack::null_visitor {
public:
  bool visit_nil() { return add_item({}); }
  bool visit_boolean(bool flag) { return add_item(value::of_boolean(flag)); }
  bool visit_positive_integer(std::uint64_t number) {
    return add_item(number > INT64_MAX ? value::of_real(static_cast<double>(number))
                                       : value::of_integer(static_cast<std::int64_t>(number)));
  }
  bool visit_negative_integer(std::int64_t number) { return add_item(value::of_integer(number)); }
  bool visit_float32(float number) { return add_item(value::of_real(number)); }
  bool visit_float64(double number) { return add_item(value::of_real(number)); }
  bool visit_str(const char* text, std::uint32_t size) {
    return add_item(value::of_string(value::kind::text, {text, text + size}));
  }
  bool visit_bin(const char* bytes, std::uint32_t size) {
    return add_item(value::of_string(value::kind::bytes, {bytes, bytes + size}));
  }
  bool visit_ext(const char* bytes, std::uint32_t size) {
    value_builder inner;
    inner.in_extension_ = true;
    if (in_extension_ || bytes[0] != error_extension || !msgpack::parse(bytes + 1, size - 1, inner))
      throw std::runtime_error{"unknown MessagePack extension"};
    return add_item(decode_error(inner.result));
  }
  bool start_array(std::uint32_t size) { return start_container(size); }
  bool end_array() { return end_container(value::kind::array); }
  bool start_map(std::uint32_t size) { return start_container(std::size_t{2} * size); }
  bool end_map() { return end_container(value::kind::map); }
  void parse_error(std::size_t, std::size_t) { throw std::runtime_error{"invalid MessagePack"}; }

  /// Values copy their bytes, so nothing refers to the parser's buffer.
  bool referenced() const { return false; }
  void set_referenced(bool) {}

  value result;

private:
  bool add_item(value item) {
    if (open_containers_.empty())
      result = std::move(item);
    else
      open_containers_.back().push_back(std::move(item));
    return true;
  }
  bool start_container(std::size_t size) {
    if (open_containers_.size() == max_nesting_depth)
      throw std::runtime_error{"nesting is deeper than " + std::to_string(max_nesting_depth)};
    open_containers_.emplace_back().reserve(std::min(size, max_reserved_items));
    return true;
  }
  bool end_container(value::kind type) {
    value container = value::of_items(type, std::move(open_containers_.back()));
    open_containers_.pop_back();
    return add_item(std::move(container));
  }

  std::vector<std::vector<value>> open_containers_;
  bool in_extension_ = false;
};

struct no_buffer_hook {
  void operator()(char*) {}
};

void append_request(std::string& output, std::uint32_t id, const command& request,
                    std::span<const command> transaction_commands) {
  string_stream stream{output};
  packer out{stream};
  const std::span args{request.words()};
  out.pack_array(4).pack_uint8(request_frame).pack_uint32(id);
  out.pack_str(args[0].size()).pack_str_body(args[0].data(), args[0].size());
  if (transaction_commands.empty())
    return pack_args(out, args.subspan(1));
  out.pack_array(transaction_commands.size());
  for (const command& queued_command : transaction_commands)
    pack_args(out, queued_command.words());
}

value decode_error(const value& pair) {
  return value::of_error(value::fault::refused, pair[0].string(), pair[1].string());
}

class frame_reader::parser : public msgpack::parser<parser, no_buffer_hook>, public value_builder {
public:
  parser() : msgpack::parser<parser, no_buffer_hook>(hook) {}
  value_builder& visitor() { return *this; }

private:
  static inline no_buffer_hook hook;
};

frame_reader::frame_reader() : parser_(std::make_unique<parser>()) {}
frame_reader::~frame_reader() = default;

void frame_reader::feed(std::string_view bytes) {
  fed_bytes_ += bytes.size();
  parser_->reserve_buffer(bytes.size());
  std::memcpy(parser_->buffer(), bytes.data(), bytes.size());
  parser_->buffer_consumed(bytes.size());
}

std::optional<value> frame_reader::read_frame() {
  if (!parser_->next())
    return std::nullopt;
  value frame = std::move(parser_->result);
  // The parser's buffer never shrinks, so replacing the parser frees the memory of a large reply.
  if (fed_bytes_ > max_bytes_per_parser && parser_->nonparsed_size() == 0) {
    parser_ = std::make_unique<parser>();
    fed_bytes_ = 0;
  }
  return frame;
}

} // namespace troupe::sdk::detail
