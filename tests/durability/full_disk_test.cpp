// The disk budget and the reserve, with the real commands and log on a disk of limited capacity.

#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

namespace troupe::full_disk_test {
namespace {

constexpr std::uint64_t capacity_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t large_capacity_bytes = 1000 * capacity_bytes;
const std::string payload(1000, 'x');

using reply_texts = std::vector<std::string>;

/// A node and one client that waits for each reply, so that every write takes a block of the log.
class limited_node {
public:
  explicit limited_node(std::uint64_t capacity, std::uint64_t seed = get_test_seed())
      : device(seed), seed_(seed) {
    device.set_capacity(capacity);
    start();
  }

  void start() {
    const durability settings{.min_segment_bytes = 8 * block_bytes,
                              .max_segment_bytes = 128 * block_bytes,
                              .snapshot_slice_bytes = 4 * block_bytes};
    const std::expected<void, error> loaded =
        node.emplace(device, settings, ++seed_, time_ms_).load();
    REQUIRE((loaded ? "" : loaded.error().message()) == "");
    advance_seconds(1);
  }
  void cut_power() {
    node.reset();
    device.cut_power();
  }
  void advance_seconds(int seconds) {
    for (; seconds > 0; --seconds) {
      node->catch_up(time_ms_ += 1000);
      node->storage.tick();
      node->run_until_idle();
    }
  }

