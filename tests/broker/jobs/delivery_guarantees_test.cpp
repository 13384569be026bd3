#include "broker/jobs/queue_fixture.hpp"

namespace troupe::delivery_guarantees_test {

TEST_CASE_METHOD(queue_fixture, "guarantee 1: an added job is never lost", "[jobs]") {
  const auto id = add("mail ATTEMPTS 12 BACKOFF 0 0");

  SECTION("cache commands neither remove it nor change other keys") {
    client("RPUSH list a");
    for (const char* command :
         {"SET q v", "SETEX q 1 v", "MSET other v q v", "EXPIRE q 1", "PEXPIREAT q 1", "GETDEL q",
          "SUNIONSTORE q none", "ZRANGESTORE q none 0 -1", "RENAME list q",
          "COPY list q REPLACE"}) {
      CAPTURE(command);
      CHECK_THAT(client(command), starts_with("-WRONGTYPE"));
    }
    check_replies(client, {{"EXISTS other", "0"}, {"FLUSHDB", "OK"}, {"KEYS *", R"(["q"])"}});
    restart_twice();
    server.advance(24h * 3650);
    CHECK(take().id == id);
  }
  SECTION("once dead it stays, with its payload and last errors, until it is retried") {
    for (int attempt = 1; attempt <= 12; ++attempt) {
      const auto job = take();
      CHECK(job.attempt == attempt);
      CHECK(client.call(job.format_command("FAIL", "no" + std::to_string(attempt))).text ==
            (attempt < 12 ? "ready" : "dead"));
    }
    repeat(10'001, "JOB.ADD q other");
    finish_jobs(10'001);
    restart_twice();
    server.advance(24h * 3650);
    CHECK(get_field(id, "payload").text == "mail");
    const auto errors = get_field(id, "errors").get_texts();
    REQUIRE(errors.size() == 10);
    CHECK(errors.front() + errors.back() == "no3no12");
    CHECK(client("JOB.RETRY q " + id) == R"("ready")");
    CHECK(take().attempt == 1);
  }
}

TEST_CASE_METHOD(queue_fixture,
                 "guarantee 2: delivery is at least once, and exactly one acknowledgement counts",
                 "[jobs]") {
  const auto id = add("mail MAX-LOST 2");
  const auto first = take();
  server.advance(30s);

  SECTION("an outdated token changes nothing") {
    const auto second = take();
    CHECK(second.token > first.token);
    for (const auto& call : {first.format_command("ACK"), first.format_command("FAIL", "no"),
                             first.format_command("RELEASE"), first.format_command("TOUCH")})
      CHECK_THAT(client(call), starts_with("-STALE"));
    CHECK(get_state(id) == "active");
    CHECK(client(second.format_command("ACK", "RESULT 2")) == "OK");
    CHECK_THAT(client(first.format_command("ACK", "RESULT 1")), starts_with("-STALE"));
    CHECK(get_field(id, "result").text == "2");
  }
  SECTION("a late acknowledgement counts until the job is redelivered") {
    CHECK_THAT(client(first.format_command("TOUCH")), starts_with("-STALE"));
    CHECK(client(first.format_command("ACK")) == "OK");
    CHECK(take_all().empty());
  }
  SECTION("a late acknowledgement is stale once the job has ended") {
    const auto second = take();
    server.advance(30s);
    CHECK_THAT(client(second.format_command("ACK")), starts_with("-STALE"));
  }
  SECTION("ids and tokens survive DEL and restarts") {
    client("DEL q");
    restart_twice();
    CHECK(add("next") != id);
    CHECK(take().token > first.token);
    CHECK_THAT(client(first.format_command("ACK")), starts_with("-NOJOB"));
  }
}

TEST_CASE_METHOD(queue_fixture, "guarantee 3: a call can be repeated after a lost reply",
                 "[jobs]") {
  SECTION("an add with an ID, until KEEP has passed") {
    CHECK(add("first ID 42") == "42");
    const auto job = take();
    CHECK(client(job.format_command("ACK")) == "OK");
    restart_twice();
    server.advance(1h - 1ms);
    CHECK(client(job.format_command("ACK")) == "OK");
    CHECK(add("second ID 42") == "42");
    CHECK(take_all().empty());
    server.advance(1ms);
    CHECK(client("JOB.GET q 42") == "nil");
  }
  SECTION("FAIL and RELEASE, even once the job has changed state") {
    const auto id = add("mail");
    const auto failed = take();
    CHECK(client(failed.format_command("FAIL", "no")) == R"("delayed")");
    CHECK_THAT(client(failed.format_command("ACK")), starts_with("-STALE"));
    server.advance(2s);
    const auto released = take();
    CHECK(client(released.format_command("RELEASE")) == "OK");
    CHECK(take().attempt == 2);
    restart_twice();
    CHECK(client(failed.format_command("FAIL", "no")) == R"("delayed")");
    CHECK(client(released.format_command("RELEASE")) == "OK");
    CHECK(get_state(id) == "active");
    CHECK(get_field(id, "errors").items.size() == 1);
  }
  SECTION("the latest 10,000 plain jobs are retained, and those with a result") {
    const auto id_with_result = add("mail");
    client(take().format_command("ACK", "RESULT sent"));
    const auto ids = repeat(10'001, "JOB.ADD q plain");
    finish_jobs(10'001);
    CHECK(client("JOB.GET q " + ids[0].text) == "nil");
    CHECK(get_state(ids[1].text) == "done");
    CHECK(get_field(id_with_result, "result").text == "sent");
  }
  SECTION("an add with ONCE, inside its producer's window") {
    const auto ids = repeat(4097, "JOB.ADD q mail ONCE web {}");
    client("QUEUE.PURGE q ready");
    restart_twice();
    CHECK(add("mail ONCE web 1") == ids[1].text);
    CHECK_THAT(client("JOB.ADD q mail ONCE web 0"), starts_with("-STALE"));
    add("later ONCE web 5001");
    const auto out_of_order_id = add("overtaken ONCE web 5000");
    CHECK(add("overtaken ONCE web 5000") == out_of_order_id);
    add("another ONCE batch 1");
    CHECK(take_all() == "later overtaken another");
  }
  SECTION("the number of tracked producers is bounded") {
    const auto ids = repeat(4097, "JOB.ADD q mail ONCE web{} 1");
    CHECK(add("mail ONCE web1 1") == ids[1].text);
    CHECK(add("mail ONCE web0 1") != ids[0].text);
  }
}

TEST_CASE_METHOD(queue_fixture, "guarantee 4: a lease starts at delivery", "[jobs]") {
  const auto id = add("mail DELAY 60000 LEASE 1000 TIMEOUT 2500 ATTEMPTS 2");
  server.advance(1h);
  const auto job = take();
  CHECK(job.lease_ms == 1000);
  server.advance(999ms);
  CHECK(get_state(id) == "active");

  SECTION("lost leases consume no attempt, and have their own limit") {
    for (int lost_count = 1; lost_count < 5; ++lost_count) {
      server.advance(1s);
      CHECK(get_field(id, "lost").integer() == lost_count);
      CHECK(take().attempt == 1);
    }
    server.advance(1s);
    CHECK(get_state(id) == "dead");
  }
  SECTION("TOUCH renews it, up to the attempt's TIMEOUT") {
    CHECK(client(job.format_command("TOUCH", "PROGRESS half")) == "OK");
    server.advance(999ms);
    CHECK(client(job.format_command("TOUCH")) == "OK");
    server.advance(501ms);
    CHECK(get_state(id) == "active");
    CHECK(get_field(id, "progress").text == "half");
    server.advance(1ms);
    CHECK(get_state(id) == "delayed");
    CHECK(get_field(id, "errors").str() == R"(["the attempt ran past its TIMEOUT of 2500 ms"])");
  }
  SECTION("a restart grants one fresh lease") {
    restart(1h);
    server.advance(999ms);
    CHECK(get_state(id) == "active");
    server.advance(1ms);
    CHECK(get_state(id) == "ready");
  }
}

TEST_CASE_METHOD(queue_fixture, "guarantee 5: jobs and workers are served in order", "[jobs]") {
  SECTION("by queue, priority, group in round robin, and arrival") {
    for (const char* job : {"a1 GROUP a", "a2 GROUP a", "a3 GROUP a", "b1 GROUP b", "n1", "n2",
                            "low PRIORITY -1", "high PRIORITY 2147483647 GROUP c", "b2 GROUP b"})
      add(job);
    add("first PRIORITY -9", "urgent");
    CHECK(take_all("none urgent q") == "first high a1 b1 n1 a2 b2 n2 a3 low");
  }
  SECTION("waiting workers, as they arrived") {
    std::vector<test_client> workers;
    for (int count = 1; count <= 3; ++count) {
      workers.emplace_back(server.connect()).send("JOB.TAKE BLOCK 5000 QUEUES other q");
      server.wait_until_blocked(count);
    }
    add("later DELAY 1000");
    add("now");
    CHECK(taken_job{read_reply(workers[0]).items.at(0)}.payload == "now");
    server.advance(999ms);
    server.wait_until_blocked(2);
    server.advance(1ms);
    CHECK(taken_job{read_reply(workers[1]).items.at(0)}.payload == "later");
    server.advance(4s);
    CHECK(workers[2].read() == "[]");
  }
}

TEST_CASE_METHOD(queue_fixture, "guarantee 6: one tenant cannot starve another", "[jobs]") {
  SECTION("a group at its limit delays no other") {
    client("QUEUE.CONFIG q GROUP-CONCURRENCY 2");
    repeat(1000, "JOB.ADD q big{} GROUP big PRIORITY 9");
    add("small GROUP small");
    repeat(3, "JOB.ADD q free{}");
    CHECK(take_all() == "big0 big1 small free0 free1 free2");
    CHECK(get_stat("held") == "groups");
  }
  SECTION("with a limit of 1 it runs in arrival order, and a job in backoff blocks it") {
    add("first GROUP g");
    add("second GROUP g PRIORITY 5");
    client("QUEUE.CONFIG q GROUP-CONCURRENCY 1");
    client(take().format_command("FAIL", "no DELAY 1000"));
    restart_twice();
    CHECK(take_all().empty());
    server.advance(1s);
    const auto retried_job = take();
    CHECK(retried_job.payload == "first");
    CHECK(take_all().empty());
    client(retried_job.format_command("ACK"));
    CHECK(take_all() == "second");
  }
  SECTION("a rate holds in every window, through a restart, and wakes a waiting worker") {
    const std::string limit = GENERATE("RATE", "GROUP-RATE");
    client("QUEUE.CONFIG q " + limit + " 2 1000");
    repeat(4, "JOB.ADD q {} GROUP g");
    finish_jobs(1);
    server.advance(600ms);
    CHECK(take_all() == "1");
    restart_twice();
    auto worker = server.connect();
    worker.send("JOB.TAKE COUNT 9 BLOCK 0 QUEUES q");
    server.wait_until_blocked(1);
    server.advance(399ms);
    CHECK(get_stat("held") == (limit == "RATE" ? "rate" : "groups"));
    server.advance(1ms);
    CHECK(read_reply(worker).items.size() == 1);
    server.advance(600ms);
    CHECK(take_all() == "3");
  }
  SECTION("the queue's concurrency holds across workers") {
    client("QUEUE.CONFIG q CONCURRENCY 1");
    repeat(2, "JOB.ADD q {}");
    const auto job = take();
    auto worker = server.connect();
    worker.send("JOB.TAKE BLOCK 0 QUEUES q");
    server.wait_until_blocked(1);
    CHECK(get_stat("held") == "concurrency");
    client(job.format_command("ACK"));
    CHECK(read_reply(worker).items.size() == 1);
  }
}

} // namespace troupe::delivery_guarantees_test
