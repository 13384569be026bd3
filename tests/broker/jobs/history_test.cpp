#include "broker/jobs/queue_fixture.hpp"

namespace troupe::history_test {
namespace {

struct history_fixture : queue_fixture {
  std::int64_t get_info_number(std::string_view field) {
    return std::stoll(client.get_info(field));
  }

  /// Leaves `bytes` of free memory.
  void limit_memory(std::int64_t bytes) {
    REQUIRE(client(fmt::format("CONFIG SET maxmemory {}",
                               get_info_number("used_memory") + bytes)) == "OK");
  }
};

constexpr std::size_t megabyte = std::size_t{1} << 20;

TEST_CASE_METHOD(history_fixture, "finished jobs never fill a server that has no backlog",
                 "[jobs][history]") {
  const std::string option = GENERATE("PRIORITY ", "ID ", "KEEP 100000");
  limit_memory(8 * megabyte);
  std::string first_id;
  for (int number = 0; number < 300; ++number) {
    const auto id =
        add_bytes(100'000, option + std::to_string(number), "q" + std::to_string(number % 3));
    first_id = number == 0 ? id : first_id;
    REQUIRE(client(take("q" + std::to_string(number % 3)).format_command("ACK", "RESULT sent")) ==
            "OK");
  }
  restart_twice();
  CHECK(get_state(first_id, "q0") == "done");
  CHECK(get_field(first_id, "result", "q0").text == "sent");
  CHECK(get_field(first_id, "payload", "q0").str() == "nil");
}

TEST_CASE_METHOD(history_fixture,
                 "the history is bounded in bytes, at the cost of the largest queue",
                 "[jobs][history]") {
  REQUIRE(client("CONFIG SET job-history-size 1mb") == "OK");
  const auto quiet_id = add("rare", "quiet");
  finish_jobs(1, "quiet");
  for (int round = 0; round < 20; ++round) {
    repeat(500, "JOB.ADD busy" + std::to_string(round % 4) + " " + std::string(200, 'x'));
    finish_jobs(500, "busy" + std::to_string(round % 4));
  }
  server.advance({});
  CHECK(get_info_number("job_history_bytes") <= 1 << 20);
  CHECK(get_info_number("job_history_bytes") > 1 << 19);
  CHECK(get_info_number("jobs_done") < 10'000);
  CHECK(get_field(quiet_id, "payload", "quiet").text == "rare");
  CHECK(client.call("JOB.WAIT busy0 @2 1").at("state").text == "done");
  client("FLUSHALL");
  server.advance({});
  CHECK(get_info_number("job_history_bytes") == 0);
}

TEST_CASE_METHOD(
    history_fixture,
    "payloads of finished jobs are dropped before a key is evicted or a write rejected",
    "[jobs][history]") {
  REQUIRE(client(fmt::format("CONFIG SET maxmemory-policy {}",
                             GENERATE("noeviction", "allkeys-lru"))) == "OK");
  client("SET padding " + std::string(1000, 'x'));
  client("SETRANGE padding 100000000 x");
  const auto dead_id = add_bytes(100'000);
  client(take().format_command("FAIL", "no FATAL"));
  for (int number = 0; number < 50; ++number)
    add_bytes(100'000);
  finish_jobs(50);
  limit_memory(0);
  for (int number = 0; number < 30; ++number)
    REQUIRE(client({"SET", "key" + std::to_string(number), std::string(100'000, 'v')}) == "OK");
  CHECK(client.get_info("evicted_keys") == "0");
  CHECK(get_field(dead_id, "payload").text.size() == 100'000);
}

TEST_CASE_METHOD(history_fixture,
                 "progress and errors of a finished job are dropped with its payload",
                 "[jobs][history]") {
  add("mail ID a BACKOFF 0 0");
  client(take().format_command("FAIL", "no"));
  const auto job = take();
  client(job.format_command("TOUCH", "PROGRESS half"));
  client(job.format_command("ACK", "RESULT sent"));
  CHECK(get_field("a", "progress").text == "half");
  client("CONFIG SET job-history-size 0");
  server.advance({});
  restart_twice();
  CHECK(get_field("a", "progress").str() == "nil");
  CHECK(get_field("a", "errors").items.empty());
  CHECK(get_field("a", "result").text == "sent");
}

TEST_CASE_METHOD(history_fixture, "a cancelled job without its payload is not retried empty",
                 "[jobs][history]") {
  add("mail ID a");
  client("JOB.CANCEL q a");
  client("CONFIG SET job-history-size 0");
  server.advance({});
  CHECK_THAT(client("JOB.RETRY q a"), starts_with("-ERR the job's payload was dropped"));
  client("CONFIG SET job-history-size 1mb");
  client("JOB.UPDATE q a PAYLOAD again");
  client("JOB.RETRY q a");
  CHECK(take_all() == "again");
}

TEST_CASE_METHOD(history_fixture, "a queue's KEEP applies to plain jobs", "[jobs][history]") {
  const std::chrono::milliseconds keep{GENERATE(500, 3'600'000)};
  client(fmt::format("QUEUE.CONFIG q KEEP {}", keep.count()));
  const auto ids = repeat(10'001, "JOB.ADD q plain");
  restart_twice();
  finish_jobs(10'001);
  server.advance(keep - 1ms);
  CHECK(get_state(ids[0].text) == "done");
  server.advance(1ms);
  CHECK(get_stat("done") == "0");
}

TEST_CASE_METHOD(history_fixture, "an acknowledgement makes progress at the memory limit",
                 "[jobs][history]") {
  add("mail ID small");
  add("mail ID large");
  add("report ID report AFTER q large");
  const auto small = take();
  const auto large = take();
  REQUIRE(client("CONFIG SET maxmemory 1") == "OK");
  CHECK(client(small.format_command("ACK", "RESULT sent")) == "OK");
  CHECK(get_field("small", "result").text == "sent");

  test_command ack(large.format_command("ACK", "RESULT bytes"));
  ack.args.back() = std::string(20 * megabyte, 'r');
  CHECK(client(ack) == "OK");
  CHECK(client(ack) == "OK");
  CHECK(get_state("large") == "done");
  CHECK(get_field("large", "result-lost").integer() == 1);
  CHECK_THAT(get_field("large", "errors").items.at(0).text,
             starts_with("the result of 20971520 bytes was dropped"));
  CHECK(get_field("report", "after").items.at(0).at("result-lost").integer() == 1);
}

TEST_CASE_METHOD(history_fixture, "a call that adds nothing is not rejected at the memory limit",
                 "[jobs][history]") {
  add("mail ID a");
  const auto id = add("mail ONCE web 1");
  REQUIRE(client("CRON.SET q nightly @daily report") == "OK");
  REQUIRE(client("CONFIG SET maxmemory 1") == "OK");
  CHECK(add("mail ID a") == "a");
  CHECK(add("mail ONCE web 1") == id);
  check_replies(client, {{"CRON.SET q nightly @daily report", "OK"},
                         {"JOB.UPDATE q a PRIORITY 4", R"("ready")"}});
  for (const auto* command : {"JOB.ADD q mail ID b", "JOB.ADD q mail ONCE web 2",
                              "CRON.SET q nightly @daily other", "JOB.UPDATE q a PAYLOAD other"})
    CHECK_THAT(client(command), starts_with("-OOM"));
}

TEST_CASE_METHOD(history_fixture, "a worker can report that a job's result was lost",
                 "[jobs][history]") {
  const auto id = add("mail");
  const auto job = take();
  CHECK_THAT(client(job.format_command("ACK", "NORESULT why RESULT sent")),
             starts_with("-ERR NORESULT and RESULT cannot be combined"));
  CHECK(client(job.format_command("ACK", "NORESULT circular")) == "OK");
  CHECK(client.get_info("job_results_lost") != "0");
  restart_twice();
  CHECK(get_state(id) == "done");
  CHECK(get_field(id, "errors").str() == R"(["circular"])");
}

TEST_CASE_METHOD(history_fixture, "pages are bounded in bytes, and still list everything",
                 "[jobs][history]") {
  const bool lists_jobs = GENERATE(true, false);
  add("fetch ID data", "parents");
  test_command ack(take("parents").format_command("ACK", "RESULT bytes"));
  ack.args.back() = std::string(400'000, 'r');
  client(ack);
  for (int number = 0; number < 10; ++number) {
    add("part AFTER parents data");
    client({"CRON.SET", "q", std::to_string(number), "@daily", std::string(400'000, 'p')});
  }
  std::size_t count = 0;
  std::string cursor = "0";
  do {
    const test_reply page =
        client.call((lists_jobs ? "JOB.LIST q ready CURSOR " : "CRON.UPCOMING q CURSOR ") + cursor);
    CHECK(page.items.at(1).items.size() <= 3);
    count += page.items.at(1).items.size();
    cursor = page.items.at(0).text;
  } while (cursor != "0");
  CHECK(count == 10);
  CHECK(client.call("JOB.LIST q ready PREVIEW 10").items.at(1).items.size() == 10);
}

TEST_CASE_METHOD(history_fixture, "a reply shares a large result instead of copying it",
                 "[jobs][history]") {
  add("fetch ID data", "parents");
  test_command ack(take("parents").format_command("ACK", "RESULT bytes"));
  ack.args.back() = std::string(2 * megabyte, 'r');
  client(ack);
  std::string parents;
  for (int count = 0; count < 50; ++count)
    parents += " AFTER parents data";
  add("sum ID sum" + parents);
  const std::int64_t peak_before = get_info_number("used_memory_peak");
  CHECK(get_field("sum", "after").items.at(49).at("result").text.size() == 2 * megabyte);
  CHECK(get_info_number("used_memory_peak") - peak_before < 8 << 20);
}

} // namespace
} // namespace troupe::history_test
