#include "broker/jobs/queue_fixture.hpp"

namespace troupe::workflow_guarantees_test {

TEST_CASE_METHOD(queue_fixture, "guarantee 7: a unique key lives and ends with its job", "[jobs]") {
  const auto id = add("old UNIQUE k");

  SECTION("a duplicate gets the existing id, and RETRY fails once the key is taken") {
    restart_twice();
    CHECK(add("new UNIQUE k") == id);
    const auto job = take();
    CHECK(job.payload == "old");
    CHECK(add("new UNIQUE k") == id);
    client(job.format_command("FAIL", "no FATAL"));
    const auto next = add("new UNIQUE k");
    CHECK(client("JOB.RETRY q " + id) == "-ERR UNIQUE key 'k' is held by job '" + next + "'");
    CHECK(client("QUEUE.REDRIVE q") == "0");
    client("JOB.DEL q " + next);
    CHECK(client("JOB.RETRY q " + id) == R"("ready")");
  }
  SECTION("REPLACE changes a waiting job, and DEBOUNCE defers it") {
    CHECK(add("new UNIQUE k REPLACE PRIORITY 3") == id);
    CHECK(get_field(id, "priority").integer() == 3);
    for (const std::string payload : {"newer", "newest"}) {
      CHECK(add(payload + " UNIQUE k DEBOUNCE 1000") == id);
      server.advance(999ms);
      CHECK(take_all().empty());
    }
    server.advance(1ms);
    CHECK(take_all() == "newest");
  }
  SECTION("a job added while the key's holder is being cancelled runs after it") {
    const auto job = take();
    client("JOB.CANCEL q " + id);
    add("new UNIQUE k");
    add("duplicate UNIQUE k");
    CHECK_THAT(client(job.format_command("ACK")), starts_with("-CANCELLED"));
    CHECK(take_all() == "new");
  }
  SECTION("a replacement for an active job runs after it") {
    const auto job = take();
    const auto successor = add("new UNIQUE k REPLACE");
    CHECK(successor != id);
    CHECK(add("newer UNIQUE k REPLACE") == successor);
    restart_twice();
    CHECK(take_all().empty());
    client(job.format_command("ACK"));
    CHECK(take().id == successor);
    CHECK(get_field(successor, "payload").text == "newer");
  }
}

TEST_CASE_METHOD(queue_fixture, "guarantee 8: no job waits for ever on another", "[jobs]") {
  CHECK_THAT(client("JOB.ADD q sum AFTER parts a"), starts_with("-NOJOB"));
  CHECK(client("EXISTS q") == "0");
  add("a ID a KEEP 0", "parts");
  add("b ID b TTL 7200000", "parts");
  add("sum ID sum AFTER parts a AFTER parts b");
  add("report ID report AFTER q sum");
  add("tidy ID tidy AFTER parts b REGARDLESS");
  client(take("parts").format_command("ACK", "RESULT 1"));
  server.advance(1h);
  if (GENERATE(false, true))
    restart_twice();
  CHECK(get_stat("blocked") == "3");
  CHECK_THAT(
      client("RENAME parts other"),
      starts_with("-ERR cannot rename, move or copy queue 'parts': it has unfinished AFTER"));

  SECTION("it reads the results, which are kept until it ends") {
    client(take("parts").format_command("ACK", "RESULT 2"));
    const auto job = take();
    const auto parents = get_field(job.id, "after").items;
    CHECK(parents.at(0).at("result").text + parents.at(1).at("result").text == "12");
    client(job.format_command("ACK"));
    server.advance({});
    CHECK(client("JOB.GET parts a") == "nil");
    CHECK(take_all() == "report tidy");
  }
  SECTION("a parent that fails or is deleted ends it, by name") {
    const std::string failing_command = GENERATE("JOB.CANCEL parts b", "JOB.DEL parts b",
                                                 "DEL parts", "QUEUE.PURGE parts ready", "");
    CAPTURE(failing_command);
    if (failing_command.empty())
      server.advance(1h);
    else
      client(failing_command);
    CHECK(get_state("sum") == "dead");
    CHECK_THAT(get_field("sum", "errors").items.at(0).text,
               starts_with("job 'b' of queue 'parts'"));
    CHECK(get_field("report", "errors").str() ==
          R"(["job 'sum' of queue 'q', which it waits for, is dead"])");
    CHECK(take_all() == "tidy");
  }
  SECTION("it is revived once its parent has been retried") {
    client("JOB.CANCEL parts b");
    CHECK_THAT(client("JOB.RETRY q sum"), starts_with("-ERR job 'b'"));
    client("JOB.RETRY parts b");
    CHECK(client("JOB.RETRY q sum") == R"("blocked")");
    CHECK(get_stat("blocked") == "2");
    finish_jobs(1, "parts");
    CHECK(get_state("sum") == "ready");
  }
  SECTION("deleting the dependant's queue unpins its parents") {
    client("DEL q");
    check_replies(client, {{"JOB.GET parts a", "nil"}, {"RENAME parts other", "OK"}});
  }
}

TEST_CASE_METHOD(queue_fixture, "wide and deep workflows are processed in bounded slices",
                 "[jobs]") {
  add("root ID 0");
  SECTION("a fan-out") {
    for (int batch = 0; batch < 10; ++batch)
      repeat(10'000, "JOB.ADD leaves leaf AFTER q 0");
    CHECK_THAT(client("JOB.ADD leaves leaf AFTER q 0"), starts_with("-ERR job '0' already has"));
    finish_jobs(1);
    server.advance({});
    CHECK(get_stat("ready", "leaves") == "100000");
  }
  SECTION("a chain, across a restart") {
    std::vector<std::string> add_commands;
    for (int id = 1; id <= 5000; ++id)
      add_commands.push_back(fmt::format("JOB.ADD q link ID {} AFTER q {}", id, id - 1));
    pipeline(add_commands);
    client("JOB.CANCEL q 0");
    restart();
    server.advance({});
    CHECK(get_stat("dead") == "5000");
  }
  SECTION("a fan-in") {
    std::string parents;
    for (const test_reply& id : repeat(10'000, "JOB.ADD parts part"))
      parents += " AFTER parts " + id.text;
    CHECK(client("JOB.ADD q sum AFTER q 0" + parents) == "-ERR AFTER can name at most 10000 jobs");
    const auto sum = add("sum" + parents);
    finish_jobs(9'999, "parts");
    CHECK(get_state(sum) == "blocked");
    finish_jobs(1, "parts");
    CHECK(get_state(sum) == "ready");
  }
}

TEST_CASE_METHOD(queue_fixture, "guarantee 9: any client can cancel", "[jobs]") {
  const auto id = add("mail");
  SECTION("a waiting job ends at once") {
    CHECK(client("JOB.CANCEL q " + id) == R"("cancelled")");
    CHECK_THAT(client("JOB.CANCEL q none"), starts_with("-NOJOB"));
  }
  SECTION("an active job's worker is notified") {
    const auto job = take();
    CHECK(server.connect()("JOB.CANCEL q " + id) == R"("active")");
    restart_twice();
    const auto call =
        GENERATE_COPY(job.format_command("TOUCH"), job.format_command("ACK"),
                      job.format_command("RELEASE"), job.format_command("FAIL", "no"));
    CHECK_THAT(client(call), starts_with("-CANCELLED"));
    CHECK_THAT(client(call), starts_with("-CANCELLED"));
  }
  SECTION("an active job whose worker has died ends with its lease") {
    take();
    client("JOB.CANCEL q " + id);
    server.advance(30s);
  }
  CHECK(get_state(id) == "cancelled");
  server.advance(1h);
  CHECK(take_all().empty());
}

TEST_CASE_METHOD(queue_fixture, "guarantee 10: cron follows the zone's clock", "[jobs]") {
  const auto advance_to = [&](std::int64_t unix_seconds) {
    server.advance(std::chrono::milliseconds{unix_seconds * 1000 - server.now_ms()});
  };
  const auto set_cron_entry = [&] {
    return client({"CRON.SET", "q", "nightly", "30 2 * * *", "run", "TZ", "Europe/Berlin"});
  };
  SECTION("a skipped time fires once, after the gap") {
    constexpr std::int64_t gap = 1'711'846'800; // 02:00 became 03:00 on 31 March 2024.
    advance_to(gap - 3600);
    REQUIRE(set_cron_entry() == "OK");
    advance_to(gap - 1);
    CHECK(get_stat("ready") == "0");
    advance_to(gap);
    CHECK(get_stat("ready") == "1");
    advance_to(gap + 7200);
  }
  SECTION("a repeated time fires once") {
    constexpr std::int64_t fold = 1'729'990'800; // 03:00 became 02:00 on 27 October 2024.
    advance_to(fold - 3600);
    set_cron_entry();
    for (const int seconds : {-1800, 0, 1800, 3600})
      advance_to(fold + seconds);
  }
  SECTION("runs missed while down fire once") {
    set_cron_entry();
    restart(24h * 7);
    set_cron_entry();
  }
  SECTION("nothing fires twice when the clock steps back") {
    set_cron_entry();
    advance_to(1'700'011'800); // 02:30 on 15 November 2023.
    server.step_wall_clock(-1h);
    restart_twice();
    set_cron_entry();
    server.advance(2h);
  }
  CHECK(take_all() == "run");
}

TEST_CASE_METHOD(queue_fixture, "guarantee 11: cron and settings add nothing to a full server",
                 "[jobs]") {
  add("mail");
  REQUIRE(client({"CRON.SET", "q", "tick", "* * * * * *", "run"}) == "OK");
  REQUIRE(client("CONFIG SET maxmemory 1") == "OK");
  for (const auto* command : {"JOB.ADD q mail", "QUEUE.CONFIG new MAXLEN 1", "QUEUE.PAUSE new"})
    CHECK_THAT(client(command), starts_with("-OOM"));
  CHECK(client("QUEUE.CONFIG q CONCURRENCY 5") == "OK");
  server.advance(1min);
  finish_jobs(1);
  CHECK(take_all().empty());
  REQUIRE(client("CONFIG SET maxmemory 0") == "OK");
  server.advance(10s);
  CHECK(take_all() == "run");
}

TEST_CASE_METHOD(queue_fixture, "a waiter sees the end of a job that has KEEP 0", "[jobs]") {
  add("mail ID a KEEP 0");
  const auto job = take();
  auto waiter = server.connect();
  waiter.send("JOB.WAIT q a 0");
  server.wait_until_blocked(1);
  pipeline({"MULTI", job.format_command("ACK", "RESULT sent"), "JOB.TAKE QUEUES q", "EXEC"});
  CHECK(read_reply(waiter).at("result").text == "sent");
  server.advance(1ms);
  CHECK(client("JOB.GET q a") == "nil");
}

TEST_CASE_METHOD(queue_fixture, "a cancelled job can be given a longer KEEP", "[jobs]") {
  add("mail ID a KEEP 100");
  client("JOB.CANCEL q a");
  client("JOB.UPDATE q a KEEP 5000");
  server.advance(4999ms);
  CHECK(get_state("a") == "cancelled");
  server.advance(1ms);
  CHECK(client("JOB.GET q a") == "nil");
}

TEST_CASE_METHOD(queue_fixture, "guarantee 12: idle queues cost nothing", "[jobs]") {
  test_server passivating_server{{"passivate", "yes"}};
  client = passivating_server.connect();
  repeat(20'000, "JOB.ADD idle{} mail");
  repeat(20'000, "JOB.ADD later{} mail DELAY 3600000");
  passivating_server.advance(1min);
  CHECK(client.get_info("live_key_actors") == "20000");
  passivating_server.advance(59min);
  passivating_server.advance(1min);
  CHECK(client.get_info("live_key_actors") == "0");
  CHECK(get_stat("ready", "later19999") == "1");
}

TEST_CASE_METHOD(queue_fixture, "guarantee 13: every change of state can be observed", "[jobs]") {
  auto subscriber = server.connect();
  subscriber("SUBSCRIBE __queue__:q");
  client("QUEUE.CONFIG q EVENTS log");
  add("mail ID a DELAY 1 ATTEMPTS 1");
  add("mail ID b AFTER q a");
  add("mail ID c DELAY 9 TTL 1");
  server.advance(1ms);
  client(take().format_command("FAIL", "no"));
  client("JOB.RETRY q a");
  finish_jobs(1);
  client("JOB.DEL q b");
  client("JOB.RETRY q c");
  client("JOB.CANCEL q c");
  const std::vector<std::string> expected{"delayed a", "blocked b", "delayed c", "expired c",
                                          "ready a",   "active a",  "dead a",    "dead b",
                                          "ready a",   "blocked b", "active a",  "done a",
                                          "ready b",   "deleted b", "ready c",   "cancelled c"};
  for (const std::string& event : expected)
    CHECK(read_reply(subscriber).items.at(2).text == event);

  restart_twice();
  std::vector<std::string> stored;
  for (const test_reply& entry : client.call("XRANGE log - +").items)
    stored.push_back(entry.items.at(1).at("event").text + " " + entry.items[1].at("id").text);
  CHECK(stored == expected);
  client("QUEUE.CONFIG q EVENTS-MAXLEN 5");
  repeat(20, "JOB.ADD q mail");
  CHECK(client("XLEN log") == "5");
  client("SET log text");
  add("mail");
  CHECK(client("GET log") == R"("text")");
  CHECK_THAT(client("QUEUE.CONFIG q EVENTS log"), starts_with("-WRONGTYPE"));
}

} // namespace troupe::workflow_guarantees_test
