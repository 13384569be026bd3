#include "support/script.hpp"
#include "support/temporary_directory.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <random>

namespace troupe::bitmaps_test {

namespace {

struct bitmap_fixture {
  std::int64_t get_used_memory() { return std::stoll(client.get_info("used_memory")); }

  test_server server;
  test_client client = server.connect();
};

/// Runs each command on keys that may become sparse (prefix `s`) and on dense reference keys
/// (prefix `p`), and compares the replies.
class differential_bitmap_fixture : public bitmap_fixture {
public:
  /// `%` in `command` is replaced by the key prefix.
  void compare_replies(const std::string& command) {
    CAPTURE(command);
    const auto call_with_prefix = [&](char prefix) {
      std::string expanded = command;
      std::ranges::replace(expanded, '%', prefix);
      return client.call(expanded);
    };
    const bool replies_match = call_with_prefix('s') == call_with_prefix('p');
    REQUIRE(replies_match);
  }

  /// Extends the reference key with SETRANGE first, so that the bit write cannot make it sparse.
  void write_bits(const std::string& command, int key, std::size_t last_bit) {
    if (std::cmp_less_equal(client.call(fmt::format("STRLEN p{}", key)).integer(), last_bit / 8))
      client({"SETRANGE", fmt::format("p{}", key), std::to_string(last_bit / 8),
              std::string(1, '\0')});
    compare_replies(command);
  }

  bool is_sparse(const std::string& key) {
    const std::int64_t size = client.call("STRLEN " + key).integer();
    return size > 0 && client.call("MEMORY USAGE " + key).integer() < size;
  }
};

} // namespace

TEST_CASE_METHOD(bitmap_fixture, "bits of a string are set, counted and found", "[bitmap]") {
  check_replies(client,
                {{"SETBIT k 1 1", "0"},
                 {"SETBIT k 7 1", "0"},
                 {"SETBIT k 7 1", "1"},
                 {"SETBIT k 23 0", "0"},
                 {"GET k", R"("A\x00\x00")"},
                 {"GETBIT k 999", "0"},
                 {"BITCOUNT k", "2"},
                 {"BITCOUNT k 2 -1 BIT", "1"},
                 {"BITCOUNT k 1", "-ERR syntax error"},
                 {"BITPOS k 1 2 -1 BIT", "7"},
                 {"BITPOS k 1 1", "-1"},
                 {"BITOP XOR zero k k", "3"},
                 {"BITOP NOT full zero", "3"},
                 {"BITPOS full 0", "24"},
                 {"BITPOS full 0 0 -1", "-1"},
                 {"BITOP AND full none", "0"},
                 {"EXISTS full", "0"},
                 {"SETBIT k 4294967296 1", "-ERR bit offset is not an integer or out of range"},
                 {"SETBIT k 0 2", "-ERR bit is not an integer or out of range"}});
}

TEST_CASE_METHOD(bitmap_fixture, "BITFIELD wraps, saturates or fails according to OVERFLOW",
                 "[bitmap]") {
  check_replies(
      client,
      {{"BITFIELD k SET i8 #1 127 INCRBY i8 8 1 GET u4 8", "[0, -128, 8]"},
       {"BITFIELD k OVERFLOW SAT INCRBY i8 8 -9 OVERFLOW FAIL INCRBY i8 8 -1", "[-128, nil]"},
       {"BITFIELD k SET i64 3 -1 GET u63 4", "[288230376151711744, 9223372036854775807]"},
       {"BITFIELD_RO none GET u8 4294967295", "[0]"},
       {"BITFIELD k SET u8 0 0 SET u8 4294967289 1",
        "-ERR bit offset is not an integer or out of range"},
       {"BITFIELD_RO k SET u8 0 1", "-ERR BITFIELD_RO only supports the GET subcommand"},
       {"BITFIELD_RO k GET u8 0", "[31]"}});
}

TEST_CASE("setting the maximum bit offset uses kilobytes of memory and disk", "[bitmap]") {
  const temporary_directory data_directory;
  test_server server{
      {"appendonly", "yes"}, {"dir", data_directory.path().native()}, {"maxmemory", "64mb"}};
  auto client = server.connect();
  check_replies(client, {{"SETBIT k 4294967295 1", "0"},
                         {"BITFIELD k SET u8 #1000000 65", "[0]"},
                         {"SETRANGE k 5 text", "536870912"},
                         {"COPY k copy", "1"},
                         {"SETBIT copy 0 1", "0"},
                         {"BITOP XOR changed k copy", "536870912"},
                         {"INCR k", "-ERR value is not an integer or out of range"},
                         {"SET k v IFEQ short", "nil"}});
  CHECK_THAT(client("BITOP NOT full k"), starts_with("-OOM"));
  CHECK_THAT(client("PFADD k a"), starts_with("-WRONGTYPE"));
  for (const bool from_snapshot : {false, true}) {
    if (from_snapshot)
      REQUIRE(server.connect()("SAVE") == "OK");
    server.restart();
    auto restarted_client = server.connect();
    check_replies(restarted_client, {{"STRLEN k", "536870912"},
                                     {"GETRANGE k 1000000 1000000", R"("A")"},
                                     {"BITCOUNT k", "19"},
                                     {"BITPOS k 1 1000001", "4294967295"},
                                     {"BITCOUNT changed", "1"}});
    CHECK(restarted_client.call("MEMORY USAGE k").integer() < 2000);
  }
  std::size_t snapshot_bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator{data_directory.path()})
    if (file.path().filename().string().starts_with("snapshot"))
      snapshot_bytes += file.file_size();
  CHECK(snapshot_bytes > 0);
  CHECK(snapshot_bytes < 65536);
}

