// The reports of a C++ worker, and its handling of server errors and handler timeouts.

#include "sdk/fixture.hpp"

#include <atomic>
#include <future>
#include <latch>
#include <thread>

namespace troupe {
namespace {

using namespace std::chrono_literals;

struct worker_fixture : sdk_fixture {
  /// `log` and `reports` may be read once `run` has returned.
  sdk::worker_options make_options(std::uint64_t max_jobs) {
    return {
        .stop_on_signals = false,
        .max_jobs = max_jobs,
        .on_trouble = [this](const std::string& line) { log += line + '\n'; },
        .on_attempt_end = [this](const sdk::attempt_report& report) { reports.push_back(report); }};
  }

  std::string log;
  std::vector<sdk::attempt_report> reports;
};

TEST_CASE_METHOD(worker_fixture, "a job whose result is lost is done, and runs once", "[sdk]") {
  const auto [payload, expected_reason] =
      GENERATE(std::pair{"throws", "not UTF-8"}, std::pair{"large", "result of 32000000 bytes"});
  client.call("CONFIG", "SET", "client-query-buffer-limit", "1mb");
  mail.add(payload, {.id = "a"});
  mail.add("small", {.id = "b"});
  const auto handler = [](sdk::job& job) {
    if (job.payload == "throws")
      throw sdk::result_error{"not UTF-8"};
    return std::string(job.payload == "large" ? 32'000'000 : 1, 'x');
  };
  sdk::worker{client, {"mail"}, handler, make_options(2)}.run();
  const sdk::job_info finished_job = mail.get("a").value();
  CHECK(std::tie(finished_job.state, finished_job.attempts, finished_job.result) ==
        std::tuple{"done", 1, std::nullopt});
  CHECK_THAT(finished_job.errors.at(0), contains(expected_reason));
  CHECK_THAT(log, contains(R"(the result of job "a" of queue "mail" is lost)"));
  CHECK(mail.get("b")->result == "x");
  CHECK(std::ranges::count(reports, sdk::attempt_outcome::done, &sdk::attempt_report::outcome) ==
        2);
}

TEST_CASE_METHOD(worker_fixture, "a worker that may not acknowledge stops at its first job",
                 "[sdk]") {
  client.call("ACL", "SETUSER", "restricted", "on", ">secret", "~*", "+@all", "-job.ack");
  auto options = sdk::client_options::from_url(get_url(server));
  options.user = "restricted";
  options.password = "secret";
  mail.add("x");
  sdk::worker worker{
      sdk::client{options}, {"mail"}, [](sdk::job&) { return "x"; }, make_options(9)};
  CHECK_THROWS_WITH(worker.run(), starts_with("NOPERM"));
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].outcome == sdk::attempt_outcome::unconfirmed);
}

TEST_CASE_METHOD(worker_fixture, "an acknowledgement that timed out is retried with its result",
                 "[sdk]") {
  mail.add("x", {.id = "a"});
  sdk::worker_options options = make_options(1);
  options.on_trouble = [&](const std::string& line) {
    if (line.starts_with("JOB.ACK"))
      client.call("CLIENT", "UNPAUSE");
  };
  const auto handler = [&](sdk::job&) {
    client.call("CLIENT", "PAUSE", 60'000, "WRITE");
    return "sent";
  };
  sdk::worker{sdk::client{get_url(server) + "?call-timeout=1000"}, {"mail"}, handler, options}
      .run();
  CHECK(mail.get("a")->result == "sent");
  CHECK(reports.at(0).outcome == sdk::attempt_outcome::done);
}

TEST_CASE_METHOD(worker_fixture, "a handler can read its stop reason", "[sdk]") {
  mail.add("x", {.id = "slow", .attempts = 1, .timeout = 200ms, .unique = "key"});
  mail.add("x", {.id = "cancelled"});
  std::vector<sdk::stop_reason> reasons;
  const auto handler = [&](sdk::job& job) {
    if (job.id == "cancelled") {
      mail.cancel(job.id);
      job.report_progress("started");
    }
    job.sleep_for(test_timeout);
    reasons.push_back(job.get_stop_reason());
    job.throw_if_stop_requested();
  };
  sdk::worker_options options = make_options(2);
  options.stuck_after = test_timeout;
  sdk::worker{client, {"mail"}, handler, options}.run();
  CHECK(reasons == std::vector{sdk::stop_reason::timeout, sdk::stop_reason::cancelled});
  CHECK_THAT(mail.get("slow")->errors.at(0), contains("TIMEOUT of 200 ms"));
  CHECK(mail.get("cancelled")->state == "cancelled");
  CHECK(std::ranges::count(reports, sdk::attempt_outcome::failed, &sdk::attempt_report::outcome) ==
        1);
  CHECK(std::ranges::count(reports, sdk::attempt_outcome::stopped, &sdk::attempt_report::outcome) ==
        1);
}

TEST_CASE_METHOD(worker_fixture, "a stuck handler delays neither run nor the destructor", "[sdk]") {
  mail.add("x", {.id = "slow", .attempts = 1, .timeout = 200ms});
  mail.add("x", {.id = "next"});
  const auto may_end = std::make_shared<std::latch>(1);
  std::vector<sdk::stuck_job> stuck_jobs;
  {
    std::optional<sdk::worker> worker;
    sdk::worker_options options = make_options(2);
    options.stuck_after = 10ms;
    options.on_trouble = [&](const std::string&) { stuck_jobs = worker->get_stuck_jobs(); };
    const auto handler = [may_end](sdk::job& job) {
      if (job.id == "slow")
        may_end->wait();
    };
    worker.emplace(client, std::vector<std::string>{"mail"}, handler, options).run();
  }
  CHECK(mail.get("next")->state == "done");
  REQUIRE(stuck_jobs.size() == 1);
  CHECK(std::tie(stuck_jobs[0].queue, stuck_jobs[0].id) == std::tuple{"mail", "slow"});
  may_end->count_down();
  wait_until("the stuck thread to free the handler", [&] { return may_end.use_count() == 1; });
}

TEST_CASE_METHOD(worker_fixture, "a blocked callback stops the takes but not the renewals",
                 "[sdk]") {
  constexpr int job_count = 4000;
  mail.add("long", {.id = "long", .lease = 1500ms});
  for (int index = 0; index < job_count; ++index)
    mail.add_async("x");
  std::latch may_continue{1};
  sdk::worker_options options = make_options(job_count + 1);
  options.concurrency = 2;
  options.prefetch = 100;
  options.on_attempt_end = [&](const sdk::attempt_report&) { may_continue.wait(); };
  const auto handler = [&](sdk::job& job) {
    if (job.id == "long")
      may_continue.wait();
  };
  sdk::worker worker{client, {"mail"}, handler, options};
  std::jthread worker_thread{[&] { worker.run(); }};
  wait_until("the backlog to fill",
             [&] { return count_jobs("done") >= 1024 && count_jobs("active") == 1; });
  const auto get_lease_end = [&] { return mail.get("long")->fields.at("lease-ends-at").integer(); };
  const std::int64_t first_lease_end = get_lease_end();
  wait_until("renewals", [&] { return get_lease_end() > first_lease_end + 1500; });
  CHECK(count_jobs("done") < job_count / 2);
  may_continue.count_down();
  worker_thread.join();
  CHECK(count_jobs("done") == job_count + 1);
}

} // namespace
} // namespace troupe
