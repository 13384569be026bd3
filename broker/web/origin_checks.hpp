#pragma once

#include "broker/web/http.hpp"
#include "store/base/error.hpp"

#include <span>

// Protection against DNS rebinding and cross-site request forgery.

namespace troupe {

/// Fails unless the Host header is an IP address, `localhost` or one of `allowed_hosts`. Any other
/// name could be used for DNS rebinding.
std::expected<void, error> check_host(const http_request& request,
                                      std::span<const std::string> allowed_hosts);

/// Fails if a browser has sent the request on behalf of another origin.
std::expected<void, error> check_same_origin(const http_request& request);

} // namespace troupe