TEST_CASE_METHOD(bitmap_fixture, "a sparse bitmap counts toward maxmemory until it is deleted",
                 "[bitmap]") {
  constexpr int bits = 20'000;
  const auto fill_bitmap = [&] {
    return client({"EVAL", "for n = 1, ARGV[1] do redis.call('SETBIT', 'k', n * 200000, 1) end",
                   "0", std::to_string(bits)});
  };
  REQUIRE(fill_bitmap() == "nil");
  const std::int64_t usage = client.call("MEMORY USAGE k").integer();
  CHECK(usage > bits * 16);
  CHECK(usage < bits * 80);
  const std::int64_t filled = get_used_memory();
  client("FLUSHALL SYNC");
  CHECK(filled - get_used_memory() > usage / 2);
}

TEST_CASE("the memory of a reply that expands sparse bitmaps is bounded", "[bitmap]") {
  test_server server{{"maxmemory", "8mb"}};
  auto client = server.connect();
  client("SETBIT k 800000000 1");
  CHECK(client("MGET k k k k k k k k") ==
        "-OOM reply would exceed 'maxmemory' by more than 512 MB");
  CHECK(client("GETBIT k 800000000") == "1");
}

TEST_CASE_METHOD(differential_bitmap_fixture, "sparse and dense bitmaps give identical replies",
                 "[bitmap]") {
  CAPTURE(get_test_seed());
  std::mt19937_64 random{get_test_seed()};
  const auto random_below = [&](std::size_t limit) { return random() % limit; };
  // Offsets near the boundaries of Roaring containers and their pages.
  const auto random_bit_offset = [&] {
    constexpr std::size_t boundaries[] = {40, 40, 65'536, 131'072, 1 << 22, 1 << 22, 1 << 23};
    return boundaries[random_below(std::size(boundaries))] - 40 +
           random_below(random_below(4) == 0 ? 70'000 : 80);
  };
  const auto random_text = [&] {
    return std::string(random_below(8) == 0 ? 1 + random_below(20'000) : 3,
                       "\xff"
                       "a\x01"[random_below(3)]);
  };
  int sparse_steps = 0;
  for (int step = 0; step < 1500; ++step) {
    const int key = static_cast<int>(random_below(3));
    const std::size_t bit = random_bit_offset();
    const std::size_t other = random_bit_offset();
    const char* operation = std::array{"AND", "OR", "XOR"}[random_below(3)];
    switch (random_below(12)) {
    case 0:
      write_bits(fmt::format("BITFIELD %{} INCRBY i64 {} {}", key, bit, random() / 2), key,
                 bit + 63);
      break;
    case 1:
      compare_replies(fmt::format("SETRANGE %{} {} {}", key, bit / 8, random_text()));
      break;
    case 2:
      compare_replies(
          fmt::format("BITOP {} %{} %{} %{}", operation, key, random_below(3), random_below(4)));
      break;
    case 3:
      compare_replies(random_below(3) == 0 ? fmt::format("COPY %{} %{} REPLACE", (key + 1) % 3, key)
                                           : fmt::format("APPEND %{} {}", key, random_text()));
      break;
    case 4:
      compare_replies(fmt::format("GET %{}", key));
      compare_replies(fmt::format("{} %{}", random_below(2) == 0 ? "DEL" : "BITCOUNT", key));
      break;
    default:
      write_bits(fmt::format("SETBIT %{} {} {}", key, bit, random_below(3) > 0 ? 1 : 0), key, bit);
    }
    compare_replies(fmt::format("BITCOUNT %{} {} {} BIT", key, bit, other));
    compare_replies(fmt::format("BITPOS %{} {} {} {} BIT", key, random_below(2), bit, other));
    compare_replies(fmt::format("GETRANGE %{} {} {}", key, other / 8, other / 8 + 20));
    compare_replies(fmt::format("GETBIT %{} {}", key, other));
    sparse_steps += is_sparse(fmt::format("s{}", key)) ? 1 : 0;
    REQUIRE_FALSE(is_sparse(fmt::format("p{}", key)));
  }
  CHECK(sparse_steps > 300);
  CHECK(sparse_steps < 1500);
}

} // namespace troupe::bitmaps_test
