#include "broker/commands/server/info_sections.hpp"

#include "actors/actor_keyspace.hpp"
#include "broker/commands/cluster/cluster_view.hpp"
#include "broker/commands/cluster/replication_report.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/config/allocator.hpp"
#include "broker/config/version.hpp"
#include "store/base/numbers.hpp"
#include "store/jobs/job_activity.hpp"
#include "store/jobs/job_registry.hpp"

#include <absl/strings/ascii.h>

#include <cmath>

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace troupe {

namespace info_sections {
namespace {

struct info_source {
  bool is_sentinel_port() const { return caller != nullptr && caller->socket.is_sentinel; }

  const server_services& services;
  keyspace_directory& keyspace;
  actor_keyspace& modules;
  const client* caller;
};

void collect_server(info_sink& sink, const info_source& source) {
  const instant now = source.keyspace.time().now();
  const auto uptime =
      std::chrono::floor<std::chrono::seconds>(now - source.services.state.started_at);
  utsname system{};
  uname(&system);
  sink.add("redis_version", redis_version);
  sink.add("troupe_version", get_troupe_version());
  sink.add_sample({"build_info", "The server's version."}, {{"version", get_troupe_version()}}, 1);
  if (source.caller != nullptr)
    sink.add("redis_mode", source.caller->get_server_mode());
  sink.add("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  sink.add("arch_bits", 8 * sizeof(void*));
  sink.add("process_id", getpid());
  sink.add("config_file", source.services.settings.config_file);
  sink.add("run_id", source.services.state.run_id);
  sink.add("tcp_port", source.is_sentinel_port() ? source.services.settings.sentinel_port
                                                 : source.services.settings.port);
  sink.add("server_time_usec",
           source.keyspace.context().clock.to_wall(now).time_since_epoch().count());
  sink.add("uptime_in_seconds", uptime.count(), {"uptime_seconds", "How long the server has run."});
  sink.add("uptime_in_days", std::chrono::floor<std::chrono::days>(uptime).count());
  sink.add("io_threads_active", source.services.settings.io_threads > 1 ? 1 : 0);
}

void collect_clients(info_sink& sink, const info_source& source) {
  std::size_t connected_count = 0;
  std::size_t blocked_count = source.modules.waits.get_blocked_count();
  std::size_t subscribed_count = 0;
  std::size_t watching_count = 0;
  for (const auto& [id, peer] : source.services.clients.all()) {
    if (peer.is_dropped())
      continue;
    ++connected_count;
    blocked_count += peer.is_waiting_on_server() ? 1 : 0;
    subscribed_count += peer.is_subscribed() ? 1 : 0;
    watching_count += peer.watched_keys() > 0 ? 1 : 0;
  }
  sink.add("connected_clients", connected_count,
           {"clients", "Open connections, the scrape's own included."});
  sink.add("maxclients", source.services.settings.max_clients,
           {"max_clients", "The limit on connections."});
  sink.add("blocked_clients", blocked_count,
           {"blocked_clients", "Calls that wait for a job or a key."});
  sink.add("tracking_clients", source.services.tracking.clients());
  sink.add("pubsub_clients", subscribed_count);
  sink.add("watching_clients", watching_count);
}

void collect_memory(info_sink& sink, const info_source& source) {
  const std::int64_t page_bytes = sysconf(_SC_PAGESIZE);
  const std::int64_t rss_bytes = resident_bytes();
  const std::int64_t used_bytes = get_used_memory();
  sink.add_bytes("used_memory", used_bytes,
                 {"memory_used_bytes", "Memory that counts against the limit."});
  sink.add_bytes("used_memory_rss", rss_bytes,
                 {"memory_resident_bytes", "Memory that the process holds."});
  sink.add_bytes("used_memory_peak", std::max(used_bytes, source.keyspace.stats().peak_memory));
  sink.add_bytes("total_system_memory", sysconf(_SC_PHYS_PAGES) * page_bytes);
  sink.add_bytes("maxmemory", source.services.settings.max_memory,
                 {"memory_limit_bytes", "The limit on memory, or 0 for none."});
  sink.add("maxmemory_policy", source.services.settings.eviction.name());
  sink.add("mem_fragmentation_ratio",
           fmt::format("{:.2f}", static_cast<double>(rss_bytes) / used_bytes));
  sink.add("active_defrag_running", source.keyspace.stats().is_defragmenting ? 1 : 0);
  sink.add("active_defrag_hits", source.keyspace.stats().defragmentation_moves);
  script_runner& scripts = source.services.scripts;
  sink.add_bytes("used_memory_lua", static_cast<std::int64_t>(scripts.lua().memory_bytes()));
  sink.add("number_of_cached_scripts", scripts.cache().size());
  sink.add("lazyfree_pending_objects", source.keyspace.context().garbage.pending());
  sink.add("lazyfreed_objects", source.keyspace.context().garbage.freed_in_slices);
}

void collect_persistence(info_sink& sink, const info_source& source) {
  const persistence& storage = source.services.storage;
  const snapshot_stats& history = storage.get_snapshots().get_stats();
  const std::int64_t last_seconds = history.last_duration ? history.last_duration->count() : -1;
  const int is_saving = storage.get_snapshots().is_saving() ? 1 : 0;
  sink.add("loading", storage.get_recovery() != nullptr ? 1 : 0,
           {"loading", "1 while the data is being loaded."});
  if (const recovery* load = storage.get_recovery()) {
    const std::uint64_t total_bytes = std::max(load->total_bytes(), load->loaded_bytes() + 1);
    sink.add("loading_total_bytes", load->total_bytes());
    sink.add("loading_loaded_bytes", load->loaded_bytes());
    sink.add("loading_loaded_perc",
             fmt::format("{:.2f}", 100.0 * load->loaded_bytes() / total_bytes));
    return;
  }
  sink.add("rdb_changes_since_last_save",
           source.keyspace.context().changes - history.changes_at_last_save);
  sink.add("rdb_bgsave_in_progress", is_saving,
           {"snapshot_running", "1 while a snapshot is being taken."});
  sink.add("rdb_last_save_time",
           std::chrono::floor<std::chrono::seconds>(
               source.keyspace.context().clock.to_wall(history.last_save))
               .time_since_epoch()
               .count(),
           {"last_snapshot_timestamp_seconds", "When the last snapshot ended."});
  sink.add_status("rdb_last_bgsave_status", !history.last_failure.has_value(),
                  {"snapshot_healthy", "0 if the last snapshot failed."});
  sink.add("rdb_last_bgsave_time_sec", last_seconds);
  sink.add("rdb_saves", history.saves);
  const log_writer* log = storage.get_log_writer();
  sink.add("aof_enabled", log != nullptr ? 1 : 0);
  sink.add("aof_rewrite_in_progress", is_saving);
  sink.add("aof_rewrite_scheduled", 0);
  sink.add("aof_last_rewrite_time_sec", last_seconds);
  sink.add_status("aof_last_bgrewrite_status", !history.last_failure.has_value());
  sink.add_status("aof_last_write_status", !storage.get_space_monitor().is_disk_full(),
                  {"log_healthy", "0 while new data is refused for lack of disk space."});
  if (log == nullptr)
    return;
  sink.add("aof_current_size", history.snapshot_bytes + storage.get_log_bytes(),
           {"disk_used_bytes", "The size of the snapshot and the log."});
  sink.add("aof_base_size", history.snapshot_bytes);
  sink.add("aof_buffer_length", log->backlog_bytes(),
           {"log_backlog_bytes", "Changes that wait to be written."});
  sink.add("log_last_position", source.keyspace.context().log->last());
  sink.add("log_synced_position", log->get_synced_position());
  sink.add_histogram("log_sync_usec", log->sync_times(),
                     {"sync_seconds", "How long the disk takes to sync the log."});
}

void collect_stats(info_sink& sink, const info_source& source) {
  const statistics& stats = source.keyspace.stats();
  const auto sum_over = [](const auto& items, auto&& projection) {
    std::uint64_t sum = 0;
    for (const auto& item : items)
      sum += std::invoke(projection, item);
    return sum;
  };
  const auto& threads = source.services.io_threads;
  const channel_actors& channels = source.modules.channels;
  sink.add("total_connections_received", source.services.clients.counts.accepted,
           {"connections_total", "Connections accepted."});
  sink.add("total_commands_processed", sum_over(stats.commands, &command_statistics::calls));
  sink.add("total_net_input_bytes", sum_over(threads, &io_thread::bytes_read),
           {"received_bytes_total", "Bytes read from clients."});
  sink.add("total_net_output_bytes", sum_over(threads, &io_thread::bytes_written),
           {"sent_bytes_total", "Bytes written to clients."});
  sink.add("rejected_connections", source.services.clients.counts.rejected,
           {"rejected_connections_total", "Connections refused at the limit."});
  sink.add("expired_subkeys", stats.expired_fields);
  sink.add("expired_keys", stats.expired_keys,
           {"expired_keys_total", "Keys removed because their time had passed."});
  sink.add("evicted_scripts", source.services.scripts.cache().evictions());
  sink.add("evicted_keys", stats.evicted_keys,
           {"evicted_keys_total", "Keys evicted at the memory limit."});
  sink.add("keyspace_hits", stats.hits, {"key_hits_total", "Reads that found their key."});
  sink.add("keyspace_misses", stats.misses,
           {"key_misses_total", "Reads that did not find their key."});
  sink.add("migrate_cached_sockets", 0); // MIGRATE is not supported.
  sink.add("pubsub_channels", channels.get_active_channels(actor_kind::channel).size(),
           {"channels", "Channels that have subscribers."});
  sink.add("pubsub_patterns", channels.get_active_channels(actor_kind::pattern).size(),
           {"patterns", "Patterns that have subscribers."});
  sink.add("pubsubshard_channels", channels.get_active_channels(actor_kind::shard_channel).size());
  sink.add("tracking_total_keys", source.services.tracking.keys());
  sink.add("tracking_total_items", source.services.tracking.get_reader_count());
  sink.add("tracking_total_prefixes", source.services.tracking.prefixes());
  sink.add("evicted_clients", source.services.clients.eviction.evicted);
  const auto* denial_counts = source.services.access.log().counts.data();
  for (const std::string_view reason : {"auth", "cmd", "key", "channel"})
    sink.add(fmt::format("acl_access_denied_{}", reason), *denial_counts++);
  sink.add("total_error_replies", sum_over(stats.errors, [](auto& entry) { return entry.second; }));
  sink.add("client_output_buffer_limit_disconnections",
           source.services.clients.counts.output_limit_disconnections,
           {"slow_clients_closed_total", "Connections closed for not reading their output."});
}

/// The fields of `replication_fields` that are also metrics.
constexpr std::pair<std::string_view, metric_family> replication_metrics[] = {
    {"connected_slaves", {"replicas", "Replicas that follow this server."}},
    {"role", {"leader", "1 on a leader or a single server, 0 on a replica."}},
    {"master_repl_offset", {"log_position", "The last record that this server has."}},
    {"master_link_status", {"replica_link_up", "1 while this replica follows its leader's log."}},
    {"slave_lag_records", {"replica_lag_records", "How far this replica is behind its leader."}},
    {"group_status",
     {"group_up", "1 while this node leads its group or has contact with its leader."}},
    {"group_etcd_status", {"group_etcd_up", "1 while this node can read and write etcd."}},
    {"group_nodes_down", {"group_down_nodes", "Nodes of the group that are down."}},
    {"group_degraded",
     {"group_degraded", "1 while a node is down or not in sync, or etcd is not writable."}},
    {"group_in_sync", {"group_in_sync_nodes", "Nodes that hold every acknowledged write."}},
    {"group_epoch", {"group_epoch", "Rises with each change of leader."}},
};

void collect_group_members(info_sink& sink, const group_view& view) {
  sink.add_sample({"group_info", "The group that this node is in."}, {{"shard", view.shard}}, 1);
  for (const member_view& member : view.members) {
    const std::string id = fmt::to_string(member.id);
    const std::string node = fmt::format("{}:{}", member.address.host, member.address.port);
    const info_sink::label_list labels{{"id", id}, {"node", node}};
    sink.add_sample({"group_node_in_sync", "1 if that node holds every acknowledged write."},
                    labels, member.in_sync);
    sink.add_sample({"group_node_up", "1 if that node is up."}, labels, member.is_up);
    if (member.lag)
      sink.add_sample({"group_node_lag_records", "How far that node is behind the leader."}, labels,
                      *member.lag);
  }
}

void collect_replication(info_sink& sink, const info_source& source) {
  for (const auto& [name, value] : replication_fields(source.services)) {
    sink.add(name, value);
    for (const auto& [field, family] : replication_metrics)
      if (name == field)
        sink.add_sample(family, {},
                        value == "up" || value == "master" ? 1 : to_integer(value).value_or(0));
  }
  if (source.services.group != nullptr)
    collect_group_members(sink, source.services.group->get_view());
}

void collect_cpu(info_sink& sink, const info_source& /*source*/) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto add_seconds = [&](std::string_view name, timeval time, metric_family family) {
    sink.add(name, fmt::format("{}.{:06}", time.tv_sec, time.tv_usec));
    sink.add_sample(family, {},
                    static_cast<double>((time.tv_sec * 1'000'000) + time.tv_usec) / 1e6);
  };
  add_seconds("used_cpu_sys", usage.ru_stime,
              {"cpu_system_seconds_total", "Processor time in the kernel."});
  add_seconds("used_cpu_user", usage.ru_utime,
              {"cpu_user_seconds_total", "Processor time outside the kernel."});
}

void collect_actors(info_sink& sink, const info_source& source) {
  std::size_t actor_count = 0;
  for (std::uint32_t db = 0; db < source.keyspace.database_count(); ++db)
    actor_count += source.keyspace.keys().get_active_keys(db).size();
  sink.add("live_key_actors", actor_count, {"live_key_actors", "Keys whose actors are live."});
  sink.add("actor_restarts", source.keyspace.stats().restarts,
           {"actor_restarts_total", "Actors restarted after a failure."});
  sink.add("suspended_keys", source.keyspace.failures().get_suspended_count(),
           {"suspended_keys", "Keys that refuse writes after repeated failures."});
}

void collect_jobs(info_sink& sink, const info_source& source) {
  for (std::size_t state = 0; state < job_state_names.size(); ++state)
    sink.add(fmt::format("jobs_{}", job_state_names[state]), all_jobs.by_state[state],
             {"jobs", "Jobs remembered, in all queues."}, {{"state", job_state_names[state]}});
  for (std::size_t event = 0; event < job_event_names.size(); ++event)
    sink.add(fmt::format("total_jobs_{}", job_event_names[event]), all_jobs.events[event],
             {"job_events_total", "What has happened to jobs, in all queues."},
             {{"event", job_event_names[event]}});
  sink.add_histogram("job_wait_usec", all_jobs.timings.wait,
                     {"job_wait_seconds", "From a job being ready to its delivery."},
                     job_clock_resolution);
  sink.add_histogram("job_run_usec", all_jobs.timings.run,
                     {"job_run_seconds", "From a delivery to its acknowledgement or failure."},
                     job_clock_resolution);
  const job_registry& registry = get_job_registry(source.keyspace.context());
  sink.add("job_history_bytes",
           registry.history_payloads.get_total_bytes() + registry.history_records.get_total_bytes(),
           {"job_history_bytes", "What finished jobs hold that KEEP does not protect."});
  sink.add("job_results_lost", all_jobs.lost_results,
           {"job_results_lost_total", "Jobs that are done without their results."});
  for (std::uint32_t index = 0; index < source.keyspace.database_count(); ++index)
    if (const std::size_t queue_count = source.keyspace.db(index).queues().size(); queue_count > 0)
      sink.add(fmt::format("queues_in_{}", index), queue_count, {"queues", "Job queues."},
               {{"db", std::to_string(index)}});
}

void collect_commandstats(info_sink& sink, const info_source& source) {
  for (const command_entry& spec : source.keyspace.commands().commands()) {
    const command_statistics& counts = source.keyspace.stats().commands[spec.index];
    if (counts.calls + counts.rejected == 0)
      continue;
    const double mean_us =
        std::chrono::duration<double, std::micro>{counts.timed_duration}.count() /
        std::max<std::uint64_t>(counts.timed_calls, 1);
    const std::string name = get_redis_name(spec);
    sink.add("cmdstat_" + name,
             fmt::format("calls={},usec={:.0f},usec_per_call={:.2f},rejected_calls={},"
                         "failed_calls={}",
                         counts.calls, mean_us * counts.calls, mean_us, counts.rejected,
                         counts.failed));
    const info_sink::label_list labels{{"command", name}};
    sink.add_sample({"commands_total", "Commands run."}, labels, counts.calls);
    sink.add_sample({"failed_commands_total", "Commands that ran and failed."}, labels,
                    counts.failed);
    sink.add_sample({"command_mean_seconds", "The mean of a sample of run times."}, labels,
                    std::round(mean_us * 100) / 100 / 1e6);
  }
}

void collect_latencystats(info_sink& sink, const info_source& source) {
  const options& settings = source.services.settings;
  if (!settings.latency_tracking || settings.latency_percentiles.empty())
    return;
  for (const command_entry& spec : source.keyspace.commands().commands()) {
    const latency_histogram& latencies = source.keyspace.stats().commands[spec.index].latencies;
    if (latencies.count_samples() == 0)
      continue;
    std::string text;
    for (const double percent : settings.latency_percentiles)
      text += fmt::format("{}p{}={:.3f}", text.empty() ? "" : ",", percent,
                          latencies.get_percentile(percent).count() / 1000.0);
    sink.add("latency_percentiles_usec_" + get_redis_name(spec), text);
  }
}

void collect_errorstats(info_sink& sink, const info_source& source) {
  for (const auto& [code, count] : source.keyspace.stats().errors) {
    sink.add(fmt::format("errorstat_{}", code), fmt::format("count={}", count));
    sink.add_sample({"errors_total", "Error replies."}, {{"code", code}}, count);
  }
}

void collect_cluster(info_sink& sink, const info_source& source) {
  sink.add("cluster_enabled", source.services.settings.cluster_enabled ? 1 : 0);
}

void collect_keyspace(info_sink& sink, const info_source& source) {
  for (std::uint32_t index = 0; index < source.keyspace.database_count(); ++index) {
    const database& db = source.keyspace.db(index);
    if (db.entries().empty())
      continue;
    const std::string number = std::to_string(index);
    sink.add("db" + number,
             fmt::format("keys={},expires={},avg_ttl={},subexpiry={}", db.entries().size(),
                         db.expiring_keys(), db.average_ttl().count(),
                         db.hashes_with_expiring_fields()));
    sink.add_sample({"keys", "Keys, job queues included."}, {{"db", number}}, db.entries().size());
    sink.add_sample({"expiring_keys", "Keys that have an expiry time."}, {{"db", number}},
                    db.expiring_keys());
  }
}

void collect_sentinel(info_sink& sink, const info_source& source) {
  const shard_view shard = get_own_shard(source.services);
  sink.add("sentinel_masters", shard.leader ? 1 : 0);
  sink.add("sentinel_tilt", 0);
  if (shard.leader)
    sink.add("master0",
             fmt::format("name={},status={},address={},slaves={},sentinels={}", shard.shard,
                         shard.has_live_leader() ? "ok" : "odown", shard.leader->to_string(),
                         shard.members.size() - 1, shard.members.size()));
}

struct info_section {
  std::string_view title;
  void (*collect)(info_sink&, const info_source&);
  bool is_default = true;
};

constexpr info_section data_port_sections[] = {{"Server", collect_server},
                                               {"Clients", collect_clients},
                                               {"Memory", collect_memory},
                                               {"Persistence", collect_persistence},
                                               {"Stats", collect_stats},
                                               {"Replication", collect_replication},
                                               {"CPU", collect_cpu},
                                               {"Actors", collect_actors},
                                               {"Jobs", collect_jobs},
                                               {"Commandstats", collect_commandstats, false},
                                               {"Errorstats", collect_errorstats},
                                               {"Latencystats", collect_latencystats, false},
                                               {"Cluster", collect_cluster},
                                               {"Keyspace", collect_keyspace}};

constexpr info_section sentinel_port_sections[] = {{"Server", collect_server},
                                                   {"Clients", collect_clients},
                                                   {"Stats", collect_stats},
                                                   {"CPU", collect_cpu},
                                                   {"Sentinel", collect_sentinel}};

} // namespace
} // namespace info_sections

void collect_info(info_sink& sink, const server_services& services, actor_keyspace& modules,
                  const client* caller, arguments section_names) {
  using namespace info_sections;
  const auto is_requested = [&](std::string_view title) {
    return std::ranges::any_of(
        section_names, [&](std::string_view name) { return equals_ignore_case(name, title); });
  };
  const bool includes_all = is_requested("ALL") || is_requested("EVERYTHING");
  const bool includes_defaults = section_names.empty() || is_requested("DEFAULT");
  const info_source source{services, services.keyspace, modules, caller};
  for (const info_section& section : source.is_sentinel_port()
                                         ? std::span<const info_section>{sentinel_port_sections}
                                         : std::span<const info_section>{data_port_sections}) {
    if (includes_all || (includes_defaults && section.is_default) ||
        is_requested(absl::AsciiStrToUpper(std::string{section.title}))) {
      sink.begin_section(section.title);
      section.collect(sink, source);
    }
  }
}

} // namespace troupe
