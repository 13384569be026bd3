#include "durability/simulated_disk.hpp"
#include "durability/workload.hpp"
#include "store/base/relocator.hpp"
#include "store/keys/defragmentation_pass.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

namespace troupe::defragmentation_test {
namespace {

TEST_CASE("moving memory between commands and snapshot slices changes no data", "[defragment]") {
  constexpr std::int64_t time_ms = 1'700'000'000'000;
  const std::uint64_t scale = GENERATE(4, 40, 600);
  CAPTURE(scale);
  simulated_disk data_disk;
  simulated_keyspace expected{get_test_seed(), time_ms};
  std::optional<simulated_node> node;
  node.emplace(data_disk, make_small_file_settings(sync_policy::no), get_test_seed(), time_ms);
  REQUIRE(node->load());
  random_source random{get_test_seed()};
  relocator mover{[&](const void* /*block*/) { return random.next_below(4) != 0; }};
  std::optional<defragmentation_pass> pass;
  workload requests{get_test_seed(), scale};
  for (int round = 0; round < 1500; ++round) {
    const request next =
        round % 300 == 0 ? requests.make_initial_request(time_ms) : requests.next(time_ms);
    REQUIRE(node->run(next).value().reply == expected.run(next).value().reply);
    for (std::uint64_t step_count = random.next_below(8); step_count > 0; --step_count)
      if (!pass || !pass->run_step())
        pass.emplace(node->keyspace().data(), mover);
    if (round % 200 == 0)
      node->storage.get_snapshots().save(nullptr);
    node->io.step();
  }
  CHECK(mover.get_moved_count() > 1000);
  CHECK(describe_difference(expected.dump(), node->dump()) == "");
  node->run_until_idle();
  node.emplace(data_disk, make_small_file_settings(sync_policy::no), get_test_seed(), time_ms);
  REQUIRE(node->load());
  CHECK(describe_difference(expected.dump(), node->dump()) == "");
}

} // namespace
} // namespace troupe::defragmentation_test
