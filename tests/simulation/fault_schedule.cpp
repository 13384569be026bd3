#include "simulation/fault_schedule.hpp"

#include "simulation/simulated_client.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

namespace troupe {

using namespace std::chrono_literals;

namespace {

constexpr int faults_per_schedule = 6;
constexpr std::size_t clients_per_schedule = 3;
constexpr auto recovery_timeout = 20s;

class schedule_runner {
public:
  schedule_runner(std::uint64_t seed, injected_bug bug) : group_(seed), bug_(bug) {
    for (simulated_host& host : group_.hosts) {
      host.skips_syncs = bug == injected_bug::skipped_syncs;
      host.commits_early = bug == injected_bug::early_commits;
    }
    while (clients_.size() < clients_per_schedule)
      clients_.emplace_back(group_, history_, clients_.size());
  }

  schedule_summary run() {
    simulation_context& context = group_.context;
    group_.run_for(context.draw_duration(2s));
    context.has_latency_spikes = true;
    for (int count = 0; count < faults_per_schedule; ++count) {
      inject_fault();
      group_.run_for(context.draw_duration(context.random.next_below(3) == 0 ? 5s : 500ms));
    }
    context.has_latency_spikes = false;
    end_faults();
    if (is_etcd_restored_) // The nodes have yet to read it.
      group_.run_for(2s);
    check_history();
    await_recovery();
    for (simulated_client& client : clients_)
      client.start_draining();
    if (!group_.run_until([&] { return history_.count_pending_jobs() == 0; }, recovery_timeout))
      throw simulation_failure{"lost write: {} jobs were never delivered",
                               history_.count_pending_jobs()};
    check_history();
    return {history_.count_acknowledged_writes(), get_number(group_.hosts[0], "group_epoch"),
            needed_manual_recovery_, context.now.count()};
  }

private:
  struct fault {
    std::string_view name;
    std::function<void(simulated_host&)> inject;
  };

  static std::uint64_t get_number(const simulated_host& host, std::string_view field) {
    return std::stoull(host.get_replication_field(field));
  }

  void check_history() const {
    if (!history_.get_violations().empty())
      throw simulation_failure{"{}", history_.get_violations()};
  }

  std::vector<fault> list_faults() {
    random_source& random = group_.context.random;
    auto& routes = group_.network.blocked_routes;
    constexpr std::size_t etcd = simulated_network::etcd_index;
    return {
        {"kill", &simulated_host::kill},
        {"restart", [](simulated_host& host) { host.kill(), host.start(); }},
        {"stop", &simulated_host::request_stop},
        {"pause", &simulated_host::pause},
        {"power cut", [](simulated_host& host) { host.cut_power(false); }},
        {"power cut of all hosts", [&](auto&) { cut_all_power(); }},
        {"partition", [&](simulated_host& host) { group_.isolate(host); }},
        {"one-way partition",
         [&](auto& host) {
           routes.emplace(host.index, random.next_below(simulated_group::host_count));
         }},
        {"partition from etcd", [&](auto& host) { routes.emplace(host.index, +etcd); }},
        {"clock skew", [&](simulated_host& host) { skew_clock(host); }},
        {"full disk", [](simulated_host& host) { host.data_disk->consume_free_space(); }},
        {"etcd outage", [&](auto&) { group_.etcd.is_down = true; }},
        {"etcd space alarm", [&](auto&) { group_.etcd.has_space_alarm = true; }},
        {"etcd restore", [&](auto&) { is_etcd_restored_ |= group_.etcd.restore_backup(); }},
        {"FAILOVER", [&](simulated_host& host) { group_.send_command(host, "FAILOVER"); }},
        {"BGSAVE", [&](simulated_host& host) { group_.send_command(host, "BGSAVE"); }},
    };
  }

  void inject_fault() {
    random_source& random = group_.context.random;
    if (random.next_below(4) == 0)
      group_.etcd.save_backup();
    if (random.next_below(4) == 0)
      end_faults();
    simulated_host* leader = group_.find_leader();
    simulated_host& host = leader != nullptr && random.next_below(2) == 0
                               ? *leader
                               : group_.hosts[random.next_below(simulated_group::host_count)];
    if (bug_ == injected_bug::slow_clock && leader != nullptr)
      leader->time.set_rate(1);
    const fault& next_fault = faults_[random.next_below(faults_.size())];
    spdlog::info("== {} ms: {}, host {}", group_.context.now / 1ms, next_fault.name, host.index);
    next_fault.inject(host);
  }

  void cut_all_power() {
    for (simulated_host& host : group_.hosts) {
      host.cut_power(true);
      host.start();
    }
  }

  /// Leases allow for rates that differ by 10%.
  void skew_clock(simulated_host& host) {
    host.time.set_rate(96 + static_cast<std::int64_t>(group_.context.random.next_below(9)));
    host.time.step_wall_clock(group_.context.draw_duration(48h) - 24h);
  }

  void end_faults() {
    spdlog::info("== {} ms: all faults end", group_.context.now / 1ms);
    group_.network.blocked_routes.clear();
    group_.etcd.is_down = group_.etcd.has_space_alarm = false;
    for (simulated_host& host : group_.hosts) {
      host.data_disk->set_capacity(UINT32_MAX);
      host.start();
    }
  }

  /// Whether all nodes become healthy, and two more increments are then acknowledged.
  bool wait_for_service() {
    const auto is_healthy = [this] {
      for (simulated_host& host : group_.hosts)
        host.start(); // It may have been stopping.
      return group_.is_healthy();
    };
    if (!group_.run_until(is_healthy, recovery_timeout))
      return false;
    const std::int64_t counter = history_.get_counter();
    return group_.run_until([&] { return history_.get_counter() > counter + 1 && is_healthy(); },
                            recovery_timeout);
  }

  /// The manual recovery that docs/failover.md prescribes after a restore of etcd.
  void recover_manually() {
    needed_manual_recovery_ = true;
    const auto get_log_length = [](const simulated_host& host) {
      return std::pair{get_number(host, "group_log_epoch"), get_number(host, "master_repl_offset")};
    };
    const simulated_host* leader = group_.find_leader();
    if (leader == nullptr || leader->get_replication_field("group_status") != "up")
      return group_.send_command(*std::ranges::max_element(group_.hosts, {}, get_log_length),
                                 "FAILOVER TAKEOVER");
    for (simulated_host& host : group_.hosts)
      if (host.get_replication_field("master_link_error").contains("keeps its own"))
        host.replace_disk();
  }

  void await_recovery() {
    if (wait_for_service())
      return;
    if (is_etcd_restored_)
      recover_manually();
    if (!is_etcd_restored_ || !wait_for_service())
      throw simulation_failure{"no recovery after the faults ended"};
  }

  simulated_group group_;
  const injected_bug bug_;
  const std::vector<fault> faults_ = list_faults();
  history_checker history_;
  std::deque<simulated_client> clients_;
  bool is_etcd_restored_ = false;
  bool needed_manual_recovery_ = false;
};

} // namespace

schedule_summary run_fault_schedule(std::uint64_t seed, injected_bug bug) {
  // A new thread has no pooled buffers from an earlier schedule, which would count as memory in
  // use.
  return std::async(std::launch::async, [=] { return schedule_runner{seed, bug}.run(); }).get();
}

} // namespace troupe
