#include "cluster/simulated_group.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <algorithm>

namespace troupe::simulation_test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t etcd = simulated_group::etcd_index;

std::uint64_t get_seed_count() {
  return get_env_or("TROUPE_TEST_LONG", "").empty() ? 24 : 2000;
}

/// Offers a write to every member every 40 ms.
void run_with_writes(simulated_group& simulation, std::chrono::milliseconds duration) {
  for (; duration > 0ms; duration -= 40ms) {
    for (simulated_member& member : simulation.members)
      member.write();
    simulation.run_for(40ms);
  }
}

bool commits_write_within(simulated_group& simulation, std::chrono::milliseconds timeout) {
  simulation.run_for(20ms);
  const std::uint64_t previous = simulation.last_serial;
  for (; timeout > 0ms; timeout -= 40ms) {
    run_with_writes(simulation, 40ms);
    if (simulation.find_serving_leader() && simulation.acknowledged.back().serial > previous)
      return true;
  }
  return false;
}

void isolate(simulated_group& simulation, std::size_t index, bool from_etcd) {
  for (std::size_t other = 0; other < simulation.members.size(); ++other)
    simulation.blocked_routes.insert({{index, other}, {other, index}});
  if (from_etcd)
    simulation.blocked_routes.insert({{index, etcd}, {etcd, index}});
}

void clear_faults(simulated_group& simulation) {
  simulation.blocked_routes.clear();
  simulation.unregistered.clear();
  for (simulated_member& member : simulation.members)
    member.is_up() ? member.set_paused(false) : member.start();
}

/// Damages at most one disk per run, and only while another member has its data.
void damage_disk(simulated_group& simulation, simulated_member& target, bool& is_disk_damaged) {
  if (target.is_up() || simulation.settings.min_copies < 2 || simulation.etcd.in_sync.size() < 2 ||
      std::exchange(is_disk_damaged, true))
    return;
  if (simulation.random.next_below(2) == 0)
    return target.erase_disk();
  target.records.resize(target.synced = simulation.random.next_below(target.synced + 1));
}

void inject_fault(simulated_group& simulation, bool& is_disk_damaged) {
  const std::size_t size = simulation.members.size();
  simulated_member* leader = simulation.find_serving_leader();
  simulated_member& target = leader != nullptr && simulation.random.next_below(2) == 0
                                 ? *leader
                                 : simulation.members[simulation.random.next_below(size)];
  switch (simulation.random.next_below(14)) {
  case 0:
    return target.is_up() ? target.crash() : target.start();
  case 1:
    if (target.is_up())
      target.crash();
    if (simulation.random.next_below(2) == 0)
      damage_disk(simulation, target, is_disk_damaged);
    return target.start();
  case 2:
    return target.set_paused(target.is_up());
  case 3:
  case 4:
    return isolate(simulation, target.index, simulation.random.next_below(2) == 0);
  case 5:
    simulation.blocked_routes.emplace(target.index, simulation.random.next_below(size));
    return;
  case 6:
    simulation.blocked_routes.insert(simulation.random.next_below(2) == 0
                                         ? std::pair{target.index, etcd}
                                         : std::pair{etcd, target.index});
    return;
  case 7:
    simulation.unregistered.insert(target.index);
    return;
  case 8:
  case 9:
    return target.transfer_leadership();
  default:
    return clear_faults(simulation);
  }
}

void run_with_faults(simulated_group& simulation) {
  bool is_disk_damaged = false;
  for (int fault = 0; fault < 40; ++fault) {
    run_with_writes(simulation,
                    std::chrono::milliseconds{
                        simulation.random.next_below(2) * simulation.random.next_below(5000) + 1});
    inject_fault(simulation, is_disk_damaged);
  }
}

/// Simulates FAILOVER TAKEOVER when only one in-sync member still has its disk.
void take_over_on_last_member(simulated_group& simulation) {
  const auto is_member = [&](const simulated_member& member) {
    return simulation.etcd.in_sync.contains(member.id);
  };
  if (simulation.etcd.in_sync.size() > 1 &&
      std::ranges::count_if(simulation.members, is_member) == 1) {
    std::ranges::find_if(simulation.members, is_member)->force_takeover();
    run_with_writes(simulation, 5s);
  }
}

/// A group with no latency spikes and all members in sync.
struct synced_group : simulated_group {
  explicit synced_group(std::uint64_t seed, std::size_t size = 3) : simulated_group(seed, size, 2) {
    has_latency_spikes = false;
    run_with_writes(*this, 3s);
    REQUIRE(etcd.in_sync.size() == size);
  }

  simulated_member& get_replica(std::size_t offset = 0) {
    return members[(find_serving_leader()->index + 1 + offset) % members.size()];
  }
};

