#include "simulation/simulated_client.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

namespace troupe::scenarios_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a leader with a full disk transfers leadership and keeps running", "[full-disk]") {
  simulated_group group{get_test_seed()};
  history_checker history;
  const simulated_client client{group, history, 1};
  REQUIRE(group.run_until([&] { return group.is_healthy(); }, 10s));
  simulated_host& first = *group.find_leader();
  first.data_disk->consume_free_space();
  REQUIRE(group.run_until([&] { return !first.is_leader(); }, 300s));

  const std::int64_t counter = history.get_counter();
  CHECK(group.run_until([&] { return history.get_counter() > counter + 10; }, 30s));
  CHECK(first.is_running());
  first.data_disk->set_capacity(UINT32_MAX);
  CHECK(group.run_until([&] { return group.is_healthy(); }, 10s));
  CHECK(history.get_violations() == "");
}

TEST_CASE("a leader whose election is undone by a restore of etcd keeps its diverged log",
          "[etcd-restore]") {
  simulated_group group{get_test_seed()};
  history_checker history;
  const simulated_client client{group, history, 1};
  REQUIRE(group.run_until([&] { return group.is_healthy() && history.get_counter() > 0; }, 20s));
  simulated_host& first = *group.find_leader();
  group.etcd.save_backup();
  group.send_command(first, "FAILOVER");
  while ((group.find_leader() == nullptr || first.is_leader()) && group.context.now < 30s)
    group.run_for(50us);
  simulated_host& second = *group.find_leader();
  REQUIRE(&second != &first);
  second.pause();
  group.etcd.restore_backup();

  group.run_for(1s);
  const std::int64_t counter = history.get_counter();
  REQUIRE(group.run_until([&] { return history.get_counter() > counter + 1; }, 30s));
  second.start();
  group.run_for(5s);
  CHECK_THAT(second.get_replication_field("master_link_error"), contains("outdated state"));
  second.replace_disk();
  CHECK(group.run_until([&] { return group.is_healthy(); }, 10s));
  CHECK(history.get_violations() == "");
}

} // namespace
} // namespace troupe::scenarios_test
