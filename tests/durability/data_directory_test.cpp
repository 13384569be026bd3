// What an operator can do to the data directory and the process by mistake.

#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_files.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace troupe::data_directory_test {
namespace {

namespace fs = std::filesystem;

struct directory_fixture {
  server_process& start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--dir", path, "--appendonly", "yes"});
    server.emplace(flags);
    wait_until("the server to be ready", [&] {
      if (!server->is_running())
        throw std::runtime_error{server->output()};
      return server->output().contains("is ready");
    });
    return *server;
  }

  temporary_directory parent;
  fs::path path = parent.path() / "data";
  std::optional<server_process> server;
};

TEST_CASE_METHOD(directory_fixture, "start-up logs that the directory is new", "[directory]") {
  CHECK_THAT(start().output(), contains("new, empty data directory"));
  CHECK_THAT(start().output(), !contains("new, empty data directory"));
}

TEST_CASE_METHOD(directory_fixture, "signals for log rotation do not stop the server",
                 "[directory]") {
  start().signal(GENERATE(SIGHUP, SIGUSR1, SIGUSR2));
  CHECK(server->connect()("SET key 1") == "OK");
  server->signal(SIGTERM);
  CHECK(server->wait() == 0);
}

TEST_CASE_METHOD(directory_fixture, "a removal under the running server loses nothing",
                 "[directory]") {
  const std::string name = GENERATE("", "snapshot", "log-0000000001");
  const bool is_idle = name == "snapshot";
  test_client client = start().connect();
  client("RPUSH list a");
  client("SAVE");
  client("RPUSH list b");
  fs::remove_all(path / name);
  if (!is_idle) {
    client.send("SET unacknowledged 1");
    CHECK(client.was_closed());
  }
  CHECK(server->wait() == 1);
  CHECK_THAT(server->output(), contains("was removed"));
  CHECK(start().connect()("LRANGE list 0 -1") == R"(["a", "b"])");
}

TEST_CASE_METHOD(directory_fixture, "a server whose directory is moved stops", "[directory]") {
  start().connect()("SET key 1");
  fs::rename(path, parent.path() / "moved");
  CHECK(server->wait() == 1);
  CHECK_THAT(server->output(), contains("was moved"));
  CHECK_FALSE(fs::exists(path));
  path = parent.path() / "moved";
  CHECK(start().connect()("GET key") == R"("1")");
}

TEST_CASE_METHOD(directory_fixture, "a lock on the lock file alone prevents a server from starting",
                 "[directory]") {
  fs::create_directory(path);
  const int descriptor = ::open((path / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  REQUIRE(::flock(descriptor, LOCK_EX) == 0);
  CHECK_THROWS_WITH(start(), contains("another server is using"));
  ::close(descriptor);
}

TEST_CASE_METHOD(directory_fixture, "the file that dbfilename names is a current backup",
                 "[directory]") {
  const std::vector<std::string> flags{"--dbfilename", "cache.rdb"};
  test_client client = start(flags).connect();
  for (const char* value : {"old", "new"}) {
    client({"SET", "key", value});
    REQUIRE(client("SAVE") == "OK");
  }
  const fs::path restored_path = parent.path() / "restored";
  fs::create_directory(restored_path);
  fs::copy(path / "cache.rdb", restored_path);
  path = restored_path;
  CHECK(start(flags).connect()("GET key") == R"("new")");
  CHECK(fs::equivalent(path / "cache.rdb", path / "snapshot"));
  CHECK_THROWS_WITH(start({"--dbfilename", "manifest"}), contains("reserved file name"));

  fs::remove(path / "snapshot");
  CHECK(start(flags).connect()("GET key") == R"("new")");

  path = parent.path() / "misnamed";
  fs::create_directory(path);
  fs::copy(restored_path / "cache.rdb", path / "monday.rdb");
  CHECK_THROWS_WITH(start(flags), contains("monday.rdb is a snapshot"));
}

} // namespace
} // namespace troupe::data_directory_test
