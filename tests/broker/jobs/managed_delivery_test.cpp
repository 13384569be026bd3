#include "broker/jobs/queue_fixture.hpp"

namespace troupe::managed_delivery_test {
namespace {

struct worker_fixture : queue_fixture {
  /// The start mode of each job taken, as digits.
  std::string take_modes(const std::string& options = "COUNT 1 PREFETCH 100 QUEUES q") {
    std::string modes;
    taken.clear();
    for (const test_reply& item : client.call("JOB.TAKE " + options).items) {
      modes += item.items.at(7).text;
      taken.emplace_back(item);
    }
    return modes;
  }

  std::vector<taken_job> taken;
};

TEST_CASE_METHOD(worker_fixture, "no job is prefetched where that would defeat a limit",
                 "[jobs][prefetch]") {
  repeat(4, "JOB.ADD q mail GROUP g");
  SECTION("without a limit, jobs are prefetched") {
    CHECK(take_modes("COUNT 2 PREFETCH 1 QUEUES q") == "001");
    CHECK(take_modes("COUNT 0 PREFETCH 9 BLOCK 0 QUEUES q") == "1");
    CHECK(take_modes("COUNT 0 PREFETCH 9 BLOCK 0 QUEUES q").empty());
    CHECK_THAT(client("JOB.TAKE COUNT 0 PREFETCH 0 QUEUES q"), starts_with("-ERR COUNT"));
  }
  SECTION("with a limit, a later queue's jobs are not prefetched either") {
    client(
        fmt::format("QUEUE.CONFIG q {}", GENERATE("RATE 9 1000", "GROUP-RATE 9 1000",
                                                  "CONCURRENCY 9", "MAX-LOST 1", "TIMEOUT 9999")));
    add("later", "other");
    CHECK(take_modes("COUNT 2 PREFETCH 9 QUEUES q other") == "00");
  }
}

TEST_CASE_METHOD(worker_fixture, "a worker is notified when to release what it has prefetched",
                 "[jobs][prefetch]") {
  add("mail");
  auto watcher = server.connect();
  watcher.send("QUEUE.WATCH q 1000");
  server.wait_until_blocked(1);
  add("mail");
  server.advance(1s);
  CHECK(watcher.read() == "nil");
  watcher.send("QUEUE.WATCH q 0");
  server.wait_until_blocked(1);
  client(GENERATE("QUEUE.PAUSE q", "QUEUE.CONFIG q GROUP-CONCURRENCY 1", "DEL q"));
  CHECK(watcher.read() == "1");
  client("QUEUE.PAUSE q");
  CHECK(watcher("QUEUE.WATCH q 0") == "1");
}

TEST_CASE_METHOD(worker_fixture, "only the job that crashes its worker ends dead",
                 "[jobs][isolation]") {
  const int max_lost = GENERATE(2, 5);
  client(fmt::format("QUEUE.CONFIG q MAX-LOST {} TIMEOUT 10000 ATTEMPTS 1", max_lost));
  add("good");
  const auto crash_id = add("crash");
  add("good");
  for (int round = 0; round < 20 && get_stat("ready") != "0"; ++round) {
    const bool is_isolated = take_modes("COUNT 3 PREFETCH 0 QUEUES q") == "2";
    if (is_isolated)
      REQUIRE(client(taken[0].format_command("TOUCH", "START")) == "OK");
    if (is_isolated && taken[0].payload == "good")
      client(taken[0].format_command("ACK"));
    restart();
    server.advance(30s);
  }
  CHECK(get_stat("done") == "2");
  CHECK(get_state(crash_id) == "dead");
  CHECK(get_field(crash_id, "lost").integer() == max_lost);
}

TEST_CASE_METHOD(worker_fixture,
                 "an isolated job that has not started may lose twice as many leases",
                 "[jobs][isolation]") {
  const auto id = add("mail");
  for (int lost = 0; lost < 10; ++lost) {
    CHECK(take_modes() == (lost < 2 ? "0" : "2"));
    server.advance(30s);
  }
  CHECK(get_state(id) == "dead");
}

TEST_CASE_METHOD(worker_fixture, "a managed delivery times out when its worker touches it",
                 "[jobs][timeout]") {
  const bool is_unique = GENERATE(false, true);
  const auto id = add(fmt::format("mail TIMEOUT 1000 BACKOFF 0 0{}", is_unique ? " UNIQUE k" : ""));
  take_modes();
  server.advance(999ms);
  CHECK(client(taken[0].format_command("TOUCH")) == "OK");
  server.advance(1ms);
  const std::string reply = client(taken[0].format_command("TOUCH"));
  if (is_unique) {
    CHECK(reply == "OK");
    CHECK(take_all().empty());
  } else {
    CHECK_THAT(reply, starts_with("-STALE"));
    CHECK(get_field(id, "errors").str() == R"(["the attempt ran past its TIMEOUT of 1000 ms"])");
  }
  CHECK(client(taken[0].format_command("ACK")) == "OK");
}

} // namespace
} // namespace troupe::managed_delivery_test
