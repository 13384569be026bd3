#include "store/base/error.hpp"

#include <array>

namespace troupe {

std::string_view get_error_prefix(errc code) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"ERR",        "WRONGTYPE",  "NOAUTH",      "WRONGPASS", "NOPROTO",    "EXECABORT", "DENIED",
       "UNBLOCKED",  "CRASHED",    "SUSPENDED",   "MISCONF",   "LOADING",    "STALE",     "NOJOB",
       "CANCELLED",  "QUEUEFULL",  "NOGROUP",     "BUSYGROUP", "NOSCRIPT",   "BUSY",      "NOTBUSY",
       "UNKILLABLE", "",           "OOM",         "ABORTED",   "INVALIDOBJ", "NOPERM",    "BUSYKEY",
       "READONLY",   "MASTERDOWN", "CLUSTERDOWN", "MOVED",     "CROSSSLOT",  "NOQUORUM"});
  return prefixes.at(static_cast<std::size_t>(code));
}

error::error(errc code, std::string_view message)
    : details_(new details{code, code, std::string{message}}) {}

error::error(errc code, std::string_view message, const error& cause)
    : details_(new details{code, cause.cause_code(), std::string{message}}) {}

error::error(const error& other) : details_(new details{*other.details_}) {}

error::error(std::string_view message) : error(errc::generic, message) {}

std::string error::text() const {
  return code() == errc::scripted ? message()
                                  : fmt::format("{} {}", get_error_prefix(code()), message());
}

void error::details_deleter::operator()(details* pointer) const noexcept {
  delete pointer;
}

} // namespace troupe
