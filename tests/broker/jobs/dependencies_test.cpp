#include "broker/jobs/queue_fixture.hpp"
#include "support/test_settings.hpp"

namespace troupe::dependencies_test {

TEST_CASE_METHOD(queue_fixture, "retrying dead parents revives their dependants, in any order",
                 "[jobs][dependencies]") {
  add("left ID a");
  add("right ID b");
  add("total ID sum AFTER q a AFTER q b");
  add("report ID report AFTER q sum DELAY 60000", "reports");
  client(take().format_command("FAIL", "down FATAL"));
  server.advance(20ms);
  client(take().format_command("FAIL", "down FATAL"));
  REQUIRE(get_state("report", "reports") == "dead");
  if (GENERATE(false, true))
    restart_twice();

  SECTION("one at a time") {
    const bool is_reversed = GENERATE(false, true);
    client(is_reversed ? "JOB.RETRY q b" : "JOB.RETRY q a");
    CHECK(get_state("sum") == "dead");
    if (GENERATE(false, true))
      finish_jobs(1);
    client(is_reversed ? "JOB.RETRY q a" : "JOB.RETRY q b");
  }
  SECTION("all at once") {
    CHECK(client("QUEUE.REDRIVE q") == "3");
  }
  CHECK(get_state("sum") == "blocked");
  CHECK(get_state("report", "reports") == "blocked");
  while (get_stat("ready") != "0")
    finish_jobs(1);
  CHECK(get_state("sum") == "done");
  CHECK(get_state("report", "reports") == "delayed");
}

TEST_CASE_METHOD(queue_fixture, "a dependant that has another reason to be dead is not revived",
                 "[jobs][dependencies]") {
  add("left ID a");
  add("right ID b");
  add("total ID sum UNIQUE k AFTER q a AFTER q b");
  client("JOB.CANCEL q a");
  client(GENERATE("JOB.DEL q b", "JOB.ADD q other UNIQUE k"));
  client("JOB.RETRY q a");
  restart_twice();
  CHECK(get_state("sum") == "dead");
}

TEST_CASE_METHOD(queue_fixture, "a wide revival continues after a restart",
                 "[jobs][dependencies]") {
  add("root ID a");
  repeat(3000, "JOB.ADD leaves leaf AFTER q a");
  client("JOB.CANCEL q a");
  server.advance({});
  REQUIRE(get_stat("dead", "leaves") == "3000");
  pipeline({"JOB.RETRY q a", "SAVE"});
  restart();
  CHECK(get_stat("blocked", "leaves") == "3000");
}

TEST_CASE_METHOD(queue_fixture, "deleting a parent that is done does not affect its dependant",
                 "[jobs][dependencies]") {
  add("left ID a", "left");
  add("right ID b", "right");
  add("total ID sum AFTER left a AFTER right b");
  client(take("left").format_command("ACK", "RESULT 1"));
  const std::string command = GENERATE("QUEUE.PURGE left done", "JOB.DEL left a", "DEL left");
  CAPTURE(command);
  CHECK(client(command) == "1");
  restart_twice();
  CHECK(client("JOB.GET left a") == "nil");
  CHECK(get_stat("done", "left") == "0");
  CHECK(get_state("sum") == "blocked");
  add("again ID a", "left");
  finish_jobs(1, "right");
  CHECK(get_state("sum") == "ready");
  CHECK(get_field("sum", "after").items.at(0).at("result").str() ==
        (command == "DEL left" ? "nil" : R"("1")"));
}

TEST_CASE_METHOD(queue_fixture,
                 "deleting a queue just after its job was done does not fail a wide fan-out",
                 "[jobs][dependencies]") {
  add("root ID a");
  repeat(3000, "JOB.ADD leaves leaf AFTER q a");
  pipeline({"MULTI", take().format_command("ACK"), "DEL q", "EXEC"});
  server.advance({});
  CHECK(get_stat("ready", "leaves") == "3000");
}

TEST_CASE_METHOD(queue_fixture, "a dead dependant keeps its parents' results until it is removed",
                 "[jobs][dependencies]") {
  add("part ID a KEEP 100", "parts");
  add("total ID sum AFTER parts a");
  const std::string result(1'000'000, 'r');
  const auto part = take("parts");
  client({"JOB.ACK", "parts", "a", std::to_string(part.token), "RESULT", result});
  const auto total = take();
  server.advance(std::chrono::milliseconds{GENERATE(0, 200)});
  client(total.format_command("FAIL", "no FATAL"));
  server.advance(24h);
  restart_twice();
  CHECK(client("JOB.GET parts a") == "nil");
  add("again ID a", "parts");
  CHECK(take_all("parts") == "again");
  CHECK(get_field("sum", "after").items.at(0).at("result").text.size() == result.size());
  const std::int64_t memory_before = std::stoll(client.get_info("used_memory"));
  SECTION("by its success") {
    client("JOB.RETRY q sum");
    CHECK(get_field("sum", "after").items.at(0).at("result").text.size() == result.size());
    finish_jobs(1);
  }
  SECTION("by deletion") {
    client(GENERATE("JOB.DEL q sum", "DEL q"));
  }
  server.advance({});
  wait_until("the result to be freed",
             [&] { return std::stoll(client.get_info("used_memory")) < memory_before - 500'000; });
}

TEST_CASE_METHOD(queue_fixture,
                 "a dependant that is cancelled while dead is neither revived nor redriven",
                 "[jobs][dependencies]") {
  add("part ID a", "parts");
  add("total ID sum AFTER parts a");
  client("JOB.CANCEL parts a");
  CHECK(client("JOB.CANCEL q sum") == R"("cancelled")");
  client("JOB.RETRY parts a");
  finish_jobs(1, "parts");
  CHECK(client("QUEUE.REDRIVE q") == "0");
  CHECK(get_state("sum") == "cancelled");
}

TEST_CASE_METHOD(queue_fixture, "a job that succeeded can be named however busy its queue is",
                 "[jobs][dependencies]") {
  const auto cancelled_id = add("never");
  client("JOB.CANCEL q " + cancelled_id);
  const auto other_id = add("elsewhere", "other");
  const auto ids = repeat(10'200, "JOB.ADD q plain");
  finish_jobs(10'200);
  if (GENERATE(false, true))
    restart_twice();
  REQUIRE(client("JOB.GET q " + ids[0].text) == "nil");
  CHECK(client.call("JOB.WAIT q " + ids[0].text + " 0").at("state").text == "done");
  const auto child_id = add("child AFTER q " + ids[0].text, "next");
  CHECK(get_state(child_id, "next") == "ready");
  CHECK(get_field(child_id, "after", "next").items.at(0).at("state").text == "done");
  for (const auto& id : {cancelled_id, other_id})
    CHECK_THAT(client("JOB.ADD next child AFTER q " + id), starts_with("-NOJOB"));
}

TEST_CASE_METHOD(queue_fixture, "every add with a unique key returns the id under which it runs",
                 "[jobs][unique]") {
  const auto old_id = add("old UNIQUE k");
  const auto job = take();
  client("JOB.CANCEL q " + old_id);
  const std::string options = GENERATE("", " REPLACE", " ID chosen", " ONCE web 1");
  const auto new_id = add("new UNIQUE k" + options);
  CHECK(new_id != old_id);
  CHECK(add("new UNIQUE k" + options) == new_id);
  client("JOB.CANCEL q " + old_id);
  restart_twice();
  CHECK(get_state(new_id) == "blocked");

  SECTION("when the old job's worker reports") {
    CHECK_THAT(client(job.format_command("ACK")), starts_with("-CANCELLED"));
  }
  SECTION("when the old job is deleted") {
    client("QUEUE.PURGE q active");
  }
  SECTION("when its lease ends") {
    server.advance(30s);
  }
  CHECK(take().id == new_id);
  CHECK(add("duplicate UNIQUE k") == new_id);
}

TEST_CASE_METHOD(queue_fixture, "a successor can be cancelled, and can wait for parents",
                 "[jobs][unique]") {
  const auto old_id = add("old UNIQUE k");
  const auto job = take();
  client("JOB.CANCEL q " + old_id);
  client("JOB.CANCEL q " + add("obsolete UNIQUE k"));
  add("part ID a", "parts");
  const auto new_id = add("new UNIQUE k AFTER parts a");
  const bool is_parent_first = GENERATE(false, true);
  for (const bool finishes_parent : {is_parent_first, !is_parent_first}) {
    CHECK(get_state(new_id) == "blocked");
    client(finishes_parent ? take("parts").format_command("ACK") : job.format_command("ACK"));
  }
  CHECK(take_all() == "new");
}

TEST_CASE_METHOD(queue_fixture,
                 "errors hide a parent's state from a user who may not read its queue",
                 "[jobs][access]") {
  add("secret ID a", "private");
  add("total ID sum AFTER private a");
  client("JOB.CANCEL private a");
  client("ACL SETUSER worker on nopass ~q +@all");
  auto worker = server.connect();
  REQUIRE(worker("AUTH worker any") == "OK");
  const std::string subject = "job 'a' of queue 'private', which it waits for, ";
  CHECK(get_field("sum", "errors").items.at(0).text == subject + "is cancelled");
  CHECK(worker.call("JOB.GET q sum").at("errors").items.at(0).text == subject + "did not succeed");
  CHECK(worker("JOB.RETRY q sum") ==
        "-ERR " + subject + "did not succeed; retry or delete that one first");
}

TEST_CASE_METHOD(queue_fixture, "a copy of a queue has job numbers and dependencies of its own",
                 "[jobs][dependencies]") {
  const auto id = add("plain ONCE web 1");
  add("part ID a");
  add("total ID sum AFTER q a");
  client("JOB.CANCEL q a");
  REQUIRE(client("COPY q copy") == "1");
  restart_twice();
  CHECK(client("JOB.GET copy " + id) == "nil");
  CHECK(add("plain ONCE web 1", "copy") == take("copy").id);
  client("JOB.RETRY copy a");
  CHECK(get_state("sum", "copy") == "blocked");
  CHECK(get_state("sum") == "dead");
}

TEST_CASE_METHOD(queue_fixture,
                 "a waiter keeps waiting for a job that one transaction cancels and retries",
                 "[jobs]") {
  add("mail ID a");
  auto waiter = server.connect();
  waiter.send("JOB.WAIT q a 0");
  server.wait_until_blocked(1);
  pipeline({"MULTI", "JOB.CANCEL q a", "JOB.RETRY q a", "EXEC"});
  finish_jobs(1);
  CHECK(read_reply(waiter).at("state").text == "done");
}

TEST_CASE_METHOD(queue_fixture, "deleting a large queue ends the dependants of its unfinished jobs",
                 "[jobs][dependencies]") {
  repeat(5000, "JOB.ADD parts part ID {}");
  repeat(5000, "JOB.ADD q total AFTER parts {}");
  client("UNLINK parts");
  server.advance({});
  CHECK(get_stat("dead") == "5000");
}

} // namespace troupe::dependencies_test
