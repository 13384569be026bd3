#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace troupe::sdk {

/// The base class of a failed call's exception. Branch on the type or the code, not on `what`.
class error : public std::runtime_error {
public:
  error(std::string code, const std::string& message)
      : std::runtime_error(code + " " + message), code_(std::move(code)) {}

  const std::string& code() const { return code_; }

private:
  std::string code_;
};

/// The server returned an error, with a code such as ERR, WRONGTYPE or QUEUEFULL.
class server_error : public error {
public:
  using error::error;
};

/// The call did not run, because there was no connection. The code is TLS if the TLS handshake
/// failed, INCOMPATIBLE if the server is too old for this client, and otherwise UNAVAILABLE.
class connection_error : public error {
public:
  using error::error;
};

/// The call was sent, and it timed out or its reply was lost, so it may or may not have run. The
/// code is UNKNOWN.
class outcome_unknown : public error {
public:
  using error::error;
};

} // namespace troupe::sdk
