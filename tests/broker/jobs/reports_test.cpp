#include "queue_fixture.hpp"
#include "support/test_settings.hpp"

#include <set>

namespace troupe::reports_test {

namespace {

std::string join_field_values(const test_reply& maps, std::string_view field) {
  std::string texts;
  for (const test_reply& map : maps.items)
    texts += (texts.empty() ? "" : " ") + map.at(field).text;
  return texts;
}

} // namespace

TEST_CASE_METHOD(queue_fixture, "a queue counts what happens to its jobs, and how long they take",
                 "[jobs]") {
  add("good");
  add("bad ATTEMPTS 1");
  add("slow LEASE 10000");
  add("late TTL 5 DELAY 100");
  client("JOB.CANCEL q " + add("obsolete"));
  server.advance(40ms);
  const auto good = take();
  const auto bad = take();
  take();
  server.advance(2s);
  pipeline(
      {good.format_command("ACK"), good.format_command("ACK"), bad.format_command("FAIL", "no")});
  server.advance(10s);

  const test_reply stats = client.call("QUEUE.STATS q FULL");
  CHECK(stats.at("totals").str() ==
        R"(["added", 5, "delivered", 3, "failed", 1, "lost", 1, )"
        R"("done", 1, "dead", 1, "cancelled", 1, "expired", 1, "skipped", 0])");
  CHECK(stats.at("wait-usec").at("50000").text == "3");
  CHECK(stats.at("wait-usec").at("sum").text == "120000");
  CHECK(stats.at("run-usec").at("2500000").text == "2");
  CHECK(client.get_info("total_jobs_delivered") == "3");
  CHECK(client.get_info("job_run_usec").ends_with(",inf=0,sum=4000000"));
}

TEST_CASE_METHOD(queue_fixture, "INFO counts the jobs of all queues", "[jobs]") {
  repeat(300, "JOB.ADD q {}");
  repeat(20, "JOB.ADD q{} x DELAY 100000");
  finish_jobs(100);
  pipeline({"COPY q copy", "RENAME q renamed", "DEL q3", "JOB.DEL copy @620"});
  restart_twice();
  check_replies(client, {{"DEL q4", "1"}});
  CHECK(client.get_info("jobs_ready") == "399");
  CHECK(client.get_info("jobs_done") == "200");
  CHECK(client.get_info("jobs_delayed") == "18");
  CHECK(client.get_info("queues_in_0") == "20");
  client("FLUSHALL SYNC");
  CHECK(client.get_info("jobs_ready") == "0");
}

TEST_CASE_METHOD(queue_fixture, "QUEUE.SCAN finds queues in steps, and ranks each step", "[jobs]") {
  pipeline({"JOB.ADD b x", "JOB.ADD c x", "JOB.ADD c x", "JOB.ADD a x", "SET text x"});
  check_replies(client, {{"QUEUE.SCAN 0", R"(["0", [["a", 0], ["b", 0], ["c", 0]], 3])"},
                         {"QUEUE.SCAN 0 BY ready LIMIT 2", R"(["0", [["c", 2], ["a", 1]], 3])"},
                         {"QUEUE.SCAN 0 BY ready AFTER 1 a", R"(["0", [["b", 1]], 1])"},
                         {"QUEUE.SCAN 0 MATCH [bz] BY unfinished", R"(["0", [["b", 1]], 1])"}});
  CHECK_THAT(client("QUEUE.SCAN 0 BY size"), starts_with("-ERR BY must be a state"));

  repeat(3000, "JOB.ADD many{} x");
  std::set<std::string> queue_names;
  std::string cursor = "0";
  do {
    const test_reply step = client.call("QUEUE.SCAN " + cursor + " COUNT 100");
    CHECK(step.items[1].items.size() < 200);
    for (const test_reply& queue : step.items[1].items)
      queue_names.insert(queue.items[0].text);
    cursor = step.items[0].text;
  } while (cursor != "0");
  CHECK(queue_names.size() == 3003);
}

TEST_CASE_METHOD(queue_fixture, "jobs can be listed from the newest, and truncated to a preview",
                 "[jobs]") {
  pipeline({"JOB.ADD q first", "JOB.ADD q second ID kept", "JOB.ADD q third"});
  finish_jobs(3);
  const test_reply page = client.call("JOB.LIST q done REV COUNT 2 PREVIEW 3");
  CHECK(join_field_values(page.items[1], "payload") == "thi sec");
  CHECK(join_field_values(page.items[1], "payload-size") == "5 6");
  const test_reply next_page = client.call("JOB.LIST q done REV CURSOR " + page.items[0].text);
  CHECK(next_page.items[0].text == "0");
  CHECK(join_field_values(next_page.items[1], "payload") == "first");

  std::string parents;
  for (const test_reply& id : repeat(150, "JOB.ADD parts {}"))
    parents += " AFTER parts " + id.text;
  const test_reply child_job = client.call("JOB.GET q " + add("whole" + parents) + " PREVIEW 10");
  CHECK(child_job.at("parents").text == "150");
  CHECK(child_job.at("after").items.size() == 100);
}

TEST_CASE_METHOD(queue_fixture, "a step of a redrive tries at most COUNT jobs", "[jobs]") {
  repeat(5, "JOB.ADD q x UNIQUE key{}");
  for (int count = 0; count < 5; ++count)
    client(take().format_command("FAIL", "no FATAL"));
  repeat(3, "JOB.ADD q duplicate UNIQUE key{}");
  const test_reply first = client.call("QUEUE.REDRIVE q CURSOR 0 COUNT 2");
  CHECK(first.items[1].text == "0");
  const std::string next_step = "QUEUE.REDRIVE q COUNT 3 CURSOR " + first.items[0].text;
  client("QUEUE.CONFIG q MAXLEN 3");
  CHECK_THAT(client(next_step), starts_with("-QUEUEFULL"));
  client("QUEUE.CONFIG q MAXLEN 0");
  CHECK(client(next_step) == R"(["0", 2])");
  CHECK(get_stat("dead") == "3");
}

TEST_CASE_METHOD(queue_fixture, "QUEUE.GROUPS reports each group's throttle reason", "[jobs]") {
  const auto [limit, payload, expected] = GENERATE(table<std::string, std::string, std::string>(
      {{"MAXLEN 0", "x", R"("waiting", 3, "active", 1, "held", "none")"},
       {"GROUP-CONCURRENCY 1", "x", R"("waiting", 3, "active", 1, "held", "concurrency")"},
       {"GROUP-RATE 1 1000", "x", R"("waiting", 3, "active", 1, "held", "rate")"},
       {"GROUP-CONCURRENCY 1", "x DELAY 99", R"("waiting", 4, "active", 0, "held", "order")"}}));
  client("QUEUE.CONFIG q " + limit);
  add(payload + " GROUP acme");
  client("JOB.TAKE QUEUES q");
  repeat(3, "JOB.ADD q {} GROUP acme");
  CHECK(client("QUEUE.GROUPS q") == R"(["0", [["name", "acme", )" + expected + "]]]");
}

TEST_CASE_METHOD(queue_fixture,
                 "QUEUE.WORKERS lists the clients that take jobs, until they disconnect",
                 "[jobs]") {
  repeat(2, "JOB.ADD q {}");
  auto worker = server.connect();
  worker("CLIENT SETNAME mailer");
  worker("JOB.TAKE COUNT 5 QUEUES q");
  CHECK(join_field_values(client.call("QUEUE.WORKERS q"), "waiting") == "0");
  worker.send("JOB.TAKE BLOCK 0 QUEUES q");
  server.wait_until_blocked(1);
  const test_reply workers = client.call("QUEUE.WORKERS q");
  CHECK(join_field_values(workers, "name") == "mailer");
  CHECK(join_field_values(workers, "taken") == "2");
  CHECK(join_field_values(workers, "waiting") == "1");
  worker.close();
  wait_until("the worker to be removed", [&] { return client("QUEUE.WORKERS q") == "[]"; });
}

TEST_CASE_METHOD(queue_fixture, "CRON.UPCOMING pages through schedules by their next runs",
                 "[jobs]") {
  client({"CRON.SET", "q", "a-rare", "0 0 29 2 *", "payload"});
  client({"CRON.SET", "q", "b-often", "* * * * * *", "payload"});
  const test_reply first = client.call("CRON.UPCOMING q COUNT 1 PREVIEW 3");
  CHECK(join_field_values(first.items[1], "name") == "b-often");
  CHECK(join_field_values(first.items[1], "payload") == "pay");
  const test_reply second = client.call("CRON.UPCOMING q CURSOR " + first.items[0].text);
  CHECK(join_field_values(second.items[1], "name") == "a-rare");
  CHECK(second.items[0].text == "0");
}

TEST_CASE_METHOD(queue_fixture, "channels can be scanned, and their subscribers named", "[jobs]") {
  auto subscriber = server.connect();
  subscriber("CLIENT SETNAME reader");
  subscriber("SUBSCRIBE news");
  subscriber("PSUBSCRIBE n*");
  CHECK(join_field_values(client.call("ACTOR SCAN CHANNEL 0").items[1], "name") == "news");
  CHECK(join_field_values(client.call("ACTOR SCAN PATTERN 0").items[1], "subscribers") == "1");
  CHECK(client("ACTOR SCAN CHANNEL 0 MATCH old*") == R"(["0", []])");
  CHECK(join_field_values(client.call("ACTOR SUBSCRIBERS CHANNEL news"), "name") == "reader");
}

TEST_CASE_METHOD(queue_fixture, "ACTOR PEEK describes a key and leaves it as it was", "[jobs]") {
  pipeline({"RPUSH list a", "PEXPIRE list 100000"});
  server.advance(10s);
  const std::string state_before = client.call("ACTOR INFO list").at("state").text;
  const test_reply peeked = client.call("ACTOR PEEK list");
  CHECK(peeked.at("type").text == "list");
  CHECK(peeked.at("ttl").text == "90000");
  CHECK(client.call("ACTOR INFO list").at("state").text == state_before);
  CHECK(client("ACTOR PEEK absent") == "nil");
}

TEST_CASE_METHOD(queue_fixture, "a dead dependant still references its parent after a RENAME",
                 "[jobs]") {
  const std::string child_queue = GENERATE("parts", "q");
  add("part ID a", "parts");
  add("whole ID b AFTER parts a", child_queue);
  client(take("parts").format_command("FAIL", "no FATAL"));
  pipeline({"RENAME parts old", "RENAME old older", "JOB.ADD parts other ID a"});
  const std::string child = child_queue == "parts" ? "older" : child_queue;
  if (GENERATE(false, true))
    restart_twice();

  CHECK_THAT(client("JOB.RETRY " + child + " b"), starts_with("-ERR job 'a' of queue 'older'"));
  CHECK(get_field("b", "after", child).items[0].at("queue").text == "older");
  CHECK(client("JOB.RETRY older a") == R"("ready")");
  CHECK(client("JOB.RETRY " + child + " b") == R"("blocked")");
  finish_jobs(1, "older");
  CHECK(get_state("b", child) == "ready");
}

TEST_CASE_METHOD(queue_fixture, "guarantee 11: events add nothing to a full server", "[jobs]") {
  client("QUEUE.CONFIG q EVENTS events");
  repeat(200, "JOB.ADD q {}");
  const auto early = take();
  const auto late = take();
  REQUIRE(client(early.format_command("ACK", "RESULT kept")) == "OK");
  REQUIRE(client("CONFIG SET maxmemory 1") == "OK");

  CHECK(client(early.format_command("ACK", "RESULT kept")) == "OK");
  CHECK(client(late.format_command("ACK", "RESULT late")) == "OK");
  finish_jobs(198);
  CHECK(client("XLEN events") == "203");
  CHECK(
      client("XREVRANGE events + - COUNT 1").ends_with(R"("done", "id", "@200", "queue", "q"]]])"));
}

} // namespace troupe::reports_test
