#pragma once

#include "actors/pubsub/publication.hpp"
#include "broker/protocol/reply_writer.hpp"

#include <array>

namespace troupe {

/// Encodes a message once for all its subscribers that use the same wire format.
class publication_encoder {
public:
  /// The result is valid until the next message is encoded in `format`.
  std::string_view encode(const publication& message, wire_format format);

private:
  struct encoding {
    std::uint64_t serial = 0;
    reply_writer writer;
    std::string_view bytes;
  };

  std::array<encoding, 3> encodings_;
};

} // namespace troupe
