#include "broker/config/options.hpp"

#include "broker/config/cache_options.hpp"
#include "broker/config/dump_name.hpp"
#include "broker/config/option_values.hpp"
#include "broker/config/web_option_values.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

using namespace option_value;
using enum option::phase;

constexpr std::string_view log_levels = "debug verbose notice warning nothing";
constexpr std::string_view log_formats = "text json legacy";
constexpr std::string_view facilities =
    "user daemon local0 local1 local2 local3 local4 local5 local6 local7";
constexpr std::string_view supervisors = "no auto systemd";
constexpr std::string_view channel_defaults = "resetchannels allchannels";
constexpr std::string_view client_auth_modes = "yes no optional";

const option option_table[] = {
    {"port", at_runtime, number<&options::port, 0, 65535>,
     "TCP port. 0 disables TCP if there is a TLS port or a Unix socket, and otherwise selects a "
     "free port."},
    {"bind", at_startup, addresses,
     "Listen addresses. * is all IPv4 addresses, ::* all IPv6 addresses, and a leading - marks an "
     "address as optional."},
    {"unixsocket", at_startup, path<&options::unix_socket>,
     "Path of an additional Unix socket to listen on."},
    {"unixsocketperm", at_startup, file_mode, "Permissions of the Unix socket, in octal."},
    {"dir", at_startup, path<&options::dir>, "Data directory, created if it does not exist."},
    {"dbfilename",
     at_startup,
     {set_dump_name, text<&options::dump_name>.get, option::value_kind::scalar},
     "Additional file name in the data directory for the latest snapshot, for backup scripts. If "
     "empty, dump.rdb is used when that file exists."},
    {"requirepass", at_runtime, text<&options::password>, "Password of the default user."},
    {"aclfile", at_startup, path<&options::acl_file>,
     "ACL file, also used by ACL LOAD and ACL SAVE."},
    {"acl-pubsub-default", at_runtime, one_of<&options::acl_channels_default, channel_defaults>,
     "Initial channel permission of a new user: resetchannels or allchannels."},
    {"acllog-max-len", at_runtime, number<&options::acl_log_length, 0, INT32_MAX>,
     "Maximum number of ACL LOG entries."},
    {"tls-port", at_runtime, number<&options::tls_port, 0, 65535>, "TLS port. 0 disables it."},
    {"tls-cert-file", at_runtime, path<&options::tls_cert_file>,
     "Server certificate and chain, in PEM format. Setting any TLS option reloads all TLS files."},
    {"tls-key-file", at_runtime, path<&options::tls_key_file>, "Private key of tls-cert-file."},
    {"tls-key-file-pass", at_runtime, text<&options::tls_key_password>,
     "Passphrase of tls-key-file."},
    {"tls-client-cert-file", at_runtime, path<&options::tls_client_cert_file>,
     "Client certificate for connections to other servers, used instead of tls-cert-file."},
    {"tls-client-key-file", at_runtime, path<&options::tls_client_key_file>,
     "Private key of tls-client-cert-file."},
    {"tls-client-key-file-pass", at_runtime, text<&options::tls_client_key_password>,
     "Passphrase of tls-client-key-file."},
    {"tls-ca-cert-file", at_runtime, path<&options::tls_ca_file>,
     "File of trusted CA certificates."},
    {"tls-ca-cert-dir", at_runtime, path<&options::tls_ca_directory>,
     "Directory of trusted CA certificates, in OpenSSL's hashed layout."},
    {"tls-auth-clients", at_runtime, one_of<&options::tls_auth_clients, client_auth_modes>,
     "Whether clients must present a trusted certificate: yes, no, or optional to verify it only "
     "if presented."},
    {"tls-protocols", at_runtime, text<&options::tls_protocols, option::value_kind::list>,
     "TLSv1.2, TLSv1.3 or, by default, both."},
    {"tls-ciphers", at_runtime, text<&options::tls_ciphers>,
     "TLS 1.2 cipher list, in OpenSSL syntax."},
    {"tls-ciphersuites", at_runtime, text<&options::tls_ciphersuites>, "TLS 1.3 cipher suites."},
    {"tls-prefer-server-ciphers", at_runtime, yes_no<&options::tls_prefer_server_ciphers>,
     "Uses the server's cipher preference order instead of the client's."},
    {"tls-dh-params-file", at_runtime, path<&options::tls_dh_file>,
     "Diffie-Hellman parameters. DHE ciphers are disabled without them."},
    {"tls-session-caching", at_runtime, yes_no<&options::tls_session_caching>,
     "Enables TLS session resumption."},
    {"tls-session-cache-size", at_runtime, number<&options::tls_session_cache_size, 0, INT32_MAX>,
     "Maximum number of cached TLS sessions. 0 means unlimited."},
    {"tls-session-cache-timeout", at_runtime,
     number<&options::tls_session_cache_seconds, 0, INT32_MAX>,
     "Lifetime of a cached TLS session, in seconds."},
    {"http-port", at_startup, http_port,
     "Port of the dashboard, metrics and health probes. 0 disables them. auto is the server port "
     "plus 2000, or any free port if that is in use."},
    {"http-hosts", at_startup, http_hosts,
     "Host names accepted by the HTTP port, in addition to localhost and IP addresses."},
    {"http-tls", at_startup, http_tls,
     "Whether the HTTP port uses TLS: yes, no, or auto to use it if there is a TLS port."},
    {"metrics-queues", at_startup, metrics_queues,
     "Glob pattern that selects the queues with per-queue metric series."},
    {"metrics-max-queues", at_startup, number<&options::metrics_max_queues, 0, 10'000>,
     "Maximum number of queues with per-queue series, selected in order of database and name."},
    {"protected-mode", at_runtime, yes_no<&options::protected_mode>,
     "Prevents listening on non-loopback addresses without a password."},
    {"io-threads", at_startup, number<&options::io_threads, 1, 128>,
     "Number of threads that read, parse and write. With 1, the keyspace thread does the I/O."},
    {"databases", at_startup, number<&options::databases, 1, 65536>, "Number of databases."},
    {"passivate", at_startup, yes_no<&options::passivate>,
     "Passivates idle keys, keeping only their state. With no, every key is a live actor."},
    {"enable-debug-command", at_startup, yes_no<&options::debug_command>,
     "Enables the DEBUG command."},
    {"loglevel", at_runtime, one_of<&options::log_level, log_levels>,
     "Log level: debug, verbose, notice, warning or nothing."},
    {"logfile", at_startup, path<&options::log_file>, "Log file, used instead of standard output."},
    {"log-format", at_startup, one_of<&options::log_format, log_formats>,
     "Log format: text (alias legacy), or json for one object per line."},
    {"hide-user-data-from-log", at_runtime, yes_no<&options::hide_names_from_log>,
     "Omits the key or channel name when logging an actor failure. No other user data is logged."},
    {"syslog-enabled", at_startup, yes_no<&options::syslog>, "Also logs to syslog."},
    {"syslog-ident", at_startup, text<&options::syslog_name>, "Syslog identity."},
    {"syslog-facility", at_startup, one_of<&options::syslog_facility, facilities>,
     "Syslog facility: user, daemon, or local0 to local7."},
    {"daemonize", at_startup, yes_no<&options::daemonize>,
     "Runs as a daemon. The command returns when the server is ready or has failed."},
    {"supervised", at_startup, one_of<&options::supervised, supervisors>,
     "With systemd or auto, notifies systemd of readiness and does not daemonize under it."},
    {"pidfile", at_startup, path<&options::pid_file>,
     "File that contains the process id while the server runs."},
    {"maxmemory-clients", at_runtime, client_memory,
     "Maximum total client memory, in bytes or as a percentage of maxmemory. Above it, the largest "
     "clients are disconnected. auto is the unused part of maxmemory plus 10% of memory. 0 means "
     "unlimited."},
    {"maxclients", at_runtime, number<&options::max_clients, 1, INT32_MAX>,
     "Maximum number of concurrent connections."},
    {"tracking-table-max-keys", at_runtime, number<&options::tracking_table_max_keys, 0, INT32_MAX>,
     "Maximum number of keys tracked for client-side caching. 0 means unlimited."},
    {"timeout", at_runtime, number<&options::idle_timeout_seconds, 0, INT32_MAX>,
     "Client idle timeout, in seconds. Blocked, subscribed and monitoring clients are exempt. 0 "
     "disables it."},
    {"tcp-keepalive", at_runtime, number<&options::tcp_keepalive_seconds, 0, 32767>,
     "Idle time before TCP keepalive probes, in seconds, for new connections. 0 disables them."},
    {"tcp-backlog", at_startup, number<&options::tcp_backlog, 0, INT32_MAX>,
     "Length of the TCP listen backlog."},
    {"client-query-buffer-limit", at_runtime,
     bytes<&options::max_request_bytes, 1 << 20, std::int64_t{16} << 30>,
     "Maximum size of a request or transaction."},
    {"client-output-buffer-limit", at_runtime, output_limits,
     "Output buffer limits of the classes normal and pubsub (which includes monitors): the hard "
     "limit in bytes, which disconnects a client immediately, then the soft limit in bytes and its "
     "duration in seconds. 0 means unlimited."},
    {"appendonly", at_startup, yes_no<&options::keep_log>,
     "Records every change in the write-ahead log."},
    {"volatile-jobs", at_runtime, yes_no<&options::allows_volatile_jobs>,
     "Accepts jobs and schedules while appendonly is no. Defaults to no if a configuration file "
     "sets appendonly no."},
    {"appendfsync", at_runtime, sync_mode,
     "When the log is synced to disk: always (before each reply), everysec, or no (left to the "
     "operating system)."},
    {"save", at_runtime, save_rules,
     "Pairs of seconds and change counts. A snapshot is taken when both thresholds of any pair are "
     "reached."},
    {"auto-aof-rewrite-min-size", at_runtime, bytes<&options::compact_min_bytes>,
     "Minimum log size for compaction into a snapshot."},
    {"auto-aof-rewrite-percentage", at_runtime, number<&options::compact_percentage, 0, INT32_MAX>,
     "Log size that triggers compaction, as a percentage of the last snapshot's size. 0 disables "
     "it."},
    {"replicaof",
     at_startup,
     {set_replica_of, get_replica_of},
     "Host and port of the leader to replicate. REPLICAOF changes it.",
     "slaveof"},
    {"masteruser", at_runtime, text<&options::leader_user>,
     "User name for authenticating to other servers.", "primaryuser"},
    {"masterauth", at_runtime, text<&options::leader_password>,
     "Password for authenticating to other servers. In a replica group it defaults to requirepass.",
     "primaryauth"},
    {"tls-replication", at_startup, yes_no<&options::tls_replication>,
     "Uses TLS for connections to other servers."},
    {"tls-expected-peer-name", at_startup,
     text<&options::expected_peer_names, option::value_kind::list>,
     "Names of which a peer's certificate must match one. Defaults to the host being connected "
     "to."},
    {"replica-announce-ip", at_startup, text<&options::announced_host>,
     "Host advertised to other servers and clients. Defaults to the first address in bind.",
     "slave-announce-ip"},
    {"replica-announce-port", at_startup, number<&options::announced_port, 0, 65535>,
     "Port advertised to other servers and clients. 0 means the listening port.",
     "slave-announce-port"},
    {"replica-serve-stale-data", at_runtime, yes_no<&options::serves_stale_data>,
     "Allows a replica outside a replica group to serve reads while disconnected from its leader.",
     "slave-serve-stale-data"},
    {"repl-backlog-size", at_runtime, bytes<&options::backlog_bytes>,
     "Size of the log tail kept in memory for replicas."},
    {"repl-timeout", at_runtime, number<&options::link_timeout_seconds, 1, INT32_MAX>,
     "Inactivity timeout of a replication link at either end, in seconds."},
    {"etcd",
     at_startup,
     {set_etcd, get_etcd},
     "URLs of the etcd endpoints. With shard, makes this server a member of a replica group."},
    {"shard", at_startup, text<&options::shard>, "Name of this server's replica group."},
    {"cluster-enabled", at_startup, yes_no<&options::cluster_enabled>,
     "Makes the replica group one shard of a partitioned keyspace, as in Redis Cluster."},
    {"etcd-prefix", at_startup, text<&options::etcd_prefix>,
     "Prefix of this server's keys in etcd."},
    {"etcd-user", at_startup, text<&options::etcd_user>, "User name for authenticating to etcd."},
    {"etcd-password", at_startup, text<&options::etcd_password>, "Password of etcd-user."},
    {"etcd-ca-cert-file", at_startup, path<&options::etcd_ca_file>,
     "CA certificate for verifying etcd. Defaults to the system trust store."},
    {"etcd-cert-file", at_startup, path<&options::etcd_cert_file>, "Client certificate for etcd."},
    {"etcd-key-file", at_startup, path<&options::etcd_key_file>, "Private key of etcd-cert-file."},
    {"min-copies", at_startup, number<&options::min_copies, 1, 16>,
     "Minimum number of nodes in a replica group that must have a write on disk before it is "
     "acknowledged."},
    {"failover-timeout", at_startup, number<&options::failover_timeout_ms, 1000, 3'600'000>,
     "Milliseconds for which a replica group's leader may be unavailable before another is "
     "elected."},
    {"replica-priority", at_runtime, number<&options::replica_priority, 0, INT32_MAX>,
     "Election priority: among equally up-to-date nodes, the lowest value is elected. A node with "
     "0 is never elected.",
     "slave-priority"},
    {"sentinel-port", at_startup, number<&options::sentinel_port, 0, 65535>,
     "Port on which a replica group member emulates Redis Sentinel. 0 disables it."},
    {"maxmemory", at_runtime, bytes<&options::max_memory>,
     "Memory limit, at which keys are evicted or commands that add data are rejected. 0 means "
     "unlimited."},
    {"activedefrag", at_runtime, yes_no<&options::defragments>,
     "Defragments sparsely used memory pages, so that resident memory tracks used_memory."},
    {"job-history-size", at_runtime, bytes<&options::job_history_bytes>,
     "Maximum memory for finished jobs beyond what KEEP guarantees, half of it for payloads. "
     "Capped at an eighth of maxmemory."},
    {"maxmemory-policy", at_runtime, eviction,
     "Eviction policy: noeviction, allkeys-lru, allkeys-lfu, allkeys-random, or, for keys with a "
     "TTL, volatile-lru, volatile-lfu, volatile-random or volatile-ttl."},
    {"evict-only", at_runtime, evict_only,
     "Glob patterns. If any are set, only matching keys are evicted."},
    {"maxmemory-samples", at_runtime, number<&options::eviction_samples, 1, 64>,
     "Number of keys sampled per evicted key."},
    {"lfu-log-factor", at_runtime, number<&options::lfu_log_factor, 0, INT32_MAX>,
     "Logarithmic factor of the LFU counter. Higher values require more accesses per increment."},
    {"lfu-decay-time", at_runtime, number<&options::lfu_decay_minutes, 0, INT32_MAX>,
     "Idle minutes per decrement of a key's LFU counter. 0 disables decay."},
    {"notify-keyspace-events", at_runtime, keyspace_events,
     "Classes of keyspace events to publish, one letter each, with K or E to select the channels."},
    {"busy-reply-threshold", at_runtime, number<&options::busy_threshold_ms, 0, unlimited>,
     "Script run time, in milliseconds, after which other clients receive BUSY and the script can "
     "be killed. 0 disables it.",
     "lua-time-limit"},
    {"script-memory-limit", at_runtime,
     bytes<&options::script_memory_bytes, 1 << 20, std::int64_t{2} << 30>,
     "Maximum total memory of all scripts and functions, and the maximum size of a script's "
     "reply."},
    {"slowlog-log-slower-than", at_runtime, number<&options::slow_threshold_us, -1, unlimited>,
     "Minimum run time, in microseconds, of a command recorded in the slow log. -1 disables it."},
    {"slowlog-max-len", at_runtime, number<&options::slow_log_length, 0, unlimited>,
     "Maximum number of slow log entries."},
    {"latency-monitor-threshold", at_runtime, number<&options::latency_threshold_ms, 0, INT32_MAX>,
     "Minimum duration, in milliseconds, of an event recorded by LATENCY. 0 disables it."},
    {"latency-tracking", at_runtime, yes_no<&options::latency_tracking>,
     "Reports command latencies in INFO latencystats and LATENCY HISTOGRAM."},
    {"latency-tracking-info-percentiles", at_runtime, percentile_list,
     "Percentiles reported in INFO latencystats."},
    {"hash-max-listpack-entries", at_runtime, number<&options::hash_entries, 0, unlimited>,
     "Maximum number of fields in a packed hash.", "hash-max-ziplist-entries"},
    {"hash-max-listpack-value", at_runtime, bytes<&options::hash_value_bytes>,
     "Maximum length of a field or value in a packed hash.", "hash-max-ziplist-value"},
    {"hll-sparse-max-bytes", at_runtime, bytes<&options::sparse_hyperloglog_bytes>,
     "Maximum size of a sparse HyperLogLog. A larger one uses the 12 KB dense encoding."},
    {"set-max-listpack-entries", at_runtime, number<&options::set_entries, 0, unlimited>,
     "Maximum number of members in a packed set."},
    {"set-max-listpack-value", at_runtime, bytes<&options::set_value_bytes>,
     "Maximum length of a member of a packed set."},
    {"set-max-intset-entries", at_runtime, number<&options::set_integers, 0, unlimited>,
     "Maximum number of members in a packed set of integers."},
    {"zset-max-listpack-entries", at_runtime, number<&options::zset_entries, 0, unlimited>,
     "Maximum number of members in a packed sorted set.", "zset-max-ziplist-entries"},
    {"zset-max-listpack-value", at_runtime, bytes<&options::zset_value_bytes>,
     "Maximum length of a member of a packed sorted set.", "zset-max-ziplist-value"},
    {"list-max-listpack-size", at_runtime, number<&options::list_block, INT32_MIN, INT32_MAX>,
     "Maximum number of items in a list block, or -1 to -5 for a size limit of 4 KB to 64 KB.",
     "list-max-ziplist-size"},
    {"stream-node-max-entries", at_runtime, number<&options::stream_block_entries, 0, unlimited>,
     "Maximum number of entries in a stream block. 0 means unlimited."},
    {"stream-node-max-bytes", at_runtime, bytes<&options::stream_block_bytes>,
     "Size at which a stream block is full, capped at 64 KB."},
};

} // namespace

