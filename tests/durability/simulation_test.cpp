#include "durability/simulation.hpp"
#include "durability/workload.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <numeric>

namespace troupe::simulation_test {
namespace {

using action = simulated_disk::action;

constexpr std::optional<sync_policy> policies[] = {sync_policy::always, sync_policy::everysec,
                                                   sync_policy::no, std::nullopt};

/// Seeds for a quick run, or many times as many for a long one.
std::vector<std::uint64_t> make_seeds(std::uint64_t quick_count) {
  std::vector<std::uint64_t> result(quick_count * (is_long_run() ? 25 : 1));
  std::iota(result.begin(), result.end(), get_test_seed() * 1'000'000);
  return result;
}

std::uint64_t require_simulation_passes(const scenario& plan, model::state_map& state_cache) {
  auto calls = simulate(plan, state_cache);
  REQUIRE((calls ? "" : calls.error().message()) == "");
  return calls.value();
}

TEST_CASE("a power cut or an error at any disk call loses no write that was guaranteed durable",
          "[simulation]") {
  for (const std::uint64_t seed : make_seeds(1)) {
    for (const auto& sync : policies) {
      model::state_map state_cache;
      scenario plan{.seed = seed * std::size(policies) + (&sync - policies), .sync = sync};
      const std::uint64_t calls = require_simulation_passes(plan, state_cache);
      for (plan.faulty_call = 0; plan.faulty_call < calls;
           plan.faulty_call += get_sample_stride()) {
        for (const fault kind : {fault::power_cut, fault::kill, fault::io_error, fault::no_space}) {
          plan.injected = kind;
          // A quick run cuts the power at every call, and rotates through the other faults.
          if (is_long_run() || kind == fault::power_cut ||
              static_cast<std::uint64_t>(kind) == 1 + plan.faulty_call % 3)
            require_simulation_passes(plan, state_cache);
        }
      }
    }
  }
}

TEST_CASE("a clean stop on a full disk still syncs what was acknowledged", "[simulation]") {
  const std::uint64_t seed = GENERATE(range(0, 8));
  simulated_disk device{seed};
  const durability settings{.sync = sync_policy::no, .min_segment_bytes = 16 * block_bytes};
  std::optional<simulated_node> node{std::in_place, device, settings, seed, 0};
  REQUIRE(node->load());
  device.before_call = [](action operation, const std::string&) {
    return operation == action::create ? simulated_disk::call_result::no_space
                                       : simulated_disk::call_result::proceed;
  };
  const auto acknowledged = node->run({.commands = {"SET acknowledged 1"}}).value();
  node->run_until_idle();
  // The node admits a transaction without its size, and this record needs a second segment.
  const auto unwritten = node->run(
      {.commands = {"INCR count", {"SET", "large", std::string(settings.min_segment_bytes, 'x')}}});
  node->run_until_idle();
  REQUIRE(node->is_committed(acknowledged.awaited));
  REQUIRE_FALSE(node->is_committed(unwritten.value().awaited));

  bool closed = false;
  node->storage.close(false,
                      [&](const std::expected<void, error>& result) { closed = bool{result}; });
  node->run_until_idle();
  REQUIRE(closed);
  node.reset();
  device.cut_power();
  device.before_call = nullptr;
  REQUIRE(node.emplace(device, settings, seed, 0).load());
  CHECK(node->dump().keys.contains("0/acknowledged"));
}

// Found by seed 1000060 of the next test. The second add changes no job, only a deduplication
// record.
TEST_CASE("the model detects whether a power cut lost the ONCE record of a duplicate add",
          "[simulation]") {
  const bool is_receipt_synced = GENERATE(false, true);
  simulated_disk device;
  model::state_map state_cache;
  model expected{state_cache};
  std::optional<simulated_node> node;
  const auto restart_and_check = [&] {
    node.reset();
    device.cut_power();
    REQUIRE(node.emplace(device, make_small_file_settings(sync_policy::always), 1, 0).load());
    const std::expected<void, error> result = expected.check(node->dump(), 0, true);
    REQUIRE((result ? "" : result.error().message()) == "");
  };
  const auto run_command = [&](const char* line, bool is_synced) {
    const request sent{.commands = {line}};
    const auto result = node->run(sent).value();
    expected.add(sent, result);
    if (is_synced)
      node->run_until_idle();
    expected.record_replies(*node);
    return result.reply.at(0);
  };
  restart_and_check();
  run_command("JOB.ADD q first ID a", true);
  run_command("JOB.ADD q duplicate ID a ONCE producer 1", is_receipt_synced);
  restart_and_check();
  CHECK(expected.size() == (is_receipt_synced ? 2 : 1));
  CHECK(run_command("JOB.ADD q second ID b ONCE producer 1", true) ==
        (is_receipt_synced ? "a" : "b"));
  restart_and_check();
}

TEST_CASE("many crashes in a row lose no write that was guaranteed durable", "[simulation]") {
  for (const std::uint64_t seed : make_seeds(20)) {
    model::state_map state_cache;
    require_simulation_passes(
        {.seed = seed, .sync = policies[seed % std::size(policies)], .run_count = 12}, state_cache);
  }
}

/// Checks that a snapshot holds the data of `initial_request`, though `between_steps` runs between
/// its steps.
void check_snapshot(std::uint64_t seed, const request& initial_request,
                    const std::function<void(simulated_node&)>& between_steps) {
  INFO("seed " << seed);
  simulated_disk directory;
  durability settings = make_small_file_settings(sync_policy::always, false);
  settings.snapshot_slice_bytes = 512;
  simulated_node node{directory, settings, seed, 0};
  REQUIRE(node.load());
  node.run(initial_request);
  const state_dump saved = node.dump();
  node.storage.get_snapshots().save(nullptr);
  while (node.io.step() && node.storage.get_snapshots().is_saving())
    between_steps(node);
  CHECK(describe_difference(saved, node.dump()) != "");

  simulated_node restored{directory, settings, seed, 0};
  REQUIRE(restored.load());
  CHECK(describe_difference(saved, restored.dump()) == "");
}

TEST_CASE("a snapshot is point-in-time while keys and large values change", "[simulation]") {
  for (const std::uint64_t seed : make_seeds(6)) {
    workload requests{seed, 2000};
    std::int64_t time_ms = 0;
    check_snapshot(seed, requests.make_initial_request(time_ms), [&](simulated_node& node) {
      node.run(requests.next(time_ms += 10));
      node.catch_up(time_ms);
    });
  }
}

TEST_CASE("a snapshot keeps the old bytes of a large string that is overwritten in place",
          "[simulation]") {
  check_snapshot(1, {.commands = {"SETRANGE text 70000 end"}},
                 [](simulated_node& node) { node.run({.commands = {"SETRANGE text 0 later"}}); });
}

TEST_CASE("a snapshot keeps the old bits of a sparse bitmap that changes meanwhile",
          "[simulation]") {
  check_snapshot(1,
                 {.commands = {"SETBIT bits 50000000 1",
                               {"SETRANGE", "bits", "0", std::string(70'000, 'w')},
                               {"SETRANGE", "bits", "600000", std::string(900, 'a')},
                               "SETBIT bits 9000000 1"}},
                 [](simulated_node& node) {
                   node.run({.commands = {"SETBIT bits 50000000 0", "SETBIT bits 20000000 1",
                                          "SETRANGE bits 600000 later"}});
                 });
}

TEST_CASE("the simulation detects a skipped sync", "[simulation]") {
  struct skipped_sync {
    action operation;
    std::string_view name_prefix;
    std::optional<sync_policy> sync;
  };
  const skipped_sync skipped =
      GENERATE(skipped_sync{action::sync, "log-", sync_policy::always},
               skipped_sync{action::sync, "log-", sync_policy::everysec},
               skipped_sync{action::sync, "log-", sync_policy::no},
               skipped_sync{action::sync, "log.tmp", sync_policy::always},
               skipped_sync{action::sync, "snapshot.tmp", sync_policy::always},
               skipped_sync{action::sync, "snapshot.tmp", std::nullopt},
               skipped_sync{action::sync_directory, "", sync_policy::always},
               skipped_sync{action::sync_directory, "", std::nullopt});
  INFO("syncs of '" << skipped.name_prefix << "'");
  bool caught = false;
  for (std::uint64_t seed = 0; seed < 200 && !caught; ++seed) {
    model::state_map state_cache;
    scenario plan{.seed = seed, .sync = skipped.sync};
    require_simulation_passes(plan, state_cache);
    plan.should_skip_call = [&](action operation, const std::string& name) {
      return operation == skipped.operation && name.starts_with(skipped.name_prefix);
    };
    caught = !simulate(plan, state_cache);
  }
  CHECK(caught);
}

} // namespace
} // namespace troupe::simulation_test
