// The real server, on a disk that a test can stall, fill and break.

#include "durability/simulated_disk.hpp"
#include "store/disk/durability.hpp"
#include "support/catch.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <condition_variable>

namespace troupe::slow_disk_test {
namespace {

using namespace std::chrono_literals;
using action = simulated_disk::action;
using call_result = simulated_disk::call_result;

/// A server whose disk can block one kind of operation on log segments.
class gated_server {
public:
  gated_server() : server{{{"appendonly", "yes"}}, make_gated_disk()} {}
  ~gated_server() { open(); }

  /// No call blocks for longer than `timeout`.
  void close(action operation = action::sync, std::chrono::milliseconds timeout = test_timeout) {
    const std::scoped_lock lock{mutex_};
    blocked_operation_ = operation;
    timeout_ = timeout;
  }
  void open(call_result call_outcome = call_result::proceed) {
    const std::scoped_lock lock{mutex_};
    blocked_operation_.reset();
    call_outcome_ = call_outcome;
    changed_.notify_all();
  }
  void wait_for_blocked_call() const {
    wait_until("a blocked disk call", [this] { return blocked_call_count_ > 0; });
  }

private:
  std::shared_ptr<disk> make_gated_disk() {
    directory->before_call = [this](action operation, const std::string& name) {
      std::unique_lock lock{mutex_};
      if (operation != blocked_operation_ || !name.starts_with("log-"))
        return call_result::proceed;
      ++blocked_call_count_;
      changed_.wait_for(lock, timeout_, [this] { return !blocked_operation_; });
      --blocked_call_count_;
      return call_outcome_;
    };
    return directory;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<action> blocked_operation_;
  std::chrono::milliseconds timeout_{};
  call_result call_outcome_ = call_result::proceed;
  std::atomic<int> blocked_call_count_ = 0;

public:
  const std::shared_ptr<simulated_disk> directory = std::make_shared<simulated_disk>();
  test_server server;
};

/// Waits until the server has run `count` commands of this name.
void wait_for_calls(const test_server& server, const std::string& name, int count) {
  test_client observer = server.connect();
  wait_until(name + " to run", [&] {
    return observer("INFO commandstats").contains(fmt::format("cmdstat_{}:calls={},", name, count));
  });
}

TEST_CASE("a reply waits for the sync of what it shows, and for nothing else", "[slow-disk]") {
  gated_server gate;
  test_server& server = gate.server;
  test_client writer = server.connect();
  test_client other = server.connect();
  test_client subscriber = server.connect();
  subscriber("SUBSCRIBE news");
  REQUIRE(writer("MSET settled 1 deleted 2") == "OK");
  REQUIRE(writer("RPUSH names fresh") == "1");
  test_client worker = server.connect();
  worker.send("BLPOP jobs 0");
  server.wait_until_blocked(1);

  gate.close();
  writer.send("SET fresh 3");
  gate.wait_for_blocked_call();
  for (const char* line : {"DEL deleted", "RPUSH jobs job", "GET settled", "PUBLISH news after"})
    writer.send(line);
  wait_for_calls(server, "publish", 1);
  std::vector<std::pair<test_client, std::string>> readers;
  for (const auto& [line, reply] : {std::pair{"GET fresh", R"("3")"},
                                    {"EXISTS deleted", "0"},
                                    {"KEYS f*", R"(["fresh"])"},
                                    {"SORT_RO names ALPHA GET *", R"(["3"])"}})
    readers.emplace_back(server.connect(), reply).first.send(line);
  wait_for_calls(server, "get", 2);
  wait_for_calls(server, "exists", 1);
  wait_for_calls(server, "keys", 1);
  wait_for_calls(server, "sort_ro", 1);

  test_client listener = server.connect();
  listener("SUBSCRIBE alerts");
  CHECK(other("GET settled") == R"("1")");
  CHECK(other("PUBLISH alerts now") == "1");
  CHECK(listener.read() == R"(["message", "alerts", "now"])");
  CHECK_FALSE(writer.has_input());
  CHECK_FALSE(worker.has_input());
  CHECK_FALSE(subscriber.has_input());
  for (const auto& [reader, reply] : readers)
    CHECK_FALSE(reader.has_input());

  gate.open();
  for (const char* reply : {"OK", "1", "1", R"("1")", "1"})
    CHECK(writer.read() == reply);
  CHECK(worker.read() == R"(["jobs", "job"])");
  CHECK(subscriber.read() == R"(["message", "news", "after"])");
  for (auto& [reader, reply] : readers)
    CHECK(reader.read() == reply);
}

TEST_CASE("with everysec a reply does not wait for the sync, which comes within a second",
          "[slow-disk]") {
  gated_server gate;
  test_client client = gate.server.connect();
  REQUIRE(client("CONFIG SET appendfsync everysec") == "OK");
  gate.close();
  CHECK(client("SET first 1") == "OK");
  gate.server.advance(1s);
  gate.wait_for_blocked_call();
  CHECK(client("SET second 2") == "OK");
}

TEST_CASE("writers are stopped while the disk is far behind, and readers are not", "[slow-disk]") {
  gated_server gate;
  test_client observer = gate.server.connect();
  REQUIRE(observer("SET settled 1") == "OK");
  gate.close();
  const std::string megabyte(1 << 20, 'x');
  const int limit = static_cast<int>(durability{}.max_backlog_bytes / megabyte.size());
  std::vector<test_client> writers;
  for (int count = 1; count <= limit; ++count) {
    writers.emplace_back(gate.server.connect()).send({"SET", "large", megabyte});
    wait_for_calls(gate.server, "set", 1 + count);
  }
  // A client's commands run in order, so by PING's reply the server has come to the INCR.
  test_client late = gate.server.connect();
  late.send_raw("PING\r\nINCR settled\r\n");
  CHECK(late.read() == "PONG");
  CHECK(observer("GET settled") == R"("1")");

  gate.open();
  for (test_client& writer : writers)
    CHECK(writer.read() == "OK");
  CHECK(late.read() == "2");
}

TEST_CASE("after a failed sync nothing is acknowledged, and the server stops", "[faults]") {
  gated_server gate;
  test_client client = gate.server.connect();
  gate.close();
  client.send("SET first 1");
  gate.wait_for_blocked_call();
  client.send("SET second 2");
  gate.open(GENERATE(call_result::io_error, call_result::no_space));
  CHECK_THAT(gate.server.wait_for_failure(), contains("stops without acknowledging"));
  CHECK_FALSE(client.has_input());
}

TEST_CASE("a full disk rejects writes before they run, serves reads, and recovers automatically",
          "[faults]") {
  gated_server gate;
  test_client client = gate.server.connect();
  REQUIRE(client("SET spare 1") == "OK");
  gate.directory->full = true;
  const std::string item(20'000, 'x');
  std::int64_t accepted_count = 0;
  test_reply reply;
  while (!(reply = client.call({"RPUSH", "list", item})).is_error())
    REQUIRE(++accepted_count < 1000);
  CHECK_THAT(reply.text, starts_with("MISCONF the disk is full"));
  CHECK(client.call("LLEN list").integer() == accepted_count);
  wait_until("aof_last_write_status to be err",
             [&] { return client.get_info("aof_last_write_status") == "err"; });

  client("MULTI");
  client("INCR spare");
  client({"RPUSH", "list", item});
  CHECK_THAT(client("EXEC"), starts_with("-MISCONF"));
  CHECK(client("GET spare") == R"("1")");
  CHECK(client("DEL spare") == "1");
  CHECK_THAT(client("SAVE"), contains("No space left"));
  CHECK(client.get_info("rdb_last_bgsave_status") == "err");

  gate.directory->full = false;
  gate.server.advance(1s);
  wait_until("aof_last_write_status to be ok",
             [&] { return client.get_info("aof_last_write_status") == "ok"; });
  CHECK(client.call({"RPUSH", "list", item}).integer() == accepted_count + 1);
  gate.server.restart();
  CHECK(gate.server.connect().call("LLEN list").integer() == accepted_count + 1);
}

TEST_CASE("a long load answers LOADING and shows its progress", "[loading]") {
  gated_server gate;
  constexpr int keys = 48; // Each is a read of its own.
  for (int key = 0; key < keys; ++key)
    gate.server.connect()({"SET", std::to_string(key), std::string(1 << 20, 'x')});
  gate.close(action::read, 30ms);
  gate.server.restart();

  test_client client = gate.server.connect();
  CHECK_THAT(client("GET 1"), starts_with("-LOADING"));
  CHECK_THAT(client("SET 1 2"), starts_with("-LOADING"));
  CHECK(client.get_info("loading") == "1");
  const std::string loaded = client.get_info("loading_loaded_bytes");
  wait_until("progress", [&] { return client.get_info("loading_loaded_bytes") != loaded; });
  gate.open();
  wait_until("loading to finish", [&] { return client.get_info("loading") == "0"; });
  CHECK(client.call("DBSIZE").integer() == keys);
}

TEST_CASE("the unwritten log backlog causes no eviction", "[slow-disk]") {
  gated_server gate;
  test_client client = gate.server.connect();
  client("SET kept v");
  const std::int64_t limit = std::stoll(client.get_info("used_memory")) + 4'000'000;
  client(fmt::format("CONFIG SET maxmemory-policy allkeys-lru maxmemory {}", limit));

  gate.close();
  client.send(
      {"EVAL", "for i = 1, 8000 do redis.call('SET', 'k', string.rep('x', 1000)) end", "0"});
  gate.wait_for_blocked_call();
  gate.server.advance(1s);
  test_client observer = gate.server.connect();
  CHECK(std::stoll(observer.get_info("used_memory")) > limit);
  CHECK(observer.get_info("evicted_keys") == "0");
}

TEST_CASE("a keyspace event waits for the sync of its change, even an expiry", "[slow-disk]") {
  gated_server gate;
  test_client writer = gate.server.connect();
  test_client subscriber = gate.server.connect();
  writer("CONFIG SET notify-keyspace-events KA");
  writer("SET k v PX 1000");
  subscriber("SUBSCRIBE __keyspace@0__:k");

  gate.close();
  const std::string event = GENERATE("del", "expired");
  if (event == "del")
    writer.send("DEL k");
  else
    gate.server.advance(2s);
  gate.wait_for_blocked_call();
  CHECK(gate.server.connect()("PING") == "PONG");
  CHECK_FALSE(subscriber.has_input());
  gate.open();
  CHECK(read_reply(subscriber).get_texts().at(2) == event);
}

} // namespace
} // namespace troupe::slow_disk_test
