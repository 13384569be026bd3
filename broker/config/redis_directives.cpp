#include "broker/config/redis_directives.hpp"

#include "broker/config/option_values.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace troupe {

namespace {

using enum redis_directive::kind;

constexpr std::size_t max_no_op_value_bytes = 4096;

constexpr std::string_view no_replica_count = "writes are not rejected based on the replica count";
constexpr std::string_view read_only_replicas = "replicas are always read-only";

constexpr redis_directive restricted_directives[] = {
    {"rename-command", not_supported, "",
     "disable the command with an ACL rule instead, as in: user default on >password ~* &* "
     "+@all -flushall"},
    {"loadmodule", not_supported, "", "modules are not implemented"},
    {"sentinel", not_supported, "",
     "replica group members handle SENTINEL commands themselves; see --etcd"},
    {"min-replicas-to-write", fixed, "0", no_replica_count},
    {"min-slaves-to-write", fixed, "0", no_replica_count},
    {"replica-read-only", fixed, "yes", read_only_replicas},
    {"slave-read-only", fixed, "yes", read_only_replicas},
    {"proto-max-bulk-len", fixed, "536870912", "client-query-buffer-limit bounds requests"},
    {"shutdown-on-sigint", fixed, "default", "a signal is equivalent to SHUTDOWN"},
    {"shutdown-on-sigterm", fixed, "default", "a signal is equivalent to SHUTDOWN"},
    {"tls-auth-clients-user", fixed, "off", "a client logs in with AUTH"},
    {"unixsocketgroup", fixed, "", "the socket gets the server's group"},
    {"socket-mark-id", fixed, "0", "sockets are not marked"},
    {"bind-source-addr", fixed, "", "the operating system selects the source address"},
    {"import-mode", fixed, "no", "keys always expire"},
    {"rdma-port", fixed, "0", "RDMA is not implemented"},
};

// Each entry is `name=default`. CONFIG GET returns the default until another value is set.

constexpr std::string_view startup_no_op_defaults =
    "always-show-logo=no appenddirname=appendonlydir appendfilename=appendonly.aof "
    "cluster-config-file=nodes.conf enable-module-command=no "
    "enable-protected-configs=no";

constexpr std::string_view no_op_defaults =
    // Memory and background work.
    "active-defrag-cycle-max=25 active-defrag-cycle-min=1 active-defrag-cycle-us=500 "
    "active-defrag-ignore-bytes=104857600 active-defrag-max-scan-fields=1000 "
    "active-defrag-threshold-lower=10 active-defrag-threshold-upper=100 active-expire-effort=1 "
    "activerehashing=yes disable-thp=no dynamic-hz=yes hash-seed= hz=10 "
    "jemalloc-bg-thread=no key-memory-histograms=no lazyfree-lazy-eviction=yes "
    "lazyfree-lazy-expire=yes lazyfree-lazy-server-del=yes lazyfree-lazy-user-del=yes "
    "lazyfree-lazy-user-flush=yes list-compress-depth=0 list-max-ziplist-entries=512 "
    "list-max-ziplist-value=64 maxmemory-eviction-tenacity=10 "
    // The process and its threads.
    "aof-rewrite-cpulist= aof_rewrite_cpulist= bgsave-cpulist= bgsave_cpulist= bio-cpulist= "
    "bio_cpulist= server-cpulist= server_cpulist= crash-log-enabled=yes crash-memcheck-enabled=no "
    "events-per-io-thread=2 ignore-warnings= io-threads-do-reads=yes locale-collate= lookahead=16 "
    "log-timestamp-format=legacy max-new-connections-per-cycle=10 "
    "max-new-tls-connections-per-cycle=1 mptcp=no oom-score-adj=no oom-score-adj-values= "
    "prefetch-batch-max-size=16 proc-title-template= set-proc-title=no shutdown-timeout=10 "
    "extended-redis-compatibility=yes availability-zone= lua-replicate-commands=yes "
    "rdma-bind= rdma-completion-vector=-1 rdma-rx-size=1048576 tls-auto-reload-interval=0 "
    // Redis's own files.
    "aof-load-corrupt-tail-max-size=0 aof-load-truncated=yes aof-rewrite-incremental-fsync=yes "
    "aof-timestamp-enabled=no aof-use-rdb-preamble=yes key-load-delay=0 "
    "no-appendfsync-on-rewrite=no rdb-del-sync-files=no rdb-key-save-delay=0 "
    "rdb-save-incremental-fsync=yes rdb-version-check=strict rdbchecksum=yes rdbcompression=yes "
    "sanitize-dump-payload=yes stop-writes-on-bgsave-error=yes "
    // Commands of later versions.
    "array-slice-size=4096 array-sparse-kmax=10 array-sparse-kmin=5 stream-idmp-duration=100 "
    "stream-idmp-maxsize=100 vset-force-single-threaded-execution=no slowlog-entry-max-argc=32 "
    "slowlog-entry-max-string-len=128 commandlog-execution-slower-than=10000 "
    "commandlog-large-reply-max-len=128 commandlog-large-request-max-len=128 "
    "commandlog-reply-larger-than=1048576 commandlog-request-larger-than=1048576 "
    "commandlog-slow-execution-max-len=128 "
    // Replication.
    "dual-channel-replication-enabled=no min-replicas-max-lag=10 min-slaves-max-lag=10 "
    "propagation-error-behavior=ignore repl-backlog-ttl=3600 repl-disable-tcp-nodelay=no "
    "repl-diskless-load=disabled repl-diskless-sync=yes repl-diskless-sync-delay=5 "
    "repl-diskless-sync-max-replicas=0 repl-mptcp=no repl-ping-replica-period=10 "
    "repl-ping-slave-period=10 replica-announced=yes replica-full-sync-buffer-limit=0 "
    "replica-ignore-disk-write-errors=no replica-ignore-maxmemory=yes replica-lazy-flush=no "
    "slave-ignore-maxmemory=yes slave-lazy-flush=no "
    // Redis Cluster.
    "cluster-allow-pubsubshard-when-down=yes cluster-allow-reads-when-down=no "
    "cluster-allow-replica-migration=yes cluster-announce-bus-port=0 cluster-announce-client-ipv4= "
    "cluster-announce-client-ipv6= cluster-announce-client-port=0 "
    "cluster-announce-client-tls-port=0 cluster-announce-hostname= "
    "cluster-announce-human-nodename= cluster-announce-ip= cluster-announce-port=0 "
    "cluster-announce-tls-port=0 cluster-blacklist-ttl=60 cluster-compatibility-sample-ratio=0 "
    "cluster-config-save-behavior=sync cluster-databases=1 cluster-link-sendbuf-limit=0 "
    "cluster-manual-failover-timeout=5000 cluster-migration-barrier=1 cluster-node-timeout=15000 "
    "cluster-port=0 cluster-preferred-endpoint-type=ip cluster-replica-no-failover=no "
    "cluster-replica-validity-factor=10 cluster-require-full-coverage=yes "
    "cluster-slave-no-failover=no cluster-slave-validity-factor=10 "
    "cluster-slot-migration-handoff-max-lag-bytes=1048576 cluster-slot-migration-log-max-len=1000 "
    "cluster-slot-migration-write-pause-timeout=10000 cluster-slot-stats-enabled=no "
    "slot-migration-max-failover-repl-bytes=0 tls-cluster=no";

void add_no_op_directives(std::vector<redis_directive>& table, std::string_view defaults,
                          redis_directive::kind treatment) {
  for (const auto piece :
       absl::StrSplit(absl::string_view{defaults.data(), defaults.size()}, ' ')) {
    const std::string_view entry{piece.data(), piece.size()};
    const std::size_t separator = entry.find('=');
    table.push_back({entry.substr(0, separator), treatment, entry.substr(separator + 1)});
  }
}

bool is_same_value(std::string_view fixed_value, std::string_view input) {
  const std::string lowercase_input = absl::AsciiStrToLower(std::string{input});
  auto size = option_value::parse_bytes(lowercase_input);
  return lowercase_input == fixed_value || (fixed_value.empty() && lowercase_input == "no one") ||
         (size && std::to_string(size.value()) == fixed_value);
}

} // namespace

