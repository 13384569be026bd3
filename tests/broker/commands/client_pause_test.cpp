#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::client_pause_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("no timer, expiry or eviction changes data during CLIENT PAUSE", "[client]") {
  test_server server{{"appendonly", "yes"}, {"maxmemory-policy", "allkeys-lru"}};
  auto client = server.connect();
  auto worker = server.connect();
  for (const char* command :
       {"SET expiring 1 PX 100", "HSET hash f 1", "HPEXPIRE hash 100 FIELDS 1 f",
        "JOB.ADD leased x LEASE 100", "JOB.TAKE QUEUES leased", "JOB.ADD delayed x DELAY 100",
        "CRON.SET ticks hourly @hourly x"})
    REQUIRE_FALSE(client.call(command).is_error());
  worker.send("JOB.TAKE BLOCK 0 QUEUES delayed");
  server.wait_until_blocked(1);
  if (GENERATE(false, true))
    check_replies(client, {{"CLIENT PAUSE 10000000 WRITE", "OK"}});
  else
    check_replies(client,
                  {{"MULTI", "OK"}, {"CLIENT PAUSE 10000000 WRITE", "QUEUED"}, {"EXEC", "[OK]"}});
  server.advance(0s);
  const std::string offset = client.get_info("master_repl_offset");

  client("CONFIG SET maxmemory 1");
  server.advance(2h);
  check_replies(client, {{"GET expiring", "nil"}, {"HGET hash f", "nil"}, {"DBSIZE", "5"}});
  CHECK(client.get_info("master_repl_offset") == offset);
  CHECK_FALSE(worker.has_input());

  client("CONFIG SET maxmemory 0");
  if (GENERATE(false, true))
    client("CLIENT UNPAUSE");
  else
    server.advance(1h);
  CHECK_THAT(worker.read(), contains("delayed"));
  server.advance(0s);
  CHECK(client("DBSIZE") == "3");
  CHECK_THAT(client("JOB.TAKE QUEUES ticks"), contains("ticks"));
  // The worker could not renew its lease during the pause.
  CHECK(client.call("QUEUE.STATS leased").at("active").integer() == 1);
}

} // namespace
} // namespace troupe::client_pause_test
