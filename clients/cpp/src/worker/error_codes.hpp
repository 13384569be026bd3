#pragma once

// How a worker classifies error replies.

#include "troupe/value.hpp"

#include <algorithm>

namespace troupe::sdk::detail {

inline bool has_error_code(const value& reply, std::initializer_list<std::string_view> codes) {
  return std::ranges::contains(codes, reply.error_code());
}

/// Whether the worker no longer holds the job.
inline bool is_lease_revoked(const value& reply) {
  return has_error_code(reply, {"CANCELLED", "STALE", "NOJOB"});
}

/// Whether a retry would get the same error.
inline bool is_permanent_error(const value& reply) {
  return has_error_code(reply, {"ERR", "WRONGTYPE", "NOAUTH", "WRONGPASS", "NOPERM", "DENIED",
                                "TLS", "INCOMPATIBLE"});
}

/// Whether the error is caused by the state of the server or connection, and not by the request.
inline bool is_transient_error(const value& error) {
  return !error.is_error(value::fault::refused) ||
         has_error_code(error, {"MISCONF", "BUSY", "LOADING", "READONLY", "CLUSTERDOWN",
                                "MASTERDOWN", "NOREPLICAS", "TRYAGAIN"});
}

} // namespace troupe::sdk::detail
