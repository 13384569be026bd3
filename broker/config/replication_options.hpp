#pragma once

#include "broker/config/node_address.hpp"
#include "store/base/error.hpp"

#include <optional>
#include <vector>

namespace troupe {

struct options;

struct etcd_endpoint {
  node_address address;
  bool uses_tls = false;
};

struct replication_options {
  std::optional<node_address> replica_of;
  std::string leader_user;
  std::string leader_password;
  bool serves_stale_data = true;
  bool tls_replication = false;
  std::string announced_host;
  std::int64_t announced_port = 0;
  std::int64_t backlog_bytes = std::int64_t{16} << 20;
  std::int64_t link_timeout_seconds = 60;

  std::vector<etcd_endpoint> etcd;
  std::string etcd_prefix = "/troupe";
  std::string etcd_user;
  std::string etcd_password;
  std::string etcd_ca_file;
  std::string etcd_cert_file;
  std::string etcd_key_file;
  std::string shard;
  bool cluster_enabled = false;
  std::int64_t min_copies = 2;
  std::int64_t failover_timeout_ms = 2500;
  std::int64_t replica_priority = 100;
  std::int64_t sentinel_port = 0;
  std::string expected_peer_names;
};

/// Parses a host and a port. Returns an empty optional for NO ONE.
std::expected<std::optional<node_address>, error> parse_leader(std::string_view host,
                                                               std::string_view port);
/// Returns true if `host` is safe to include in INFO, a log line or an HTTP header.
bool is_host_name(std::string_view host);

std::expected<void, error> set_replica_of(options& settings, std::string_view text);
std::string get_replica_of(const options& settings);
std::expected<void, error> set_etcd(options& settings, std::string_view text);
std::string get_etcd(const options& settings);

/// Rejects inconsistent replication settings, and those that would break a replica group's
/// guarantees.
std::expected<void, error> check_replication(const options& settings);

/// Returns the address advertised to other servers. The host is empty for a wildcard bind address.
node_address get_announced_address(const options& settings);

} // namespace troupe
