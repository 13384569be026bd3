#include "broker/jobs/queue_fixture.hpp"
#include "support/test_settings.hpp"

namespace troupe::wall_clock_test {
namespace {

struct clock_fixture : queue_fixture {
  std::int64_t get_number(const std::string& command) { return client.call(command).integer(); }
  test_reply get_cron_field(std::string_view name) {
    return client.call("CRON.LIST q").items.at(0).at(name);
  }
  /// Advances the clock in one-second steps.
  void run_for(std::chrono::seconds duration) {
    for (; duration > 0s; --duration)
      server.advance(1s);
  }
};

TEST_CASE_METHOD(clock_fixture, "durations do not follow a step of the wall clock", "[time]") {
  const std::chrono::hours step{GENERATE(6, -6, 24 * 3650)};
  const auto leased_id = add("leased LEASE 1000", "leased");
  take("leased");
  client("QUEUE.CONFIG limited RATE 1 1000");
  repeat(2, "JOB.ADD limited mail");
  finish_jobs(1, "limited");
  add("delayed DELAY 1000");
  pipeline({"SET key value PX 1000", "HSET hash a 1 b 2", "HPEXPIRE hash 1000 FIELDS 1 a",
            "XADD stream 1 a 1", "XGROUP CREATE stream g 0",
            "XREADGROUP GROUP g c STREAMS stream >"});
  auto waiter = server.connect();
  waiter.send("BLPOP list 1");
  server.wait_until_blocked(1);

  server.step_wall_clock(step);
  server.advance(999ms);
  server.wait_until_blocked(1);
  CHECK(get_field(leased_id, "lease-ends-at", "leased").integer() == server.now_ms() + 1);
  CHECK(take_all("q limited leased").empty());
  check_replies(client, {{"PTTL key", "1"},
                         {"HPTTL hash FIELDS 1 a", "[1]"},
                         {"XPENDING stream g - + 1", R"([["1-0", "c", 999, 1]])"}});
  CHECK(get_number("PEXPIRETIME key") == server.now_ms() + 1);
  CHECK(std::stoll(client.call("TIME").items.at(0).text) == server.now_ms() / 1000);
  server.advance(2ms);
  CHECK(waiter.read() == "nil");
  CHECK(take_all("q limited leased") == "delayed mail leased");
  check_replies(client, {{"EXISTS key", "0"}, {"HLEN hash", "1"}});
}

TEST_CASE_METHOD(clock_fixture, "absolute timestamps follow the wall clock", "[time]") {
  const std::int64_t due_ms = server.now_ms() + 3'600'000;
  const int filler_count = GENERATE(0, 600);
  repeat(filler_count, "HSET hash filler{} 1");
  const auto id = add(fmt::format("dated AT {}", due_ms));
  add("delayed DELAY 3600000");
  pipeline({fmt::format("SET key value PXAT {}", due_ms), "HSET hash dated 1 timed 2",
            fmt::format("HPEXPIREAT hash {} FIELDS 1 dated", due_ms),
            "HEXPIRE hash 3600 FIELDS 1 timed", fmt::format("ZADD zset {} member", due_ms)});
  server.step_wall_clock(-2h);
  restart_twice();
  CHECK(get_field(id, "run-at").integer() == due_ms);
  CHECK(get_number("PEXPIRETIME key") == due_ms);
  CHECK(get_number("TTL key") == 3 * 3600);
  const test_reply first_page = client.call("JOB.LIST q delayed COUNT 1");
  CHECK(first_page.items.at(1).items.at(0).at("payload").text == "delayed");
  CHECK(client.call("JOB.LIST q delayed CURSOR " + first_page.items[0].text)
            .items.at(1)
            .items.at(0)
            .at("id")
            .text == id);

  auto waiter = server.connect();
  waiter.send("BZPOPDUE zset 0");
  server.wait_until_blocked(1);
  server.step_wall_clock(3h + 1s);
  CHECK(read_reply(waiter).items.at(1).text == "member");
  CHECK(client.get_info("expired_keys") == "1");
  CHECK(get_stat("ready") == "1");
  CHECK(get_number("HLEN hash") == filler_count + 1);
  CHECK(client("HTTL hash FIELDS 2 dated timed") == "[-2, 3600]");
}

TEST_CASE_METHOD(clock_fixture, "a restart continues durations, whatever the wall clock did",
                 "[time]") {
  server.step_wall_clock(std::chrono::hours{GENERATE(6, -6)});
  client("SET key value EX 1000");
  SECTION("while they were computed") {
    server.step_wall_clock(GENERATE(5h, -5h));
    restart(100s);
    REQUIRE(client("SAVE") == "OK");
    restart(100s);
    CHECK(get_number("TTL key") == 800);
  }
  SECTION("while the server was down") {
    server.advance(100s);
    client("SET other value");
    restart(0s, -24h * 365);
    server.step_wall_clock(24h * 365);
    CHECK(get_number("TTL key") == 900);
  }
}

TEST_CASE_METHOD(clock_fixture, "cron resumes after the wall clock was wrong for two seconds",
                 "[time][cron]") {
  const std::chrono::hours error{GENERATE(6, -6)};
  client({"CRON.SET", "q", "tick", GENERATE("* * * * * *", "@every 1s"), "run"});
  server.step_wall_clock(error);
  run_for(2s);
  if (GENERATE(false, true))
    restart(0s, -error);
  else
    server.step_wall_clock(-error);
  client("QUEUE.PURGE q ready");
  run_for(4s);
  CHECK(get_stat("ready") == "4");
}

TEST_CASE_METHOD(clock_fixture, "a wrong wall clock neither loses nor adds a run at a fixed time",
                 "[time][cron]") {
  // It is 22:13.
  client({"CRON.SET", "q", "nightly", "0 0,20 * * *", "run"});
  const std::int64_t next_ms = get_cron_field("next").integer();
  const std::chrono::hours error{GENERATE(6, -6, 24 * 400)};
  server.step_wall_clock(error);
  run_for(2s);
  client("QUEUE.PURGE q ready");
  server.step_wall_clock(-error);
  CHECK(get_stat("ready") == "0");
  CHECK(get_cron_field("next").integer() == next_ms);
  server.advance(2h);
  CHECK(get_stat("ready") == "1");
}

TEST_CASE_METHOD(clock_fixture, "a skipped run is counted, with its reason", "[time][cron]") {
  std::string reason;
  SECTION("while the server is down") {
    reason = "missed";
    client({"CRON.SET", "q", "tick", GENERATE("* * * * * *", "@every 1s"), "run"});
    restart(4s);
  }
  SECTION("while the queue is full") {
    reason = "full";
    client("QUEUE.CONFIG q MAXLEN 1");
    client({"CRON.SET", "q", "tick", "* * * * * *", "run"});
    run_for(4s);
  }
  SECTION("while the previous run is unfinished") {
    reason = "unique";
    client({"CRON.SET", "q", "tick", "* * * * * *", "run", "UNIQUE", "k"});
    run_for(4s);
  }
  CHECK(client.call("QUEUE.STATS q FULL").at("totals").at("skipped").integer() == 3);
  restart_twice();
  CHECK(get_stat("ready") == "1");
  CHECK(get_cron_field("skipped").integer() == 3);
  CHECK(get_cron_field("skip-reason").text == reason);
}

TEST_CASE_METHOD(clock_fixture,
                 "a replica whose wall clock is wrong continues its leader's durations",
                 "[time][replica]") {
  server.step_wall_clock(-1h);
  add("delayed DELAY 60000");
  add("root ID a", "parents");
  add("child ID b AFTER parents a", "children");
  client("JOB.CANCEL parents a");
  client("SET key value EX 60");
  test_server replica;
  replica.step_wall_clock(std::chrono::hours{GENERATE(6, -6)});
  auto promoted = replica.connect();
  promoted(fmt::format("REPLICAOF 127.0.0.1 {}", server.port()));
  wait_until("the leader's time", [&] { return replica.connect()("TTL key") == "60"; });

  client = replica.connect();
  REQUIRE(client("REPLICAOF NO ONE") == "OK");
  replica.advance(59s);
  CHECK(take_all().empty());
  replica.advance(1s);
  CHECK(take_all() == "delayed");
  client("JOB.RETRY parents a");
  CHECK(get_state("b", "children") == "blocked");
}

TEST_CASE_METHOD(clock_fixture,
                 "a replica's subscriber gets queue events although the leader has none",
                 "[jobs][replica]") {
  test_server replica;
  auto subscriber = replica.connect();
  subscriber(fmt::format("REPLICAOF 127.0.0.1 {}", server.port()));
  wait_until("the link", [&] { return replica.connect().get_info("master_link_status") == "up"; });
  subscriber(GENERATE("SUBSCRIBE __queue__:q", "PSUBSCRIBE __queue__:*"));
  const auto id = add("mail");
  CHECK(read_reply(subscriber).items.back().text == "ready " + id);
}

} // namespace
} // namespace troupe::wall_clock_test
