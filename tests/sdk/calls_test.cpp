// Timeouts, watches and argument checks of the C++ client.

#include "../../clients/cpp/src/call_timer.hpp"
#include "sdk/fixture.hpp"

#include <netinet/in.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

namespace troupe {
namespace {

using namespace std::chrono_literals;

template <class Function>
auto run_on_other_thread(Function function) {
  return std::async(std::launch::async, function).get();
}

TEST_CASE_METHOD(sdk_fixture, "a WATCH guards only the transaction of its own thread", "[sdk]") {
  client.call("SELECT", 5);
  client.call("WATCH", "a");
  client.call("SET", "a", "changed");
  const auto results = run_on_other_thread([&] {
    client.call("UNWATCH");
    client.call_async("SET", "b", 10);
    return client.transaction({{"INCR", "b"}});
  });
  CHECK(results.value().at(0).integer() == 11);
  client.call("SELECT", 6);
  CHECK(run_on_other_thread([&] { return client.transaction({{"INCR", "b"}}); })->at(0).integer() ==
        1);
  CHECK_FALSE(client.transaction({{"SET", "a", "overwritten"}}));
}

TEST_CASE_METHOD(sdk_fixture, "a thread's watch ends with the thread", "[sdk]") {
  std::jthread{[&] { client.call("WATCH", "a"); }}.join();
  client.call("SET", "a", 1);
  CHECK(client.transaction({{"INCR", "a"}}).value().at(0).integer() == 2);
}

TEST_CASE_METHOD(sdk_fixture, "threads that share a client lose no update under WATCH", "[sdk]") {
  client.call("SET", "n", 0);
  const auto increment_counter = [&] {
    for (int committed_count = 0; committed_count < 50;) {
      client.call_async("WATCH", "n");
      const int current = std::stoi(client.call("GET", "n").string());
      committed_count += client.transaction({{"SET", "n", current + 1}}) ? 1 : 0;
    }
  };
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads)
      thread = std::jthread{increment_counter};
  }
  CHECK(client.call("GET", "n").string() == "200");
}

TEST_CASE_METHOD(sdk_fixture, "a raw JOB.ADD is resent only if ID is one of its options", "[sdk]") {
  client.call("PING");
  test_client administrator = server.connect();
  administrator("CLIENT PAUSE 60000 WRITE");
  auto with_id = client.call_async("JOB.ADD", "mail", "x", "GROUP", "g", "id", "mine");
  auto with_group = client.call_async("JOB.ADD", "mail", "ID", "GROUP", "ID");
  CHECK_FALSE(with_id.wait_for(1ms));
  wait_until("the add to be paused",
             [&] { return administrator.get_info("blocked_clients") == "1"; });
  administrator("CLIENT KILL TYPE normal");
  administrator("CLIENT UNPAUSE");
  CHECK(with_id.get().string() == "mine");
  CHECK_THROWS_AS(with_group.get(), sdk::outcome_unknown);
}

TEST_CASE_METHOD(sdk_fixture, "a timeout names the command and the duration", "[sdk]") {
  CHECK(sdk::client_options{}.call_timeout == 30s);
  const sdk::client client_with_timeout{get_url(server) + "?call-timeout=700"};
  const sdk::client client_without_timeout{get_url(server) + "?call-timeout=0"};
  client_with_timeout.call("PING");
  client_without_timeout.call("PING");
  server.signal(SIGSTOP);
  auto pending = client_without_timeout.call_async("INCR", "n");
  const auto started_at = std::chrono::steady_clock::now();
  auto timed_out = client_with_timeout.call_async("GET", "a");
  // Later requests, which the frozen server's kernel accepts, do not extend the timeout.
  while (!timed_out.wait_for(10ms) && std::chrono::steady_clock::now() - started_at < test_timeout)
    client_with_timeout.call_async("PING");
  REQUIRE(timed_out.is_ready());
  CHECK(std::chrono::steady_clock::now() - started_at >= 700ms);
  CHECK_THROWS_WITH(timed_out.get(), starts_with("UNKNOWN GET") && contains("timeout of 700 ms"));
  server.signal(SIGCONT);
  CHECK(pending.get().integer() == 1);
}

TEST_CASE("an upload times out only when it stops making progress", "[sdk]") {
  const sdk::detail::command_table commands;
  sdk::detail::call_timer timer{1s, commands}; // It ticks every 100 ms.
  const sdk::detail::call_ptr upload = sdk::detail::make_call(
      {"SET"}, sdk::detail::idempotence::non_retryable, sdk::detail::ignore_result);
  upload->end_offset = 1000;
  const auto count_expired_calls = [&](std::int64_t acknowledged_bytes) {
    return timer.run_tick({&upload, 1}, acknowledged_bytes, INT64_MAX).expired_calls.size();
  };
  for (int acknowledged_bytes = 1; acknowledged_bytes <= 100; ++acknowledged_bytes)
    REQUIRE(count_expired_calls(acknowledged_bytes) == 0);
  for (int tick_count = 1; tick_count < 10; ++tick_count)
    REQUIRE(count_expired_calls(100) == 0);
  CHECK(count_expired_calls(100) == 1);
}