  /// Returns nothing if the write is rejected. A snapshot may still be running on return.
  std::optional<reply_texts> try_command(const test_command& command) {
    step_until([&] { return !node->storage.needs_backpressure(); });
    const auto result = node->run({.commands = {command}, .time_ms = time_ms_});
    if (!result)
      return std::nullopt;
    step_until([&] { return node->is_committed(result->awaited); });
    return result->reply;
  }
  reply_texts run_command(const test_command& command) {
    auto reply = try_command(command);
    if (!reply)
      FAIL(command.args[0] << " was rejected; notices: " << node->notices);
    return std::move(reply).value();
  }
  /// Returns how many times `command` was accepted.
  int repeat_until_rejected(const test_command& command) {
    int count = 0;
    while (try_command(command))
      if (++count > 10'000)
        FAIL(command.args[0] << " is never rejected");
    return count;
  }
  void complete_jobs(int count) {
    for (; count > 0; --count) {
      const reply_texts job = run_command("JOB.TAKE QUEUES q");
      REQUIRE(run_command({"JOB.ACK", "q", job.at(1), job.at(2)}).at(0) == "OK");
    }
  }

  simulated_disk device;
  std::optional<simulated_node> node;

private:
  void step_until(const std::function<bool()>& condition) {
    while (!condition())
      if (!node->io.step())
        FAIL("the client waits, and the disk has no work");
  }

  std::uint64_t seed_;
  std::int64_t time_ms_ = 1'700'000'000'000;
};

const test_command add_job{"JOB.ADD", "q", payload};

TEST_CASE("one worker drains a queue that filled the disk, and adds resume", "[full-disk]") {
  limited_node server{capacity_bytes, get_test_seed() + GENERATE(0, 100, 200)};
  for (int round = 0; round < 2; ++round) {
    const int job_count = server.repeat_until_rejected(add_job);
    CHECK(job_count * payload.size() > capacity_bytes / 3);
    CHECK(server.node->storage.get_space_monitor().is_disk_full());
    server.complete_jobs(job_count);
    CHECK(server.run_command("JOB.TAKE QUEUES q").empty());
    server.advance_seconds(2);
    CHECK_FALSE(server.node->storage.get_space_monitor().is_disk_full());
  }
  CHECK_FALSE(server.node->notices.contains("failed"));
}

TEST_CASE("memory that the process held before the data does not change the disk budget",
          "[full-disk]") {
  const shared_bytes unrelated_memory{100 * capacity_bytes};
  limited_node server{capacity_bytes};
  server.complete_jobs(server.repeat_until_rejected(add_job));
  server.advance_seconds(2);
  CHECK(server.repeat_until_rejected(add_job) * payload.size() > capacity_bytes / 3);
}

TEST_CASE("on a full disk a job is acknowledged although its result does not fit", "[full-disk]") {
  limited_node server{capacity_bytes};
  server.repeat_until_rejected(add_job);
  const reply_texts job = server.run_command("JOB.TAKE QUEUES q");
  const std::string result(capacity_bytes, 'r');
  CHECK(server.run_command({"JOB.ACK", "q", job.at(1), job.at(2), "RESULT", result}).at(0) == "OK");
  CHECK(
      std::ranges::contains(server.run_command({"JOB.GET", "q", job[1]}),
                            "the result of 2097152 bytes was dropped, because the disk was full"));
}

TEST_CASE("on a full disk jobs can be renewed, failed, released, cancelled and deleted, and leases "
          "expire",
          "[full-disk]") {
  limited_node server{capacity_bytes};
  server.run_command("QUEUE.CONFIG q LEASE 500");
  server.repeat_until_rejected(add_job);
  const auto take_job = [&] { return server.run_command("JOB.TAKE QUEUES q"); };
  reply_texts job = take_job();
  // More log than the disk can hold, while no data is removed.
  for (std::uint64_t bytes = 0; bytes < capacity_bytes; bytes += block_bytes)
    REQUIRE(server.run_command(
                {"JOB.TOUCH", "q", job[1], job[2], "PROGRESS", std::to_string(bytes)})[0] == "OK");
  CHECK(server.run_command({"JOB.RELEASE", "q", job[1], job[2]})[0] == "OK");
  job = take_job();
  CHECK(server.run_command({"JOB.FAIL", "q", job[1], job[2], "error"})[0] == "delayed");
  CHECK(server.run_command({"JOB.CANCEL", "q", job[1]})[0] == "cancelled");
  CHECK(server.run_command({"JOB.DEL", "q", job[1]})[0] == "1");
  job = take_job();
  server.advance_seconds(1);
  CHECK(std::ranges::contains(server.run_command({"JOB.GET", "q", job[1]}), "ready"));
}

TEST_CASE("a list and a stream that filled the disk can be drained", "[full-disk]") {
  limited_node server{capacity_bytes};
  const bool is_stream = GENERATE(false, true);
  const test_command add = is_stream ? test_command{"XADD", "s", "*", "field", payload}
                                     : test_command{"RPUSH", "list", payload};
  server.run_command("XGROUP CREATE s group 0 MKSTREAM");
  for (int count = server.repeat_until_rejected(add); count > 0; --count) {
    if (is_stream) {
      const std::string id =
          server.run_command("XREADGROUP GROUP group c COUNT 1 STREAMS s >").at(1);
      REQUIRE(server.run_command({"XACK", "s", "group", id})[0] == "1");
    } else {
      REQUIRE(server.run_command("LPOP list")[0] == payload);
    }
  }
  server.run_command("XTRIM s MAXLEN 0");
  server.advance_seconds(2);
  CHECK(server.try_command(add));
}

TEST_CASE("a small disk rejects nothing while the data is small, however much is written",
          "[full-disk]") {
  limited_node server{capacity_bytes / 4};
  for (int count = 0; count < 2000; ++count)
    server.run_command({"SET", std::to_string(count % 50), payload});
  CHECK(server.node->notices == "");
}

TEST_CASE("a backlog can be drained after another program takes all free space", "[full-disk]") {
  limited_node server{large_capacity_bytes};
  const int job_count = GENERATE(10, 600);
  const bool restarts = GENERATE(false, true);
  for (int count = 0; count < job_count; ++count)
    server.run_command(add_job);
  server.node->run_until_idle();
  server.device.consume_free_space();
  if (restarts) {
    server.cut_power();
    server.start();
  }
  for (int count = 0; count < job_count; ++count) {
    server.complete_jobs(1);
    if (count % 100 == 0) {
      server.node->run_until_idle();
      server.device.consume_free_space();
    }
  }
  server.run_command("DEL q");
  server.advance_seconds(2);
  CHECK(server.try_command(add_job));
}

TEST_CASE("adds resume when another program frees its space", "[full-disk]") {
  limited_node server{capacity_bytes};
  server.repeat_until_rejected(add_job);
  server.device.set_capacity(2 * capacity_bytes);
  server.advance_seconds(1);
  CHECK(server.repeat_until_rejected(add_job) * payload.size() > capacity_bytes / 3);
}

TEST_CASE("after a power cut during a compaction, a server starts on a full disk and drains",
          "[full-disk]") {
  limited_node server{capacity_bytes, get_test_seed() + GENERATE(range(0, 4))};
  int job_count = server.repeat_until_rejected(add_job);
  for (; server.device.files()[new_snapshot_name].size() < capacity_bytes / 4; --job_count) {
    server.complete_jobs(1);
    server.node->storage.get_snapshots().save(nullptr);
  }
  server.device.consume_free_space();
  server.cut_power();
  server.start();
  server.complete_jobs(job_count);
  CHECK(server.run_command("JOB.TAKE QUEUES q").empty());
}

TEST_CASE("data that is too large for a snapshot can be deleted, and adds resume", "[full-disk]") {
  limited_node server{large_capacity_bytes};
  for (int count = 0; count < 100; ++count)
    server.run_command({"JOB.ADD", "q", std::string(10'000, 'x')});
  server.cut_power();
  std::ignore = server.device.remove(reserve_name);
  server.device.set_capacity(large_capacity_bytes - server.device.get_free_bytes() +
                             50 * block_bytes);
  server.start();
  CHECK_FALSE(server.try_command(add_job));
  server.complete_jobs(10);
  server.run_command("DEL q");
  server.advance_seconds(6);
  CHECK(server.try_command(add_job));
}

TEST_CASE("results are admitted on a full disk until they would prevent compaction",
          "[full-disk]") {
  limited_node server{capacity_bytes};
  int job_count = server.repeat_until_rejected(add_job);
  const std::string result(4 * payload.size(), 'r');
  int stored_count = 0;
  int rejected_count = 0;
  for (; job_count > 0; --job_count) {
    const reply_texts job = server.run_command("JOB.TAKE QUEUES q");
    test_command acknowledge{"JOB.ACK", "q", job.at(1), job.at(2)};
    const bool fits{
        server.node->keyspace().limits().check_write(result.size(), write_kind::stores_result)};
    if (fits)
      acknowledge.args.insert(acknowledge.args.end(), {"RESULT", result});
    ++(fits ? stored_count : rejected_count);
    REQUIRE(server.run_command(acknowledge).at(0) == "OK");
  }
  CHECK(stored_count >= 10);
  CHECK(rejected_count > 0);
  CHECK_FALSE(server.node->notices.contains("failed"));
}

TEST_CASE("a replica compacts its log to follow a leader that has the same capacity",
          "[full-disk][replica]") {
  limited_node leader{capacity_bytes};
  limited_node replica{capacity_bytes, get_test_seed() + 1000};
  std::deque<log_batch> batches;
  leader.node->storage.get_replicated_log().on_batch = [&](const log_batch& batch) {
    log_batch& copy = batches.emplace_back(batch.first, batch.records);
    for (const std::string_view piece : batch.payload.get_chunks())
      copy.payload.append(piece);
  };
  const int item_count = leader.repeat_until_rejected({"RPUSH", "list", payload});
  for (int count = 1; count < item_count; ++count)
    leader.run_command("LPOP list");

  persistence& storage = replica.node->storage;
  replay_observer no_observer;
  replayer applier{replica.node->keyspace().data(), no_observer};
  for (log_batch& batch : batches) {
    while (storage.needs_backpressure())
      REQUIRE(replica.node->io.step());
    std::string bytes;
    for (const std::string_view piece : batch.payload.get_chunks())
      bytes += piece;
    journal* log = std::exchange(replica.node->keyspace().context().log, nullptr);
    REQUIRE(applier.apply(bytes, {}));
    replica.node->keyspace().context().log = log;
    storage.get_replicated_log().append(std::move(batch));
    while (storage.get_synced_position() < log->last())
      REQUIRE(replica.node->io.step());
  }
  replica.cut_power();
  replica.start();
  CHECK(replica.run_command("LLEN list")[0] == "1");
}

} // namespace
} // namespace troupe::full_disk_test
