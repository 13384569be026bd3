#include "store/rdb/format.hpp"

#include <isa-l/crc64.h>

namespace troupe::rdb {

// ISA-L inverts the sum on the way in and out, and Redis does not.
std::uint64_t checksum(std::string_view bytes, std::uint64_t previous) {
  return ~crc64_jones_refl(~previous, reinterpret_cast<const unsigned char*>(bytes.data()),
                           bytes.size());
}

} // namespace troupe::rdb
