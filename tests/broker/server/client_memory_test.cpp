#include "broker/config/options.hpp"
#include "broker/session/client_eviction.hpp"
#include "support/catch.hpp"
#include "support/native_client.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <fmt/format.h>

namespace troupe::client_memory_test {
namespace {

TEST_CASE("maxmemory-clients disconnects the clients that use the most memory", "[client-memory]") {
  test_server server{{"maxmemory-clients", "1mb"}};
  const auto connect_with_queued_bytes = [&](std::size_t bytes, const char* exempt) {
    auto client = server.connect();
    client({"CLIENT", "NO-EVICT", exempt});
    client("MULTI");
    client({"SET", "k", std::string(bytes, 'v')});
    return client;
  };
  auto small = connect_with_queued_bytes(400'000, "OFF");
  auto large = connect_with_queued_bytes(800'000, "OFF");
  auto exempt = connect_with_queued_bytes(900'000, "ON");
  server.advance(client_eviction::interval);
  CHECK(large.was_closed());
  CHECK(small("EXEC") == "[OK]");
  CHECK(exempt("EXEC") == "[OK]");
  CHECK(small.get_info("evicted_clients") == "1");
}

TEST_CASE("maxmemory-clients counts the buffer allocated for a request that stalls",
          "[client-memory]") {
  test_server server{{"maxmemory-clients", "1mb"}};
  auto other = server.connect();
  auto stalled = server.connect();
  const std::string start =
      "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2000000\r\n" + std::string(200'000, 'v');
  stalled.send_raw(start);
  wait_until("the bytes",
             [&] { return other("CLIENT LIST").contains(fmt::format("qbuf={} ", start.size())); });
  server.advance(client_eviction::interval);
  CHECK(stalled.was_closed());
  CHECK(other.get_info("evicted_clients") == "1");
}

TEST_CASE("by default clients get what maxmemory leaves free, and a tenth of the machine",
          "[client-memory]") {
  options settings;
  settings.machine_memory_bytes = 1000;
  settings.max_memory = 500;
  CHECK(get_client_memory_limit(settings, 200) == 400);
  CHECK(get_client_memory_limit(settings, 700) == 100);
  settings.max_memory = 0;
  CHECK(get_client_memory_limit(settings, 200) == 700);
  REQUIRE(set_option(settings, "maxmemory-clients", "0"));
  CHECK(get_client_memory_limit(settings, 200) == INT64_MAX);
}

TEST_CASE("subscriptions, watches and blocking keys count as client memory", "[client-memory]") {
  test_server server{{"maxmemory-clients", "1mb"}};
  auto observer = server.connect();
  auto client = server.connect();
  const std::int64_t used_before = std::stoll(observer.get_info("used_memory"));
  std::vector<std::string> args{GENERATE("SUBSCRIBE", "PSUBSCRIBE", "WATCH", "BLPOP")};
  CAPTURE(args[0]);
  while (args.size() < 4000)
    args.push_back(std::to_string(args.size()));
  client.send(args);
  wait_until("memory usage to rise", [&] {
    return std::stoll(observer.get_info("used_memory")) > used_before + 1'500'000;
  });
  server.advance(client_eviction::interval);
  client.read_until_closed();
  CHECK(observer.get_info("evicted_clients") == "1");
  wait_until("memory usage to fall", [&] {
    server.advance(std::chrono::minutes{1});
    return std::stoll(observer.get_info("used_memory")) < used_before + 500'000;
  });
}

TEST_CASE("a reply larger than maxmemory-clients closes its client", "[client-memory]") {
  test_server server{{"maxmemory-clients", "1mb"}};
  auto client = server.connect();
  client({"SET", "k", std::string(1000, 'v')});
  std::vector<std::string> args(5000, "k");
  args[0] = "MGET";
  client.send(args);
  CHECK(client.read_until_closed() == "");
  CHECK(server.connect().get_info("evicted_clients") == "1");
}

TEST_CASE("a request whose argument count exceeds the limits is rejected at its header",
          "[client-memory]") {
  test_server server{{GENERATE("maxmemory-clients", "client-query-buffer-limit"), "1mb"}};
  auto client = server.connect();
  client.send_raw("*65537\r\n");
  CHECK_THAT(client.read_until_closed(), contains("65537 arguments exceed the limit of 65536"));
  native_client native{server.port()};
  native.send_raw({"\x94\x00\x01\xa6"
                   "EXISTS\xdd\x00\x01\x00\x01",
                   15});
  CHECK_THAT(native.read(), contains("too many elements"));
}

} // namespace
} // namespace troupe::client_memory_test
