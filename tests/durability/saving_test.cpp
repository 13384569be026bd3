#include "durability/simulated_disk.hpp"
#include "durability/state_dump.hpp"
#include "support/catch.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

namespace troupe::saving_test {
namespace {

using namespace std::chrono_literals;

void wait_for_saves(test_client& client, int count) {
  wait_until("a snapshot", [&] { return client.get_info("rdb_saves") == std::to_string(count); });
}

TEST_CASE("SAVE, BGSAVE and BGREWRITEAOF take a snapshot that INFO and LASTSAVE report", "[save]") {
  const auto [command, reply] = GENERATE(table<std::string, std::string>({
      {"SAVE", "OK"},
      {"BGSAVE", "Background saving started"},
      {"BGSAVE SCHEDULE", "Background saving started"},
      {"BGREWRITEAOF", "Background append only file rewriting started"},
  }));
  const auto directory = std::make_shared<simulated_disk>();
  const bool with_log = GENERATE(false, true);
  test_server server{{{"appendonly", with_log ? "yes" : "no"}}, directory};
  test_client client = server.connect();
  client("MSET a 1 b 2");
  CHECK(client.get_info("rdb_changes_since_last_save") == "2");
  CHECK(client.get_info("aof_enabled") == (with_log ? "1" : "0"));
  server.advance(10s);
  CHECK(client.call("LASTSAVE").integer() == server.now_ms() / 1000 - 10);

  CHECK(client(command) == reply);
  wait_until("the snapshot to finish",
             [&] { return client.get_info("rdb_bgsave_in_progress") == "0"; });
  CHECK(client.call("LASTSAVE").integer() == server.now_ms() / 1000);
  CHECK(client.get_info("rdb_saves") == "1");
  CHECK(client.get_info("rdb_changes_since_last_save") == "0");
  CHECK(client.get_info("rdb_last_bgsave_status") == "ok");
  CHECK(client.get_info("aof_rewrite_in_progress") == "0");
  test_server restored{
      {},
      std::make_shared<simulated_disk>(
          1, simulated_disk::file_map{{"snapshot", directory->files().at("snapshot")}})};
  CHECK(restored.connect()("MGET a b") == R"(["1", "2"])");
}

TEST_CASE("a save rule needs both its time and its changes, and saves at shutdown too", "[save]") {
  test_server server{{"appendonly", "no"}, {"save", "60 2"}};
  test_client client = server.connect();
  const auto has_started = [&] {
    return client.get_info("rdb_bgsave_in_progress") == "1" || client.get_info("rdb_saves") != "0";
  };
  SECTION("the time comes last") {
    client("MSET a 1 b 2");
    server.advance(59s);
    CHECK_FALSE(has_started());
  }
  SECTION("the changes come last") {
    client("SET a 1");
    server.advance(100s);
    CHECK_FALSE(has_started());
    client("SET b 2");
  }
  server.advance(1s);
  wait_for_saves(client, 1);
  client("SET c 3");
  server.restart();
  CHECK(server.connect()("MGET a b c") == R"(["1", "2", "3"])");
}

TEST_CASE("with no log and no rules, nothing is written unless a client asks", "[save]") {
  const auto directory = std::make_shared<simulated_disk>();
  test_server server{{{"appendonly", "no"}}, directory};
  server.connect()("SET a 1");
  server.restart();
  CHECK(server.connect()("DBSIZE") == "0");
  CHECK(directory->files().empty());
}

TEST_CASE("the log is compacted automatically, so disk use follows the data and not the traffic",
          "[save]") {
  const auto directory = std::make_shared<simulated_disk>();
  test_server server{{{"appendonly", "yes"}, {"auto-aof-rewrite-min-size", "4mb"}}, directory};
  test_client client = server.connect();
  constexpr int megabytes_written = 160;
  for (int round = 0; round < megabytes_written; ++round)
    REQUIRE(client({"SET", "key", std::string(1 << 20, static_cast<char>(round))}) == "OK");
  wait_until("the last snapshot",
             [&] { return client.get_info("aof_rewrite_in_progress") == "0"; });

  std::size_t bytes = 0;
  for (const auto& [name, contents] : directory->files())
    bytes += name != "reserve" ? contents.size() : 0;
  CHECK(bytes <= (3 * 16 + 2) << 20); // At worst two segments in use, a spare, and the snapshot.
  CHECK(directory->files().at("reserve").size() <= 32 << 20);
  const state_dump before = dump_state(server.connect());
  server.restart();
  CHECK(describe_difference(before, dump_state(server.connect())) == "");
}

} // namespace
} // namespace troupe::saving_test
