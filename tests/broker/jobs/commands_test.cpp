#include "broker/jobs/queue_fixture.hpp"

#include <set>

namespace troupe::job_commands_test {

TEST_CASE_METHOD(queue_fixture, "an invalid job option is named in the error, and changes nothing",
                 "[jobs]") {
  const std::pair<std::string, std::string> cases[] = {
      {"JOB.ADD q p SOON", "unknown option 'SOON' for JOB.ADD"},
      {"JOB.ADD q p DELAY", "option DELAY requires 1 value"},
      {"JOB.ADD q p BACKOFF 1", "option BACKOFF requires 2 values"},
      {"JOB.TAKE COUNT 1 count 2 QUEUES q", "option COUNT is repeated"},
      {"JOB.TAKE COUNT 1 BLOCK", "option BLOCK requires 1 value"},
      {"JOB.ADD q p MAXLEN 1", "unknown option 'MAXLEN' for JOB.ADD"},
      {"JOB.ADD q p DELAY 1 AT 1", "DELAY and AT"},
      {"JOB.ADD q p DELAY 9223372036854775807", "DELAY must be"},
      {"JOB.ADD q p AT -1", "AT must be"},
      {"JOB.ADD q p PRIORITY 2147483648", "PRIORITY must be"},
      {"JOB.ADD q p LEASE 0", "LEASE must be"},
      {"JOB.ADD q p ATTEMPTS 0", "ATTEMPTS must be"},
      {"JOB.ADD q p TTL 1 ttl 2", "option TTL is repeated"},
      {"JOB.ADD q p BACKOFF 2 1", "BACKOFF max 1 is less than base 2"},
      {"JOB.ADD q p REPLACE", "REPLACE must come right after UNIQUE"},
      {"JOB.ADD q p UNIQUE k REPLACE DEBOUNCE 1", "DEBOUNCE must come"},
      {"JOB.ADD q p UNIQUE k DEBOUNCE 1 DELAY 1", "DEBOUNCE and DELAY"},
      {"JOB.ADD q p UNIQUE k REPLACE AFTER q a", "REPLACE and AFTER"},
      {"JOB.ADD q p REGARDLESS", "REGARDLESS requires AFTER"},
      {"JOB.ADD q p ID @7", "ID cannot be"},
      {"JOB.ADD q p GROUP " + std::string(1025, 'g'), "GROUP must be at most 1024"},
      {"JOB.TAKE COUNT 0 QUEUES q", "COUNT must be"},
      {"JOB.TAKE BLOCK -1 QUEUES q", "BLOCK must be"},
      {"JOB.TAKE COUNT 1", "QUEUES and at least one"},
      {"JOB.ACK q a token", "the token must be"},
      {"JOB.FAIL q a 1 no FATAL DELAY 1", "FATAL and DELAY"},
      {"JOB.TOUCH q a 1 PROGRESS " + std::string(65537, 'p'), "PROGRESS must be at most"},
      {"JOB.LIST q sleeping", "'sleeping' is not a job state"},
      {"JOB.LIST q ready CURSOR 7", "CURSOR must be"},
      {"QUEUE.CONFIG q CONCURRENCY 1 RATE 5 0", "RATE needs both"},
      {"CRON.SET q n @daily p ID a", "unknown option 'ID' for CRON.SET"},
      {"CRON.SET q n @never p", ""},
      {"CRON.SET q n @daily p TZ Mars/Olympus", ""},
  };
  for (const auto& [command, expected_error] : cases)
    CHECK_THAT(client(command), starts_with("-ERR " + expected_error));
  CHECK(client({"JOB.ADD", "q", "p", "ID", ""}) == "-ERR ID must not be empty");
  check_replies(client, {{"JOB.TAKE QUEUES q", "[]"}, {"QUEUE.RESUME q", "OK"}, {"DBSIZE", "0"}});

  add("mail");
  client("SET text v");
  CHECK_THAT(client("JOB.TAKE QUEUES q text"), starts_with("-WRONGTYPE"));
  CHECK(get_stat("ready") == "1");
}

TEST_CASE_METHOD(queue_fixture, "retries back off exponentially, with jitter, up to a maximum",
                 "[jobs]") {
  const auto id = add("mail BACKOFF 1000 16000");
  std::set<std::int64_t> max_delays;
  for (const std::int64_t max_ms : {2'000, 4'000, 8'000, 16'000, 16'000, 16'000, 16'000}) {
    client(take().format_command("FAIL", "no"));
    const std::int64_t delay_ms = get_field(id, "run-at").integer() - server.now_ms();
    CHECK((delay_ms >= max_ms / 2 && delay_ms <= max_ms));
    max_delays.insert(delay_ms);
    server.advance(std::chrono::milliseconds{delay_ms});
  }
  CHECK(max_delays.size() > 4);
}

TEST_CASE_METHOD(queue_fixture, "a delay never ends early, and TTL ends with the first delivery",
                 "[jobs]") {
  server.advance(900us);
  const auto id = add("mail DELAY 10 TTL 100");
  server.advance(9'999us);
  CHECK(take_all().empty());
  server.advance(101us);
  client(take().format_command("RELEASE", "DELAY 1000"));
  server.advance(1s);
  CHECK(get_state(id) == "ready");
}

TEST_CASE_METHOD(queue_fixture, "a queue's settings are its jobs' defaults and its limits",
                 "[jobs]") {
  client("QUEUE.CONFIG q MAXLEN 2 LEASE 500 PRIORITY 4 RATE 9 100");
  client("QUEUE.PAUSE q");
  const auto id = add("plain ID a");
  add("own LEASE 70");
  CHECK_THAT(client("JOB.ADD q more"), starts_with("-QUEUEFULL"));
  CHECK(add("again ID a") == id);
  restart_twice();
  server.advance(250ms);
  CHECK(client("QUEUE.STATS q") ==
        R"(["blocked", 0, "delayed", 0, "ready", 2, "active", 0, "done", 0, "dead", 0, )"
        R"("cancelled", 0, "expired", 0, "oldest-ready-age", 250, "held", "paused", "cron", 0])");
  const auto settings = client.call("QUEUE.CONFIG q");
  CHECK(settings.at("rate").str() + settings.at("backoff").str() == "[9, 100][1000, 3600000]");
  CHECK(get_field(id, "priority").integer() == 4);

  auto worker = server.connect();
  worker.send("JOB.TAKE BLOCK 0 QUEUES q");
  server.wait_until_blocked(1);
  client("QUEUE.RESUME q");
  CHECK(taken_job{read_reply(worker).items.at(0)}.lease_ms == 500);
  CHECK(take().lease_ms == 70);
}

TEST_CASE_METHOD(queue_fixture, "jobs can be listed by the page, updated, purged and redriven",
                 "[jobs]") {
  repeat(7, "JOB.ADD q {0} ID {0} DELAY 100{0}");
  std::string payloads;
  std::string cursor = "0";
  do {
    const auto page = client.call("JOB.LIST q DELAYED COUNT 3 CURSOR " + cursor).items;
    cursor = page.at(0).text;
    for (const test_reply& job : page.at(1).items)
      payloads += job.at("payload").text;
    client("JOB.DEL q 2");
  } while (cursor != "0");
  CHECK(payloads == "0123456");

  check_replies(client, {{"JOB.UPDATE q 5 DELAY 0 ATTEMPTS 1", R"("ready")"},
                         {"JOB.UPDATE q 6 AT 1 PRIORITY 1 PAYLOAD six", R"("ready")"},
                         {"QUEUE.PURGE q delayed COUNT 3", "3"},
                         {"JOB.DEL q 0 4 4", "1"}});
  CHECK(take().payload == "six");
  CHECK(client("JOB.UPDATE q 6 PRIORITY 2") == "-ERR a job that is active cannot be updated");
  CHECK(client(take().format_command("FAIL", "typo")) == R"("dead")");
  check_replies(client, {{"JOB.UPDATE q 5 PAYLOAD five", R"("dead")"}, {"QUEUE.REDRIVE q", "1"}});
  restart_twice();
  CHECK(take_all() == "five");
}

TEST_CASE_METHOD(queue_fixture,
                 "JOB.WAIT replies when its job ends or is deleted, or at the timeout", "[jobs]") {
  add("first ID a KEEP 0");
  add("second ID b");
  add("third ID c");
  std::vector<test_client> waiters;
  for (const std::string id_and_timeout : {"c 0", "b 0", "a 0", "b 1000"})
    waiters.emplace_back(server.connect()).send("JOB.WAIT q " + id_and_timeout);
  server.wait_until_blocked(4);
  client(take().format_command("ACK", "RESULT sent"));
  CHECK(read_reply(waiters[2]).at("result").text == "sent");
  server.advance(1s);
  CHECK(waiters[3].read() == "nil");
  client("JOB.DEL q b");
  CHECK_THAT(waiters[1].read(), starts_with("-NOJOB"));
  server.wait_until_blocked(1);
  client(GENERATE("DEL q", "FLUSHALL", "RENAME q r", "SWAPDB 0 1"));
  CHECK_THAT(waiters[0].read(), starts_with("-NOJOB"));
}

TEST_CASE_METHOD(queue_fixture,
                 "a queue is a key, and its timers follow it when it is renamed or moved",
                 "[jobs]") {
  add("mail DELAY 60000");
  check_replies(client, {{"TYPE q", "queue"},
                         {"SCAN 0 TYPE queue", R"(["0", ["q"]])"},
                         {"QUEUE.LIST", R"(["q"])"},
                         {"COMMAND GETKEYS JOB.TAKE COUNT 2 QUEUES a b", R"(["a", "b"])"}});
  const auto [command, db, name] =
      GENERATE(table<std::string, std::string, std::string>({{"RENAME q r", "0", "r"},
                                                             {"COPY q r", "0", "r"},
                                                             {"MOVE q 1", "1", "q"},
                                                             {"SWAPDB 0 1", "1", "q"},
                                                             {"FLUSHDB", "0", "q"}}));
  CAPTURE(command);
  server.advance(10s);
  client(command);
  if (GENERATE(false, true))
    restart_twice();
  auto subscriber = server.connect();
  subscriber("PSUBSCRIBE __queue__:" + name + "*");
  server.advance(50s);
  CHECK(read_reply(subscriber).items.at(3).text ==
        (command == "COPY q r" ? "ready @2" : "ready @1"));

  client("SELECT " + db);
  take(name);
  CHECK_THAT(
      client("RENAME " + name + " s"),
      starts_with("-ERR cannot rename, move or copy queue '" + name + "': it has 1 active jobs"));
  CHECK_THAT(client("MOVE " + name + " 2"), starts_with("-ERR cannot rename, move or copy queue '" +
                                                        name + "': it has 1 active jobs"));
  check_replies(client, {{"FLUSHALL", "OK"}, {"QUEUE.LIST", "[]"}});
}

TEST_CASE_METHOD(queue_fixture, "job commands join transactions, and WATCH sees a queue's timer",
                 "[jobs]") {
  add("first");
  const auto job = take();
  client("WATCH q");
  client("SET cached v");
  client("FLUSHDB");
  const auto replies = pipeline({"MULTI", job.format_command("ACK"), "JOB.TAKE BLOCK 0 QUEUES q",
                                 "JOB.ADD q next ID b DELAY 5", "JOB.WAIT q b 0", "EXEC"});
  CHECK(replies.back().str() == R"([OK, [], "b", nil])");
  client("WATCH q");
  server.advance(5ms);
  CHECK(pipeline({"MULTI", "EXEC"}).back().is_nil);
}

TEST_CASE_METHOD(queue_fixture, "cron entries are listed, carry job options, and can be removed",
                 "[jobs]") {
  client({"CRON.SET", "q", "tick", "* * * * * *", "run", "UNIQUE", "tick", "PRIORITY", "3"});
  client("CRON.SET q another @yearly run");
  restart_twice();
  for (int second = 0; second < 3; ++second)
    server.advance(1s);
  const auto entry = client.call("CRON.LIST q").items.at(1);
  CHECK(entry.at("next").integer() == server.now_ms() + 1000);
  CHECK(entry.at("options").str() ==
        R"(["priority", 3, "group", nil, "unique", "tick", "replace", 0])");
  CHECK(get_stat("ready") == "1");
  finish_jobs(1);
  check_replies(client, {{"CRON.DEL q tick", "1"}, {"CRON.DEL q tick", "0"}});
  server.advance(1min);
  CHECK(take_all().empty());
}

TEST_CASE_METHOD(queue_fixture, "a queue's timer that fails is restarted and does its work",
                 "[jobs]") {
  const auto id = add("mail DELAY 1000");
  REQUIRE(client("DEBUG CRASH-ACTOR q BEFORE-CHANGE") == "OK");
  server.advance(1s);
  CHECK(get_state(id) == "ready");
  CHECK(client.call("ACTOR INFO q").at("restarts").integer() == 1);
}

} // namespace troupe::job_commands_test
