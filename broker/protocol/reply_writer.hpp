#pragma once

#include "broker/protocol/native_writer.hpp"
#include "broker/protocol/resp_writer.hpp"

namespace troupe {

enum class wire_format : std::uint8_t { resp2, resp3, native };

/// An output buffer, and the sink that writes to it in the selected format.
class reply_writer {
public:
  reply_writer() = default;
  reply_writer(const reply_writer&) = delete;
  reply_writer& operator=(const reply_writer&) = delete;

  wire_format format() const { return format_; }
  void set_format(wire_format format) {
    format_ = format;
    resp_.resp3 = format != wire_format::resp2;
    sink_ = format == wire_format::native ? static_cast<reply_sink*>(&native_) : &resp_;
  }

  reply_sink& sink() { return *sink_; }
  native_writer& native() { return native_; }
  output_buffer& output() { return resp_.output; }
  std::size_t size() const { return resp_.output.size(); }

private:
  resp_writer resp_;
  native_writer native_{resp_.output};
  reply_sink* sink_ = &resp_;
  wire_format format_ = wire_format::resp2;
};

} // namespace troupe
