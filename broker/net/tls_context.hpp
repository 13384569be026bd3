#pragma once

#include "broker/config/tls_options.hpp"
#include "store/base/error.hpp"

struct ssl_ctx_st;

namespace troupe {

/// An `SSL_CTX`. Any thread may make connections from it.
using tls_context = std::shared_ptr<ssl_ctx_st>;

/// For accepting connections. An error names the option and the file.
std::expected<tls_context, error> make_server_tls(const tls_options& settings);

/// For connecting to another server, whose certificate must be signed by the configured CA, or by a
/// system CA if none is set. Presents the client certificate, or else the server certificate.
std::expected<tls_context, error> make_client_tls(const tls_options& settings);

/// Returns the error of the last OpenSSL call on this thread, and clears the error queue.
std::string take_tls_error();

} // namespace troupe