TEST_CASE("no fault loses an acknowledged write or allows a stale read, and the group recovers",
          "[simulation]") {
  std::uint64_t epoch_sum = 0;
  for (std::uint64_t seed = get_test_seed(); seed < get_test_seed() + get_seed_count(); ++seed) {
    CAPTURE(seed);
    constexpr std::pair<std::size_t, std::size_t> configurations[] = {{3, 2}, {3, 2}, {2, 2},
                                                                      {3, 1}, {4, 2}, {5, 3}};
    const auto [size, min_copies] = configurations[seed % std::size(configurations)];
    simulated_group simulation{seed, size, min_copies};
    REQUIRE_NOTHROW(run_with_faults(simulation));
    clear_faults(simulation);
    simulation.has_latency_spikes = false;
    run_with_writes(simulation, 15s);
    take_over_on_last_member(simulation);
    REQUIRE(commits_write_within(simulation, 1s));
    REQUIRE(simulation.etcd.in_sync.size() == size);
    epoch_sum += simulation.etcd.epoch;
  }
  CHECK(epoch_sum > 3 * get_seed_count());
}

TEST_CASE("the simulation detects an early acknowledgement and a clock that runs far too slow",
          "[simulation]") {
  synced_group simulation{get_test_seed()};
  SECTION("a replica acknowledges before its sync") {
    simulation.has_latency_spikes = true;
    simulation.get_replica().acknowledges_early = true;
    CHECK_THROWS_WITH(run_with_writes(simulation, 600s), contains("has not synced"));
  }
  SECTION("the leader's clock stops") {
    simulated_member& leader = *simulation.find_serving_leader();
    isolate(simulation, leader.index, true);
    leader.clock_rate_percent = 0;
    CHECK_THROWS_WITH(run_with_writes(simulation, 10s), contains("stale read"));
  }
}

TEST_CASE("writes resume within five seconds of losing any one member", "[simulation]") {
  for (std::uint64_t seed = get_test_seed(); seed < get_test_seed() + get_seed_count(); ++seed) {
    CAPTURE(seed);
    synced_group simulation{seed};
    simulated_member& target =
        seed % 2 == 0 ? *simulation.find_serving_leader() : simulation.get_replica();
    switch (seed / 2 % 4) {
    case 0:
      target.crash();
      break;
    case 1:
      target.set_paused(true);
      break;
    default:
      isolate(simulation, target.index, seed / 2 % 4 == 2);
    }
    REQUIRE(commits_write_within(simulation, 4s));
    CHECK_FALSE(simulation.etcd.in_sync.contains(target.id));
  }
}

TEST_CASE("a group serves without etcd for as long as all in-sync members are up", "[simulation]") {
  synced_group simulation{get_test_seed()};
  for (const simulated_member& member : simulation.members) {
    simulation.blocked_routes.emplace(member.index, etcd);
    simulation.unregistered.insert(member.index);
  }
  run_with_writes(simulation, 30s);
  REQUIRE(commits_write_within(simulation, 200ms));
  simulation.get_replica().crash();
  CHECK_FALSE(commits_write_within(simulation, 30s));
  simulation.blocked_routes.clear();
  simulation.unregistered.clear();
  CHECK(commits_write_within(simulation, 4s));
  CHECK(simulation.etcd.epoch == 1);
}

TEST_CASE("only a member that has every acknowledged write is promoted", "[simulation]") {
  synced_group simulation{get_test_seed()};
  simulated_member& leader = *simulation.find_serving_leader();
  simulated_member& stale = simulation.get_replica(0);
  simulated_member& last_copy = simulation.get_replica(1);
  stale.crash();
  run_with_writes(simulation, 5s);
  leader.crash();
  last_copy.crash();
  SECTION("its disk is lost") {
    last_copy.erase_disk();
  }
  SECTION("its disk has lost the end of the log undetected") {
    last_copy.records.resize(last_copy.synced -= 10);
  }
  stale.start();
  last_copy.start();
  CHECK_FALSE(commits_write_within(simulation, 30s));
  CHECK(simulation.etcd.epoch == 1);
  leader.start();
  run_with_writes(simulation, 5s);
  take_over_on_last_member(simulation);
  CHECK(commits_write_within(simulation, 1s));
}

TEST_CASE("a planned leadership transfer waits for no lease", "[simulation]") {
  synced_group simulation{get_test_seed()};
  simulated_member& previous = *simulation.find_serving_leader();
  previous.transfer_leadership();
  CHECK(commits_write_within(simulation, 400ms));
  CHECK(simulation.find_serving_leader() != &previous);
  CHECK(simulation.etcd.in_sync.size() == 3);
}

} // namespace
} // namespace troupe::simulation_test
