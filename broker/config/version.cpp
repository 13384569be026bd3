#include "broker/config/version.hpp"

namespace troupe {

std::string_view get_troupe_version() {
  return TROUPE_VERSION;
}

} // namespace troupe