TEST_CASE_METHOD(sdk_fixture, "an idempotent call is sent at most 8 times", "[sdk]") {
  client.call("PING");
  test_client administrator = server.connect();
  administrator("CLIENT PAUSE 60000 WRITE");
  auto pending_id = mail.add_async("x");
  for (int send_count = 1; send_count <= 8; ++send_count) {
    wait_until("the add to be paused",
               [&] { return administrator.get_info("blocked_clients") == "1"; });
    REQUIRE_FALSE(pending_id.is_ready());
    const std::string connection_count = administrator.get_info("total_connections_received");
    administrator("CLIENT KILL TYPE normal");
    wait_until("a reconnect", [&] {
      return administrator.get_info("total_connections_received") != connection_count;
    });
  }
  CHECK_THROWS_AS(pending_id.get(), sdk::outcome_unknown);
}

/// A listening socket whose first connection gets scripted replies.
class mock_server {
public:
  mock_server() {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    REQUIRE(::bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(::listen(listener_, 1) == 0);
  }
  mock_server(const mock_server&) = delete;
  mock_server& operator=(const mock_server&) = delete;
  ~mock_server() {
    ::close(peer_);
    ::close(listener_);
  }

  /// Reads until the request `command` has arrived, then replies to request `id`.
  void send_reply(std::string_view command, char id, const std::string& error_and_result) {
    if (peer_ < 0)
      peer_ = ::accept(listener_, nullptr, nullptr);
    for (char byte = 0; !input_.contains(command); input_ += byte)
      REQUIRE(::read(peer_, &byte, 1) == 1);
    const std::string reply = std::string{"\x94\x01"} + id + error_and_result;
    CHECK(::write(peer_, reply.data(), reply.size()) == std::ssize(reply));
  }

  const std::uint16_t port = find_free_port();

private:
  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int peer_ = -1;
  std::string input_;
};

/// The MessagePack of an error with an empty message, and of a nil result.
std::string encode_error_reply(const std::string& code) {
  return std::string{'\x92', static_cast<char>(0xa0 + code.size())} + code + "\xa0\xc0";
}

TEST_CASE("a server without COMMAND PROPERTIES is reported as too old", "[sdk]") {
  mock_server server;
  const sdk::client client{sdk::client_options{.port = server.port}};
  auto pending_reply = client.call_async("PING");
  server.send_reply("PROPERTIES", 1, encode_error_reply("ERR"));
  CHECK_THROWS_WITH(pending_reply.get(), starts_with("INCOMPATIBLE") && contains("too old"));
}

TEST_CASE("a call waits for a loading server until the connect timeout", "[sdk]") {
  mock_server server;
  sdk::client_options options{.port = server.port};
  options.connection_wait = 1s;
  const sdk::client client{options};
  auto pending_reply = client.call_async("GET", "k");
  server.send_reply("PROPERTIES", 1, encode_error_reply("NOAUTH"));
  server.send_reply("HELLO", 2, encode_error_reply("NOAUTH"));
  server.send_reply("PING", 3, encode_error_reply("LOADING"));
  CHECK_THROWS_WITH(pending_reply.get(), starts_with("UNAVAILABLE") && contains("LOADING"));
}

TEST_CASE("command properties are fetched after a later AUTH", "[sdk]") {
  const server_process server{{"--requirepass", "secret"}};
  const sdk::client client{get_url(server) + "?call-timeout=500"};
  CHECK_THROWS_WITH(client.get_limits(), starts_with("NOAUTH"));
  client.call("AUTH", "secret");
  CHECK(client.get_limits().max_name_bytes == 1024);
  CHECK(client.call("BLPOP", "absent", 1).is_nil());
}

TEST_CASE_METHOD(sdk_fixture, "an invalid argument is an error that names it", "[sdk]") {
  const auto parse_url = sdk::client_options::from_url;
  CHECK_THROWS_WITH(parse_url("troupe://h?call-timout=5"), contains(R"(parameter "call-timout")"));
  CHECK_THROWS_WITH(parse_url("troupe://h?call-timeout=5s"), contains("call-timeout must be"));
  CHECK_THROWS_WITH(parse_url("troupe://h?shard="), contains("shard must not be empty"));
  CHECK_THROWS_WITH(parse_url("troupe://ada:12?secret@h"), !contains("secret"));
  CHECK_THROWS_WITH(sdk::client(sdk::client_options{.port = server.port(), .call_timeout = -1s}),
                    contains("call_timeout") && contains("-1000"));
  CHECK_THROWS_WITH(sdk::client(sdk::client_options{.port = server.port(), .ca_file = "ca.pem"}),
                    contains("require the option tls"));
  CHECK_THROWS_WITH(client.subscribe({}), "channels must not be empty");
  CHECK_THROWS_WITH(client.call_each({"WATCH", "a"}), contains("call_each"));
  CHECK_THROWS_WITH(mail.add_async("x", {.attempts = 0}), "attempts must be at least 1, not 0");
  CHECK_THROWS_WITH(mail.add_async("x", {.delay = -5ms}), starts_with("delay") && contains("-5"));
  CHECK_THROWS_WITH(mail.add_async("x", {.backoff = {{2s, 1s}}}), starts_with("backoff.max"));
  CHECK_THROWS_WITH(mail.add_async("x", {.regardless = true}),
                    contains("requires the option after"));
  CHECK_THROWS_WITH(mail.wait_async("a", -1s), starts_with("timeout"));
  const auto handler = [](sdk::job&) {};
  CHECK_THROWS_WITH((sdk::worker{client, {}, handler}), "queues must not be empty");
  CHECK_THROWS_WITH((sdk::worker{client, {"q"}, handler, {.concurrency = 0}}),
                    starts_with("concurrency"));
  CHECK_THROWS_WITH((sdk::worker{client, {"q"}, handler, {.grace = -1s}}), starts_with("grace"));
}

} // namespace
} // namespace troupe
