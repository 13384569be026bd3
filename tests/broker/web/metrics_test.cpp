#include "support/child_process.hpp"
#include "web_fixture.hpp"

namespace troupe::metrics_test {

namespace {

/// Returns the value of one series, or "absent".
std::string get_sample(const std::string& page, const std::string& series) {
  const std::size_t offset = page.find("\ntroupe_" + series + ' ');
  if (offset == std::string::npos)
    return "absent";
  const std::string line = page.substr(offset + 1, page.find('\n', offset + 1) - offset - 1);
  return line.substr(line.rfind(' ') + 1);
}

/// A server on which one job has waited for 40 ms and run for 2 s, and another has waited since.
struct job_metrics_fixture : web_fixture {
  job_metrics_fixture() : web_fixture{{"appendonly", "yes"}} {
    client("JOB.ADD mail first");
    client("JOB.ADD mail second");
    server.advance(40ms);
    const std::string token = client.call("JOB.TAKE QUEUES mail").items[0].items[2].text;
    server.advance(2s);
    client("JOB.ACK mail @1 " + token);
    client("QUEUE.PAUSE mail");
  }

  void add_queues_with_special_names() {
    for (const std::string& name : {std::string{"a\"} 1\nfake 2\\"}, std::string{"\xff"},
                                    std::string{"\\xff"}, std::string{"é"}, std::string{},
                                    std::string(300, 'n') + '1', std::string(300, 'n') + '2'})
      client({"JOB.ADD", name, "x"});
  }
};

} // namespace

TEST_CASE_METHOD(job_metrics_fixture, "metrics report per-queue and server-wide values", "[web]") {
  const std::string page = get("/metrics").body;
  for (const auto& [series, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"(queue_jobs{db="0",queue="mail",state="ready"})", "1"},
           {R"(queue_job_events_total{db="0",queue="mail",event="added"})", "2"},
           {R"(queue_oldest_ready_seconds{db="0",queue="mail"})", "2.04"},
           {R"(queue_held{db="0",queue="mail",reason="paused"})", "1"},
           {R"(queue_wait_seconds_bucket{db="0",queue="mail",le="0.025"})", "0"},
           {R"(queue_wait_seconds_bucket{db="0",queue="mail",le="0.05"})", "1"},
           {R"(queue_run_seconds_sum{db="0",queue="mail"})", "2"},
           {R"(job_run_seconds_bucket{le="+Inf"})", "1"},
           {R"(jobs{state="done"})", "1"},
           {R"(commands_total{command="job.add"})", "2"},
           {R"(keys{db="0"})", "1"},
           {"sync_seconds_count", "5"},
           {"log_healthy", "1"},
           {"leader", "1"},
           {"queues_omitted", "0"}}) {
    CAPTURE(series);
    CHECK(get_sample(page, series) == value);
  }
}

TEST_CASE_METHOD(job_metrics_fixture, "label values escape any queue name unambiguously", "[web]") {
  add_queues_with_special_names();
  const std::string page = get("/metrics").body;
  for (const std::string label : {R"(a\"} 1\\x0afake 2\\)", R"(\\xff)", R"(\\x5cxff)", "é", ""})
    CHECK(get_sample(page, R"(queue_groups{db="0",queue=")" + label + "\"}") == "0");
  CHECK(!page.contains("\nfake"));
  CHECK(!page.contains(std::string(201, 'n')));
}

TEST_CASE("metrics-max-queues limits the series, but not the totals", "[web]") {
  web_fixture web{{"metrics-max-queues", "3"}, {"metrics-queues", "q*"}};
  for (const char* command : {"JOB.ADD q2 x", "JOB.ADD q1 x", "JOB.ADD other x", "SELECT 5",
                              "JOB.ADD q4 x", "JOB.ADD q3 x", "SELECT 6", "JOB.ADD q5 x"})
    web.client(command);
  const std::string page = web.get("/metrics").body;
  CHECK(get_sample(page, R"(queue_groups{db="0",queue="q2"})") == "0");
  CHECK(get_sample(page, R"(queue_groups{db="5",queue="q3"})") == "0");
  CHECK(get_sample(page, R"(queue_groups{db="5",queue="q4"})") == "absent");
  CHECK(get_sample(page, R"(queue_groups{db="0",queue="other"})") == "absent");
  CHECK(get_sample(page, "queues_omitted") == "2");
  CHECK(get_sample(page, R"(jobs{state="ready"})") == "6");
}

TEST_CASE_METHOD(job_metrics_fixture, "a user's metrics name only the queues that it may read",
                 "[web]") {
  client("JOB.ADD payroll x");
  client("ACL SETUSER ada on >secret %R~mail +info +select +queue.scan +queue.stats");
  const std::string page = get("/metrics", ada_authorization).body;
  CHECK_THAT(page, contains("mail"));
  CHECK(!page.contains("payroll"));
  client("ACL SETUSER ada -info");
  CHECK(get("/metrics", ada_authorization).status == 403);
  client("ACL SETUSER ada +info|default");
  CHECK(get("/metrics", ada_authorization).status == 200);
}

TEST_CASE_METHOD(job_metrics_fixture, "the metrics pass promtool check", "[.promtool]") {
  add_queues_with_special_names();
  client("NO-SUCH-COMMAND");
  child_process promtool{
      {get_env_or("TROUPE_TEST_PROMTOOL", get_source_path(".cache/peers/prometheus/bin/promtool")),
       "check", "metrics"},
      get("/metrics").body};
  CHECK(promtool.wait() == 0);
  CHECK(promtool.output() == "");
}

} // namespace troupe::metrics_test
