#pragma once

#include "broker/web/http.hpp"

namespace troupe {

struct server_services;

/// The kind of request that a readiness probe asks about.
enum class readiness_kind : std::uint8_t { reads, writes };

/// Returns 200 and the server's role if it can serve `kind`, or else 503 and the reason. Call on
/// the keyspace thread.
http_response get_readiness(const server_services& services, readiness_kind kind);

} // namespace troupe
