// The server's binary, on the real file system.

#include "durability/state_dump.hpp"
#include "support/catch.hpp"
#include "support/server_process.hpp"

#include <fmt/core.h>

#include <csignal>
#include <fstream>

#include <sys/stat.h>
#include <unistd.h>

namespace troupe::process_test {
namespace {

namespace fs = std::filesystem;

struct test_directory {
  std::vector<std::string> make_flags(std::initializer_list<std::string> extra_flags = {}) const {
    std::vector<std::string> args{"--dir", path, "--appendonly", "yes"};
    args.insert(args.end(), extra_flags);
    return args;
  }
  /// The output of a server that fails to start on this directory.
  std::string get_startup_error() const {
    child_process process{{get_troupe_binary(), "--port", "0", "--dir", path}};
    CHECK(process.wait() == 1);
    return process.output();
  }

  temporary_directory parent;
  fs::path path = parent.path() / "data";
};

void stop(child_process& server, int signal = SIGTERM) {
  server.signal(signal);
  CHECK(server.wait() == (signal == SIGKILL ? 128 + SIGKILL : 0));
}

test_client connect_when_loaded(const server_process& server) {
  test_client client = server.connect();
  wait_until("loading to finish", [&] { return client.get_info("loading") == "0"; });
  return client;
}

/// Keeps transactions in flight, each of which counts itself in three keys.
class counting_load {
public:
  explicit counting_load(test_client client) : client_(std::move(client)) {}

  /// Returns the last count that was acknowledged, and leaves more transactions in flight.
  std::int64_t run(int transactions) {
    std::int64_t count = 0;
    for (int sent = 0; sent < transactions + depth; ++sent) {
      client_.send_raw(transaction_);
      if (sent < depth)
        continue;
      for (int line = 0; line < 4; ++line)
        client_.read();
      count = read_reply(client_).items.at(0).integer();
    }
    return count;
  }

private:
  static constexpr int depth = 40;