std::expected<void, error> redis_directive::set(options& settings, std::string_view input) const {
  if (policy == not_supported)
    return make_error("this is not supported; {}", reason);
  if (policy == fixed && !is_same_value(value, input))
    return make_error("only \"{}\" is supported; {}", value, reason);
  if (input.size() > max_no_op_value_bytes)
    return make_error("argument of {} bytes exceeds the maximum of {}", input.size(),
                      max_no_op_value_bytes);
  if (is_no_op())
    settings.no_op_values.insert_or_assign(std::string{name}, input);
  return {};
}

std::string_view redis_directive::get(const options& settings) const {
  const auto found = settings.no_op_values.find(name);
  return found != settings.no_op_values.end() ? found->second : value;
}

std::span<const redis_directive> get_all_redis_directives() {
  static const std::vector<redis_directive> table = [] {
    std::vector<redis_directive> all{std::begin(restricted_directives),
                                     std::end(restricted_directives)};
    add_no_op_directives(all, startup_no_op_defaults, no_op_at_startup);
    add_no_op_directives(all, no_op_defaults, no_op);
    return all;
  }();
  return table;
}

const redis_directive* find_redis_directive(std::string_view name) {
  const auto table = get_all_redis_directives();
  const auto found =
      std::ranges::find(table, absl::AsciiStrToLower(std::string{name}), &redis_directive::name);
  return found != table.end() ? &*found : nullptr;
}

} // namespace troupe
