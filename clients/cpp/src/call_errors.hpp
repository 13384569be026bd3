#pragma once

// The errors that the client produces itself.

#include "troupe/value.hpp"

namespace troupe::sdk::detail {

inline value make_cancelled_error() {
  return value::of_error(value::fault::refused, "ABORTED", "the call was cancelled");
}

inline value make_cross_shard_watch_error() {
  return value::of_error(value::fault::refused, "CROSSSLOT",
                         "the watched keys and this call are on different shards");
}

/// For a call that was not executed.
inline value make_connection_error(std::string message, const char* code = "UNAVAILABLE") {
  return value::of_error(value::fault::not_sent, code, std::move(message));
}

/// Returns the code and the unescaped message.
inline std::string format_error(const value& error) {
  return std::string{error.error_code()} + " " + std::string{error.error_message()};
}

} // namespace troupe::sdk::detail
