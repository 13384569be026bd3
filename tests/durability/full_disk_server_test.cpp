// Which requests the real server admits on a full disk.

#include "durability/simulated_disk.hpp"
#include "support/catch.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

namespace troupe::full_disk_server_test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t capacity_bytes = std::uint64_t{8} << 20;

struct limited_server {
  static std::shared_ptr<simulated_disk> make_disk() {
    auto device = std::make_shared<simulated_disk>();
    device->set_capacity(capacity_bytes);
    return device;
  }

  /// Repeats `command` until it is rejected while no compaction is running.
  void fill_disk(const test_command& command) {
    for (int rejection_count = 0, count = 0; rejection_count < 2; ++count) {
      REQUIRE(count < 2000);
      const test_reply reply = client.call(command);
      rejection_count = reply.is_error() ? rejection_count + 1 : 0;
      if (!reply.is_error())
        continue;
      REQUIRE_THAT(reply.text, contains("MISCONF the disk is full"));
      server.advance(1s);
      wait_until("the compaction",
                 [&] { return client.get_info("aof_rewrite_in_progress") == "0"; });
    }
  }

  const std::string item = std::string(20'000, 'x');
  const std::shared_ptr<simulated_disk> device = make_disk();
  test_server server{{{"appendonly", "yes"}}, device};
  test_client client = server.connect();
};

TEST_CASE_METHOD(limited_server,
                 "on a full disk transactions and scripts can drain, and cannot add",
                 "[full-disk]") {
  fill_disk({"RPUSH", "list", item});
  CHECK(client.get_info("aof_last_write_status") == "err");
  const std::int64_t length = client.call("LLEN list").integer();
  client("MULTI");
  client("LPOP list");
  client("SET key value");
  CHECK_THAT(client("EXEC"), starts_with("-MISCONF"));
  CHECK_THAT(client({"EVAL", "return redis.call('SET', 'key', 'value')", "0"}),
             contains("MISCONF"));

  client("MULTI");
  client("LTRIM list 1 -1");
  client("LLEN list");
  CHECK(client("EXEC") == fmt::format("[OK, {}]", length - 1));
  const test_command consume{
      "EVAL", "redis.call('LPOP', 'list') return redis.call('INCR', 'consumed')", "0"};
  for (std::int64_t count = 1; count < length; ++count)
    REQUIRE(client(consume) == std::to_string(count));
  wait_until("writes to resume", [&] {
    server.advance(1s);
    return client("SET key value") == "OK";
  });
  CHECK(client.get_info("aof_last_write_status") == "ok");
}

TEST_CASE_METHOD(limited_server, "a script that deletes and then adds cannot prevent compaction",
                 "[full-disk]") {
  fill_disk({"EVAL", "redis.call('DEL', 'absent') return redis.call('RPUSH', 'list', ARGV[1])", "0",
             item});
  CHECK(client("SAVE") == "OK");
  for (std::int64_t count = client.call("LLEN list").integer(); count > 0; --count)
    REQUIRE(client.call("LPOP list").text == item);
}

TEST_CASE_METHOD(limited_server, "cron adds no job to a full disk, and resumes when there is space",
                 "[full-disk]") {
  client({"CRON.SET", "q", "each-second", "* * * * * *", "x"});
  fill_disk({"RPUSH", "list", item});
  const auto count_jobs = [&] { return client.call("QUEUE.STATS q").at("ready").integer(); };
  const std::int64_t job_count = count_jobs();
  server.advance(5s);
  CHECK(count_jobs() == job_count);
  client("DEL list");
  wait_until("a cron run", [&] {
    server.advance(1s);
    return count_jobs() > job_count;
  });
}

} // namespace
} // namespace troupe::full_disk_server_test
