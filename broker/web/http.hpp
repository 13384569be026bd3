#pragma once

#include "broker/net/listener.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

// HTTP types, for use on the web thread only.

namespace troupe {

enum class http_status : std::uint16_t {
  ok = 200,
  not_modified = 304,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  length_required = 411,
  payload_too_large = 413,
  misdirected = 421,
  header_too_large = 431,
  unavailable = 503,
};

struct http_request {
  /// Returns an empty string if the header is absent. `name` is in lower case.
  std::string_view get_header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : std::string_view{};
  }

  std::string method;
  /// Without the query.
  std::string path;
  /// The values of a repeated header are joined with commas.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
};

struct http_response {
  http_status status = http_status::ok;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string_view, std::string>> headers;
};

/// A request that awaits its response. After the peer disconnects, responding has no effect.
class http_exchange {
public:
  virtual ~http_exchange() = default;

  virtual void respond(http_response response) = 0;
  /// Sends the next part of an unbounded response, and then calls `callback`.
  virtual void stream(std::string_view part, task callback) = 0;

  /// Accounts for the memory of a response that is being prepared. This may close the connection.
  virtual void set_pending_bytes(std::size_t bytes) = 0;

  void respond_error(http_status status, std::string_view reason) {
    respond({status, std::string{reason} + '\n'});
  }

  http_request request;
  /// The descriptor and addresses of the HTTP connection.
  accepted_socket peer;
  /// Called once, when the response is sent or the connection closes.
  task on_end;
};

using exchange_ptr = std::shared_ptr<http_exchange>;

} // namespace troupe
