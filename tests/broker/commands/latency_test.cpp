#include "actors/metrics/statistics.hpp"
#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_server.hpp"

namespace troupe::latency_test {
namespace {

using namespace std::chrono_literals;

std::string get_latest_slow_command(test_client& client) {
  return client.call("SLOWLOG GET 1").items.at(0).items.at(3).str();
}

/// Keeps the server busy for at least 30 ms of its own clock.
const test_command slow_script{"EVAL",
                               "local function now() local t = redis.call('TIME') "
                               "return t[1] * 1e6 + t[2] end "
                               "local from = now() while now() - from < 30000 do end",
                               "0"};

TEST_CASE("the slow log keeps the latest commands, with long arguments truncated", "[slowlog]") {
  test_server server{{"slowlog-log-slower-than", "0"}, {"slowlog-max-len", "3"}};
  auto client = server.connect();
  client("CLIENT SETNAME ada");
  client("SET k v");
  const test_reply entry = client.call("SLOWLOG GET").items.at(0);
  CHECK(entry.items.at(1).integer() == server.now_ms() / 1000);
  CHECK(entry.items.at(3).str() == R"(["SET", "k", "v"])");
  CHECK_THAT(entry.items.at(4).text, starts_with("127.0.0.1:"));
  CHECK(entry.items.at(5).text == "ada");
  CHECK(client.call("SLOWLOG GET 1").items.at(0).items.at(0).integer() ==
        entry.items.at(0).integer() + 1);
  CHECK(client("SLOWLOG LEN") == "3");
  CHECK(client.call("SLOWLOG GET -1").items.size() == 3);
  CHECK(client("SLOWLOG GET -2") == "-ERR count should be greater than or equal to -1");

  std::vector<std::string> args(40, std::string(130, 'a'));
  args[0] = "DEL";
  client(args);
  CHECK_THAT(get_latest_slow_command(client),
             contains(R"x(aa... (2 more bytes)", "... (9 more arguments)"])x"));

  SECTION("a transaction's commands are logged one by one") {
    for (const char* command : {"MULTI", "GET k", "EXEC"})
      client(command);
    CHECK(get_latest_slow_command(client) == R"(["GET", "k"])");
  }
  SECTION("a blocking command is logged when it is served") {
    auto waiter = server.connect();
    waiter.send("BLPOP jobs 0");
    server.wait_until_blocked(1);
    client("RPUSH jobs 1");
    CHECK(waiter.read() == R"(["jobs", "1"])");
    CHECK(get_latest_slow_command(client) == R"(["BLPOP", "jobs", "0"])");
  }
  SECTION("the log can be truncated, reset and disabled") {
    client("CONFIG SET slowlog-log-slower-than -1 slowlog-max-len 1");
    CHECK(client("SLOWLOG LEN") == "1");
    CHECK(client("SLOWLOG RESET") == "OK");
    CHECK(client("SLOWLOG LEN") == "0");
  }
  SECTION("passwords are redacted") {
    for (const char* command :
         {"AUTH sesame", "HELLO 2 AUTH ada sesame", "CONFIG SET requirepass sesame"}) {
      client(command);
      client("AUTH sesame");
      CHECK_THAT(client("SLOWLOG GET"), contains("(redacted)") && !contains("sesame"));
    }
  }
}

TEST_CASE("a slow command is logged even when its timing is sampled", "[slowlog]") {
  const server_process server{{"--latency-monitor-threshold", "20"}};
  auto client = server.connect();
  client({"EVAL", "for i = 1, 2000 do redis.call('GET', 'k') end", "0"});
  for (int call = 0; call < 1100; ++call)
    client.send({"EVAL", "return", "0"});
  for (int call = 0; call < 1100; ++call)
    client.read();
  for (int round = 0; round < 3; ++round) {
    client("SLOWLOG RESET");
    client(slow_script);
    const auto entries = client.call("SLOWLOG GET").items;
    CHECK(std::ranges::any_of(entries, [](const test_reply& entry) {
      return entry.items[3].items[0].text == "EVAL" && entry.items[2].integer() >= 30'000;
    }));
  }
  const test_reply latest = client.call("LATENCY LATEST").items.at(0);
  CHECK(latest.items.at(0).text == "command");
  CHECK(latest.items.at(3).integer() >= 30);
  CHECK(client.call("LATENCY HISTORY command").items.at(0).items.at(1).integer() >= 20);
  CHECK_THAT(client("LATENCY GRAPH command"), contains("command - high") && contains("#####"));
  CHECK_THAT(client("LATENCY DOCTOR"), contains("SLOWLOG GET"));
  CHECK(client.call("LATENCY HISTOGRAM get").at("get").at("calls").integer() == 2000);

  client("CONFIG SET latency-monitor-threshold 0");
  CHECK(client("LATENCY RESET command unknown") == "1");
  client(slow_script);
  CHECK(client("LATENCY HISTORY command") == "[]");
  CHECK(client("LATENCY GRAPH command") == "-ERR No samples available for event 'command'");
  CHECK_THAT(client("LATENCY DOCTOR"), contains("monitoring is off"));
}

TEST_CASE("the run times of commands are reported as histograms and percentiles", "[latency]") {
  test_server server;
  auto client = server.connect();
  for (const char* command : {"SET k v", "SET k w", "CLIENT ID"})
    client(command);
  const test_reply found = client.call("LATENCY HISTOGRAM Set client get nosuchcommand");
  CHECK(found.items.size() == 4);
  CHECK(found.at("set").at("histogram_usec").items.back().integer() == 2);
  CHECK(found.at("client|id").at("calls").integer() == 1);

  CHECK(client("CONFIG SET latency-tracking-info-percentiles 0") == "OK");
  CHECK(client({"CONFIG", "SET", "latency-tracking-info-percentiles", "99.9 100"}) == "OK");
  CHECK_THAT(client("INFO latencystats"), contains("usec_set:p99.9=") && contains(",p100="));
  CHECK_THAT(client("CONFIG SET latency-tracking-info-percentiles 101"), contains("[0.0,100.0]"));
  client("CONFIG SET latency-tracking no");
  CHECK_THAT(client("INFO latencystats"), !contains("usec_set"));
}

TEST_CASE("a percentile has a relative error of at most 1/16", "[latency]") {
  latency_histogram histogram;
  for (int micros = 1; micros <= 1000; ++micros)
    histogram.add(micros * 1us, 3);
  for (const int percent : {1, 50, 99, 100}) {
    CHECK(histogram.get_percentile(percent) >= percent * 10us);
    CHECK(histogram.get_percentile(percent) <= percent * 10'625ns);
  }
  CHECK(histogram.count_below(4096ns) == 12);
}

} // namespace
} // namespace troupe::latency_test
