#include "broker/protocol/native_writer.hpp"

#include <boost/locale/encoding_utf.hpp>
#include <msgpack/pack.hpp>

#include <algorithm>
#include <bit>

namespace troupe {

namespace {

constexpr std::size_t max_header_bytes = 9;
constexpr std::int8_t error_extension = 1;

struct reserved_space {
  void write(const char* bytes, std::size_t size) { at = put(at, {bytes, size}); }

  char* at;
};

using packer = msgpack::packer<reserved_space>;

/// Has `write` pack one header and up to `extra_bytes`.
template <class Write>
[[gnu::always_inline, gnu::flatten]] inline void pack(output_buffer& output,
                                                      std::size_t extra_bytes, Write write) {
  reserved_space free_space{output.reserve(max_header_bytes + extra_bytes)};
  packer out{free_space};
  write(out);
  output.commit(free_space.at);
}

/// Whether the code means that a call was not executed, and that the shard's leader may run it.
bool is_rejection(errc code) {
  return code == errc::loading || code == errc::read_only || code == errc::master_down ||
         code == errc::cluster_down || code == errc::moved;
}

void pack_str(output_buffer& output, std::string_view text) {
  pack(output, text.size(),
       [&](packer& out) { out.pack_str(text.size()).pack_str_body(text.data(), text.size()); });
}

} // namespace

void native_writer::begin_reply(std::uint32_t id) {
  pack(output_, 0,
       [&](packer& out) { out.pack_array(4).pack_uint8(1).pack_fix_uint32(id).pack_nil(); });
  result_at_ = position();
}

/// A str must be UTF-8, or a client's decoder fails. Our texts can quote a user's bytes.
void native_writer::write_status(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) [[likely]]
    return pack_str(output_, text);
  pack_str(output_, boost::locale::conv::utf_to_utf<char>(text.begin(), text.end()));
}

void native_writer::write_label(std::string_view text) {
  write_status(text);
  if (push_size_ != 0) [[unlikely]]
    begin_array(std::exchange(push_size_, 0) - 1);
}

void native_writer::write_error(const error& reason) {
  const std::string text = reason.text();
  const std::size_t space = std::min(text.find(' '), text.size());
  begin_array(2);
  write_status(std::string_view{text}.substr(0, space));
  write_status(std::string_view{text}.substr(std::min(space + 1, text.size())));
}

void native_writer::write_error_reply(const error& reason) {
  if (position() == result_at_) {
    output_.truncate(result_at_ - 1);
    write_error(reason);
    if (!is_rejection(reason.cause_code()))
      return write_null();
    begin_map(2);
    write_label("executed");
    write_boolean(false);
    write_label("cause");
    return write_label(get_error_prefix(reason.cause_code()));
  }
  output_buffer inner;
  native_writer{inner}.write_error(reason);
  pack(output_, 0, [&](packer& out) { out.pack_ext(inner.size(), error_extension); });
  output_.append(std::move(inner));
}

void native_writer::rewind(std::size_t position) {
  if (position != result_at_)
    return output_.truncate(position);
  output_.truncate(position - 1); // `fail` may have replaced the nil.
  write_null();
}

void native_writer::write_fatal_error(const error& reason) {
  pack(output_, 0, [](packer& out) { out.pack_array(3).pack_uint8(2); });
  write_status("error");
  write_error(reason);
}

void native_writer::begin_push(std::size_t size) {
  pack(output_, 0, [](packer& out) { out.pack_array(3).pack_uint8(2); });
  push_size_ = size;
}

void native_writer::write_integer(std::int64_t value) {
  pack(output_, 0, [&](packer& out) { out.pack_int64(value); });
}

/// msgpack-c would write a whole number as an integer, and a score's type would then vary.
void native_writer::write_double(double value) {
  constexpr char float64 = '\xcb';
  char* out = output_.reserve(max_header_bytes);
  *out = float64;
  store(out + 1, std::byteswap(std::bit_cast<std::uint64_t>(value)));
  output_.commit(out + max_header_bytes);
}

void native_writer::write_bulk(std::string_view bytes) {
  pack(output_, bytes.size(),
       [&](packer& out) { out.pack_bin(bytes.size()).pack_bin_body(bytes.data(), bytes.size()); });
}

void native_writer::write_shared_bulk(std::string_view bytes, const shared_bytes& owner) {
  pack(output_, 0, [&](packer& out) { out.pack_bin(bytes.size()); });
  output_.append(bytes, owner);
}

void native_writer::write_boolean(bool value) {
  pack(output_, 0, [&](packer& out) { value ? out.pack_true() : out.pack_false(); });
}

void native_writer::write_null() {
  pack(output_, 0, [](packer& out) { out.pack_nil(); });
}

void native_writer::begin_array(std::size_t size) {
  pack(output_, 0, [&](packer& out) { out.pack_array(size); });
}

void native_writer::begin_map(std::size_t size) {
  pack(output_, 0, [&](packer& out) { out.pack_map(size); });
}

} // namespace troupe