  test_client client_;
  std::string transaction_ =
      fmt::format("MULTI\r\nINCR count\r\nRPUSH items {}\r\nHINCRBY sums all 1\r\nEXEC\r\n",
                  std::string(300, 'x'));
};

TEST_CASE("a server that is killed under load repeatedly keeps every acknowledged write",
          "[process]") {
  const test_directory directory;
  const std::string policy = GENERATE("always", "everysec", "no");
  std::int64_t acknowledged = 0;
  for (int run_index = 0; run_index < 6; ++run_index) {
    INFO(policy << ", run " << run_index);
    server_process server{
        directory.make_flags({"--appendfsync", policy, "--auto-aof-rewrite-min-size", "64kb",
                              "--auto-aof-rewrite-percentage", "20"})};
    test_client client = connect_when_loaded(server);
    const std::int64_t count = client.call("INCRBY count 0").integer();
    CHECK(count >= acknowledged);
    CHECK(client.call("LLEN items").integer() == count);
    CHECK(client.call("HINCRBY sums all 0").integer() == count);
    counting_load load{server.connect()};
    acknowledged = load.run(300 + 171 * run_index);
    stop(server, run_index == 3 ? SIGTERM : SIGKILL);
  }
}

TEST_CASE("SIGTERM sends the reply of every write that ran, and exits cleanly", "[process]") {
  const test_directory directory;
  server_process server{directory.make_flags()};
  test_client client = server.connect();
  std::string pipeline;
  for (int count = 0; count < 500; ++count)
    pipeline += "INCR count\r\n";
  client.send_raw(pipeline);
  wait_until("the first write",
             [&] { return server.connect().get_info("rdb_changes_since_last_save") != "0"; });
  stop(server);
  const auto replies = std::ranges::count(client.read_until_closed(), ':');

  const server_process next{directory.make_flags()};
  CHECK(next.connect()("GET count") == fmt::format("\"{}\"", replies));
  CHECK_THAT(next.output(), !contains("dropped"));
}

TEST_CASE("by default a reply means synced, in a private ./troupe-data", "[process]") {
  const std::uint16_t port = find_free_port();
  const child_process server{{get_troupe_binary(), "--port", std::to_string(port)}};
  wait_until("the server to be ready", [&] { return server.output().contains("is ready"); });
  test_client client{port};
  REQUIRE(client("SAVE") == "OK");
  const fs::path directory =
      fs::read_symlink(fmt::format("/proc/{}/cwd", server.pid())) / "troupe-data";
  CHECK_THAT(server.output(),
             contains("A reply means that the write is synced to " + directory.string()));
  CHECK(fs::status(directory).permissions() == fs::perms::owner_all);
  for (const char* name : {"snapshot", "log-0000000001"})
    CHECK(fs::status(directory / name).permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("one line at start-up says what a weaker setting can lose", "[process]") {
  const auto [option, value, expected_text] =
      GENERATE(table<std::string, std::string, std::string>({
          {"--appendfsync", "everysec", "a power cut can lose about the last second"},
          {"--appendfsync", "no", "a power cut can lose what the system has not yet written"},
          {"--appendonly", "no", "promises nothing on disk"},
      }));
  const test_directory directory;
  const server_process server{directory.make_flags({option, value})};
  wait_until("the server to be ready", [&] { return server.output().contains("is ready"); });
  CHECK_THAT(server.output(), contains(expected_text));
}

TEST_CASE("a second server on a directory is rejected, and so is a repair", "[process]") {
  const test_directory directory;
  const server_process server{directory.make_flags()};
  REQUIRE(server.connect()("SET key 1") == "OK");
  CHECK_THAT(directory.get_startup_error(),
             contains("another server is using " + directory.path.string()));
  child_process repair{{get_troupe_binary(), "repair", "--dir", directory.path}};
  CHECK(repair.wait() == 1);
  CHECK_THAT(repair.output(), contains("another server"));
  CHECK(server.connect()("INCR key") == "2");
}

TEST_CASE("files belong to their directory's owner, even if root makes them", "[process]") {
  const test_directory directory;
  const uid_t owner = geteuid() == 0 ? 65534 : geteuid();
  std::filesystem::create_directories(directory.path);
  REQUIRE(chown(directory.path.c_str(), owner, -1) == 0);
  const server_process server{directory.make_flags()};
  REQUIRE(server.connect()("SAVE") == "OK");
  struct stat snapshot{};
  REQUIRE(stat((directory.path / "snapshot").c_str(), &snapshot) == 0);
  CHECK(snapshot.st_uid == owner);
}

TEST_CASE("starting without a log on a directory that has one loses nothing", "[process]") {
  const test_directory directory;
  server_process first{directory.make_flags()};
  first.connect()("SET logged 1");
  stop(first, SIGKILL);

  server_process second{directory.make_flags({"--appendonly", "no"})};
  CHECK(second.connect()("INCR logged") == "2");
  const bool saves = GENERATE(false, true);
  if (saves)
    CHECK(second.connect()("SAVE") == "OK");
  stop(second);

  const server_process third{directory.make_flags()};
  CHECK(third.connect()("GET logged") == (saves ? R"("2")" : R"("1")"));
}

TEST_CASE("a copy of the snapshot of a running server is a backup", "[process]") {
  const test_directory directory;
  const server_process server{directory.make_flags()};
  test_client client = server.connect();
  client("RPUSH jobs a b");
  client("SET session 1 EX 1000");
  const state_dump saved = dump_state(server.connect());
  REQUIRE(client("SAVE") == "OK");
  client("RPUSH jobs later");

  const test_directory other;
  fs::create_directory(other.path);
  fs::copy(directory.path / "snapshot", other.path);
  server_process restored{other.make_flags()};
  CHECK(describe_difference(saved, dump_state(restored.connect())) == "");
  CHECK(restored.connect()("RPUSH jobs c") == "3");
  stop(restored, SIGKILL);
  CHECK(server_process{other.make_flags()}.connect()("LRANGE jobs 0 -1") == R"(["a", "b", "c"])");
}

TEST_CASE("corruption prevents start-up, and troupe-server repair makes the directory loadable",
          "[process]") {
  const test_directory directory;
  server_process server{directory.make_flags()};
  for (int count = 0; count < 3; ++count)
    server.connect()("INCR count");
  stop(server);
  const fs::path segment = directory.path / "log-0000000001";
  std::fstream{segment}.seekp(3 * 4096 + 60).put('?');

  CHECK_THAT(directory.get_startup_error(),
             contains(segment.string() + " is damaged at offset 12288") &&
                 contains("troupe-server repair"));
  child_process repair{{get_troupe_binary(), "repair", "--dir", directory.path}};
  CHECK(repair.wait() == 0);
  CHECK(fs::exists(directory.path / "kept-1-log-0000000001"));
  CHECK(server_process{directory.make_flags()}.connect()("GET count") == R"("2")");
}

} // namespace
} // namespace troupe::process_test
