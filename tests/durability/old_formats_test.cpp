#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "store/jobs/job_rules.hpp"
#include "store/replay/replay.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

namespace troupe::old_formats_test {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t time_ms = 1'700'000'000'000;

// The commands that produced the data directory of each format.
constexpr std::string_view in_snapshot[] = {
    "SET string value",
    "SET mortal value EX 1000",
    "RPUSH short a",
    "RPUSH list a b c d e f g",
    "HSET hash a 1 b 2 c 3",
    "SADD set a b c",
    "SADD integers 1 -2",
    "ZADD zset 1 a 2.5 b 3 c 4 d",
    "EXPIRE list 2000",
    "XADD stream 1 a 1",
    "XADD stream 2 a 2",
    "XADD stream 3 b 3",
    "XGROUP CREATE stream team 0",
    "XREADGROUP GROUP team ada COUNT 2 STREAMS stream >",
    "QUEUE.CONFIG jobs RATE 5 100",
    "JOB.ADD jobs first ID a GROUP g ONCE producer 1",
    "JOB.ADD jobs second ID b AFTER jobs a UNIQUE u",
    "CRON.SET jobs nightly @daily report",
};
constexpr std::string_view in_log[] = {
    "MOVE integers 1",
    "SWAPDB 0 1",
    "COPY integers copied DB 1",
    "FLUSHDB",
    "SWAPDB 0 1",
    "DEL short",
    "PERSIST mortal",
    "EXPIRE hash 3000",
    "RENAME mortal renamed",
    "SET new value",
    "SETRANGE string 7 more",
    "LPUSH list x y",
    "RPOP list 2",
    "LINSERT list AFTER b z",
    "LSET list 0 first",
    "LREM list -1 c",
    "HSET hash d 4",
    "HDEL hash a",
    "SADD set d",
    "SREM set a",
    "ZADD zset -inf e",
    "ZREM zset a",
    "ZREMRANGEBYRANK zset 2 2",
    "ZRANGESTORE ranged zset 0 1",
    "XADD stream 4 a 4",
    "XACK stream team 1",
    "XDEL stream 3",
    "XTRIM stream MINID 2",
    "XSETID stream 9",
    "XREADGROUP GROUP team bob STREAMS stream >",
    "XGROUP DELCONSUMER stream team ada",
    "XGROUP CREATE stream other $",
    "XGROUP DESTROY stream other",
    "JOB.TAKE QUEUES jobs",
    "JOB.ACK jobs a 1700000000001 RESULT sent",
    "JOB.ADD jobs third ID c DELAY 5000 PRIORITY 3",
    "JOB.ADD jobs fourth ID d",
    "JOB.DEL jobs d",
    "CRON.SET jobs hourly @hourly ping",
    "CRON.DEL jobs nightly",
};
constexpr std::string_view in_snapshot_since_2[] = {
    "SETBIT sparse 90000000 1",
    "SETBIT sparse 7 1",
    "PFADD sketch a b c",
    "HSET timed a 1 b 2 c 3",
    "HEXPIRE timed 500 FIELDS 2 a b",
};
constexpr std::string_view in_log_since_2[] = {
    "SETBIT sparse 80000000 1",  "BITFIELD sparse SET u8 4000 77 SET u4 9000 3",
    "SETBIT dense 9 1",          "BITOP OR both sparse dense",
    "PFADD sketch d e",          "PFMERGE merged sketch",
    "HPERSIST timed FIELDS 1 a", "HEXPIRE timed 900 FIELDS 1 c",
};
constexpr std::string_view in_snapshot_since_3[] = {
    "SET dated value EXAT 1800000000",
    "HEXPIREAT timed 1800000000 FIELDS 1 b",
    "JOB.ADD flow left ID l",
    "JOB.ADD flow right ID r AT 1800000000000",
    "JOB.ADD flow sum ID s AFTER flow l AFTER flow r",
    "CRON.SET flow poll @hourly ping",
};
constexpr std::string_view in_log_since_3[] = {
    "JOB.TAKE PREFETCH 0 QUEUES flow",
    "JOB.ACK flow l 1700000000002 RESULT 1",
    "JOB.DEL flow l",
    "JOB.CANCEL flow r",
    "JOB.ADD flow old UNIQUE k",
    "JOB.TAKE QUEUES flow",
    "JOB.ADD flow new UNIQUE k REPLACE",
    "JOB.ADD other plain",
    "COPY other copy",
};
// clang-format on

void run_all(simulated_keyspace& keyspace, std::span<const std::string_view> lines) {
  for (const std::string_view line : lines)
    REQUIRE(keyspace.run({0, {line}, time_ms}).value().changed_data);
}

void make_data(simulated_keyspace& keyspace, std::uint32_t version, auto take_snapshot) {
  run_all(keyspace, in_snapshot);
  if (version >= 2)
    run_all(keyspace, in_snapshot_since_2);
  if (version >= 3)
    run_all(keyspace, in_snapshot_since_3);
  take_snapshot();
  run_all(keyspace, in_log);
  if (version >= 2)
    run_all(keyspace, in_log_since_2);
  if (version >= 3)
    run_all(keyspace, in_log_since_3);
}

fs::path fixture_path(std::uint32_t version) {
  return get_source_path(fmt::format("tests/durability/format-{}", version));
}

TEST_CASE("a data directory of every format still loads", "[formats]") {
  const std::uint32_t version = GENERATE(range<std::uint32_t>(1, format_version + 1));
  CAPTURE(version);
  simulated_disk::file_map files;
  for (const auto& entry : fs::directory_iterator{fixture_path(version)})
    files[entry.path().filename()] =
        (std::ostringstream{} << std::ifstream{entry.path()}.rdbuf()).str();
  simulated_disk directory{1, files};
  simulated_node node{directory, {}, 1, time_ms};
  REQUIRE(node.load());
  CHECK(node.notices == "");

  simulated_keyspace expected{0, time_ms};
  make_data(expected, version, [] {});
  CHECK(describe_difference(expected.dump(), node.dump()) == "");
}

TEST_CASE("a replacement that format 2 stored in a job attribute becomes a job", "[formats]") {
  using namespace std::string_view_literals;
  simulated_keyspace keyspace{0, time_ms};
  run_all(keyspace, std::to_array({"JOB.ADD q old ID a UNIQUE k"sv, "JOB.TAKE QUEUES q"sv}));
  const std::string note = record_writer{}
                               .number(time_ms)
                               .text(job_template{.payload = "new", .unique = "k"}.encode())
                               .bytes;
  effect_writer out;
  out.write(effect::job_note, {0, "q", 0}, 1, job_attribute::successor, true,
            std::string_view{note});
  REQUIRE(replayer{keyspace.keyspace().data()}.apply(out.output.get_chunks().at(0), {}));
  keyspace.get_modules().queues.resume();

  const queue_key queue{key{keyspace.keyspace().db(0), "q"}};
  REQUIRE(queue->find_successor("k") != nullptr);
  CHECK(queue->find_successor("k")->payload() == "new");
  run_all(keyspace, std::to_array({"JOB.ACK q a 1700000000001"sv}));
  CHECK(queue->count(job_state::ready) == 1);
  CHECK(queue->count_unfinished() == 1);
}

// Not a test, and run only by name: `durability-tests [write-fixture]`.
TEST_CASE("write the directory of the current format", "[.][write-fixture]") {
  const fs::path path = fixture_path(format_version);
  fs::remove_all(path);
  const auto directory = open_data_directory(path);
  simulated_node node{*directory, make_small_file_settings(sync_policy::no), 1, time_ms};
  REQUIRE(node.load());
  make_data(node, format_version, [&] {
    node.storage.get_snapshots().save(nullptr);
    node.run_until_idle();
  });
  node.storage.close(false, [](std::expected<void, error> closed) { CHECK(closed); });
  node.run_until_idle();
  fs::remove(path / reserve_name);
  fs::remove(path / lock_name);
}

} // namespace
} // namespace troupe::old_formats_test
