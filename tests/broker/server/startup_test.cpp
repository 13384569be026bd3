#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_server.hpp"

#include <csignal>

#include <sys/resource.h>

namespace troupe::startup_test {

namespace {

/// Returns the output of a server that fails to start with `flags`.
std::string get_startup_error(std::vector<std::string> flags) {
  flags.insert(flags.begin(), get_troupe_binary());
  child_process server{std::move(flags)};
  wait_until("the server to exit", [&] { return !server.is_running(); });
  CHECK(server.wait() == 1);
  return server.output();
}

} // namespace

TEST_CASE("an invalid option is rejected by name", "[options]") {
  CHECK_THAT(get_startup_error({"--no-such-option", "1"}), contains("--no-such-option"));
  CHECK_THAT(get_startup_error({"--port", "65536"}), contains("--port") && contains("between"));
  CHECK_THAT(get_startup_error({"--passivate", "maybe"}), contains("'yes' or 'no'"));
  CHECK_THAT(get_startup_error({"--bind", "nonsense"}), contains("not an IP address"));
  CHECK_THAT(get_startup_error({"--port", "0", "--dir", "/dev/null/x"}), contains("/dev/null/x"));
}

TEST_CASE("flags take Redis's syntax, and CONFIG shows them", "[options]") {
  const server_process server{{"--databases", "2", "--client-output-buffer-limit", "pubsub", "1mb",
                               "1k", "5", "--hash-max-ziplist-entries", "7"}};
  auto client = server.connect();
  CHECK(client("SELECT 2") == "-ERR DB index is out of range");
  const test_reply options = client.call("CONFIG GET *");
  CHECK(options.at("client-output-buffer-limit").text == "normal 0 0 0 pubsub 1048576 1000 5");
  CHECK(options.at("hash-max-listpack-entries").text == "7");
  CHECK_THAT(client("DEBUG CRASH-ACTOR k"), contains("--enable-debug-command yes"));
}

TEST_CASE("a port in use gets an actionable error", "[options]") {
  const test_server first;
  CHECK_THAT(get_startup_error({"--port", std::to_string(first.port())}),
             contains("already in use") && contains("--port"));
}

TEST_CASE("a Unix socket serves clients, and belongs to one server at a time", "[options]") {
  const temporary_directory directory;
  const std::filesystem::path path = directory.path() / "troupe.sock";
  const auto start = [&] {
    auto server = std::make_unique<server_process>(
        std::vector<std::string>{"--unixsocket", path.string(), "--unixsocketperm", "600"});
    server->connect()("PING");
    return server;
  };
  auto server = start();
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms{0600});
  CHECK_THAT(get_startup_error({"--port", "0", "--unixsocket", path}), contains("another server"));
  server->signal(SIGKILL);
  server->wait();

  server = start();
  CHECK_THAT(test_client{path}("CLIENT INFO"), contains("flags=U"));
  server->signal(SIGTERM);
  CHECK(server->wait() == 0);
  CHECK_FALSE(std::filesystem::exists(path));
}

TEST_CASE("SHUTDOWN stops the server after the replies before it", "[options]") {
  server_process server{{"--io-threads", GENERATE("1", "3")}};
  auto worker = server.connect();
  worker.send("BLPOP jobs 0");
  auto client = server.connect();
  client.send_raw("PING\r\nSHUTDOWN NOSAVE\r\n");
  CHECK(client.read_until_closed() == "+PONG\r\n");
  CHECK(server.wait() == 0);
}

TEST_CASE("running out of file descriptors only delays new connections", "[bad-input]") {
  const server_process server;
  auto first = server.connect();
  first("SET k v");
  const rlimit file_limit{32, 32};
  REQUIRE(prlimit(server.pid(), RLIMIT_NOFILE, &file_limit, nullptr) == 0);
  std::vector<test_client> clients;
  std::generate_n(std::back_inserter(clients), 40, [&] { return server.connect(); });
  auto last = server.connect();
  last.send("GET k");
  wait_until("the warning", [&] { return server.output().contains("ulimit"); });
  CHECK(first("GET k") == R"("v")");
  clients.clear();
  CHECK(last.read() == R"("v")");
}

} // namespace troupe::startup_test
