#include "broker/session/publication_encoder.hpp"

namespace troupe {

std::string_view publication_encoder::encode(const publication& message, wire_format format) {
  encoding& cached = encodings_.at(static_cast<std::size_t>(format));
  if (cached.serial != message.serial) {
    constexpr std::size_t framing_bytes = 256;
    output_buffer& output = cached.writer.output();
    output.truncate(0);
    const char* start = output.reserve(message.via->name().size() + message.channel.size() +
                                       message.payload.size() + framing_bytes);
    cached.writer.set_format(format);
    message.write_to(cached.writer.sink());
    cached.bytes = {start, output.size()};
    cached.serial = message.serial;
  }
  return cached.bytes;
}

} // namespace troupe