std::span<const option> get_all_options() {
  return option_table;
}

const option* find_option(std::string_view name) {
  const std::string lowercase_name = absl::AsciiStrToLower(std::string{name});
  const auto* found = std::ranges::find_if(option_table, [&](const option& candidate) {
    return candidate.name == lowercase_name ||
           (!lowercase_name.empty() && candidate.alias == lowercase_name);
  });
  return found != std::end(option_table) ? found : nullptr;
}

std::expected<void, error> set_option(options& settings, std::string_view name,
                                      std::string_view value) {
  const option* found = find_option(name);
  if (found == nullptr)
    return make_error("unknown option '{}'", name);
  if (const auto result = found->value.set(settings, value); !result)
    return make_error("--{}: {}", found->name, result.error().message());
  return {};
}

std::expected<void, error> check_safety(const options& settings, bool allows_anonymous_access) {
  TRY(check_replication(settings));
  if (!settings.protected_mode || !allows_anonymous_access)
    return {};
  for (const std::string& entry : settings.bind) {
    const std::string address = bind_address{entry}.numeric;
    if (!address.starts_with("127.") && address != "::1")
      return make_error("listening on {} with no password would allow unauthenticated access to "
                        "all data. Set --requirepass, or --protected-mode no if the network "
                        "is trusted.",
                        address);
  }
  return {};
}

bind_address::bind_address(std::string_view entry) : is_optional(entry.starts_with('-')) {
  entry.remove_prefix(is_optional ? 1 : 0);
  numeric = entry == "*"           ? "0.0.0.0"
            : entry == "::*"       ? "::"
            : entry == "localhost" ? "127.0.0.1"
                                   : entry;
}

} // namespace troupe
