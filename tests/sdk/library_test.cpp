// Behaviour specific to the C++ client. tests/scenarios has the behaviour that all clients share.

#include "sdk/fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <latch>
#include <set>
#include <thread>

namespace troupe {
namespace {

using namespace std::chrono_literals;

sdk::worker_options make_stop_when_empty_options(unsigned concurrency = 1) {
  return {.concurrency = concurrency, .stop_on_signals = false, .stop_when_empty = true};
}

TEST_CASE("a URL specifies the address, the credentials, the database and the TLS files", "[sdk]") {
  const auto parse_url = sdk::client_options::from_url;
  const auto full =
      parse_url("REDISS://ada:p%40ss:w@[::1]:7000/3?ca=%2Fca.pem&cert=c.pem&key=k.pem");
  CHECK(full.address() == "[::1]:7000");
  CHECK(std::tie(full.user, full.password, full.database, full.tls) ==
        std::tuple{"ada", "p@ss:w", 3U, true});
  CHECK(std::tie(full.ca_file, full.certificate_file, full.key_file) ==
        std::tuple{"/ca.pem", "c.pem", "k.pem"});
  CHECK(parse_url("troupe://example.com/").address() == "example.com:6379");
  CHECK(parse_url("unix://:secret@/run/t.sock?db=2").address() == "/run/t.sock");
  const auto several = parse_url("troupe://:a,b@one:1, [::1],three/2?shard=east");
  CHECK(several.address() == "one:1,[::1]:6379,three:6379");
  CHECK(std::tie(several.password, several.database, several.shard) ==
        std::tuple{"a,b", 2U, "east"});
  CHECK(parse_url("troupe://h?direct=yes").direct);
  CHECK_THROWS_WITH(sdk::client{"troupe://127.0.0.1:1,127.0.0.1:2?direct=yes"},
                    contains("one node"));

  for (const char* invalid_url :
       {"localhost:1", "http://h", "troupe://h:65536", "troupe://h/x", "unix://a/b",
        "troupe://h?ca=file", "troupes://h?verify=no", "troupe://:a%4@h", "troupe://a,",
        "troupe://a,,b", "troupe://a,b:x", "troupe://h?direct=1"})
    CHECK_THROWS_AS(parse_url(invalid_url), std::invalid_argument);
  CHECK_THROWS_WITH(parse_url("troupe://:sec/ret@h"), !contains("sec"));
}

TEST_CASE_METHOD(sdk_fixture, "arguments and results keep their types and bytes", "[sdk]") {
  const std::string bytes = std::string{"\0\xff\r\n", 4} + std::string(3 << 20, 'x');
  client.call("SET", "k", bytes, "PX", 100s);
  CHECK((client.call("GET", "k").string() == bytes));
  CHECK(client.call("PTTL", "k").integer() > 1000);
  CHECK(client.call("INCRBY", "n", INT64_MIN).integer() == INT64_MIN);
  client.call("ZADD", "z", 0.1, "m");
  CHECK(client.call("ZSCORE", "z", "m").real() == 0.1);
  client.call("HSET", "h", std::vector<std::string>{"a", "1", "b", ""});
  CHECK(client.call("HGETALL", "h").at("a").string() == "1");

  CHECK_THROWS_WITH(client.call("GET", "none").string(), "TYPE the result is nil, not a string");
  CHECK_THROWS_AS(client.call("LPOP", "k"), sdk::server_error);
  CHECK_THROWS_AS(client.call("subscribe", "news"), std::invalid_argument);

  const auto results = client.transaction({{"SET", "a", 1}, {"LPOP", "a"}, {"INCR", "a"}}).value();
  CHECK(results.at(1).error_code() == "WRONGTYPE");
  CHECK_THROWS_AS(results.at(1).string(), sdk::server_error);
  CHECK(results.at(2).integer() == 2);
}

TEST_CASE_METHOD(sdk_fixture, "threads share a client, and each gets its own replies", "[sdk]") {
  std::array<std::vector<std::int64_t>, 4> replies_by_thread;
  {
    std::vector<std::jthread> threads;
    threads.reserve(replies_by_thread.size());
    for (auto& replies : replies_by_thread)
      threads.emplace_back([&] {
        for (int i = 0; i < 200; ++i)
          replies.push_back(client.call("INCR", "n").integer());
      });
  }
  std::set<std::int64_t> distinct_replies;
  for (const auto& replies : replies_by_thread)
    distinct_replies.insert(replies.begin(), replies.end());
  CHECK(distinct_replies.size() == 800);
}

TEST_CASE_METHOD(sdk_fixture, "a destroyed client sends its calls and cancels the blocking ones",
                 "[sdk]") {
  std::optional<sdk::future<sdk::value>> blocking_call;
  {
    const sdk::client temporary_client{get_url(server)};
    blocking_call = temporary_client.call_async("BLPOP", "never", 0);
    CHECK_FALSE(blocking_call->wait_for(1ms));
    for (int i = 0; i < 100; ++i)
      sdk::queue{temporary_client, "mail"}.add_async("x");
  }
  CHECK(count_jobs("ready") == 100);
  blocking_call->cancel();
  CHECK_THROWS_WITH(blocking_call->get(), starts_with("ABORTED"));
  CHECK_THROWS_AS(blocking_call->get(), std::logic_error);
}

TEST_CASE("a call fails at the connect timeout, and names the server", "[sdk]") {
  sdk::client_options options;
  options.port = find_free_port();
  options.connection_wait = 50ms;
  CHECK_THROWS_WITH(sdk::client{options}.call("PING"),
                    starts_with("UNAVAILABLE cannot reach " + options.address()));
  options.tls = true;
  options.ca_file = "/absent.pem";
  CHECK_THROWS_WITH(sdk::client{options}, contains("cannot load /absent.pem"));
}

TEST_CASE_METHOD(sdk_fixture, "of several servers in no group, the primary is used", "[sdk]") {
  const server_process replica{{"--replicaof", "127.0.0.1", std::to_string(find_free_port())}};
  const std::string unused_address = "127.0.0.1:" + std::to_string(find_free_port());
  auto options = sdk::client_options::from_url(get_url(replica) + "," + unused_address);
  options.fail_fast = true;
  CHECK_THROWS_WITH(sdk::client{options}.call("PING"),
                    contains("the node is a replica") &&
                        contains(unused_address + ": Connection refused"));
  CHECK_THROWS_WITH(sdk::client{get_url(replica)}.call("INCR", "n"), starts_with("READONLY"));

  options.other_nodes.push_back({"127.0.0.1", server.port()});
  sdk::client{options}.call("INCR", "n");
  CHECK(client.call_each({"GET", "n"}).at("").string() == "1");
}

TEST_CASE_METHOD(sdk_fixture, "a rejected write is retried on another node only if order is kept",
                 "[sdk]") {
  using test_case = std::tuple<sdk::command, std::string>;
  const auto [later_request, expected_error] =
      GENERATE(test_case{{"GET", "n"}, ""}, test_case{{"EVAL", "return 1", 0}, "READONLY"},
               test_case{{"SELECT", 3}, "another database"});
  const server_process first_server;
  auto options = sdk::client_options::from_url(get_url(first_server));
  options.other_nodes.push_back({"127.0.0.1", server.port()});
  std::promise<std::array<sdk::future<sdk::value>, 2>> futures;
  std::optional<sdk::client> failover_client;
  // Calls that are made on the client's I/O thread share a write.
  options.on_push = [&, request = later_request](std::string_view, const sdk::value& line) {
    if (line[0].string().ends_with(R"("go")"))
      futures.set_value(
          {failover_client->call_async("INCR", "n"), failover_client->call_async(request)});
  };
  failover_client.emplace(options).call("MONITOR");
  const sdk::client administrator{get_url(first_server)};
  administrator.call("REPLICAOF", "127.0.0.1", find_free_port());
  administrator.call("ECHO", "go");

  auto [write, later_call] = futures.get_future().get();
  if (expected_error.empty()) {
    CHECK(write.get().integer() == 1);
    CHECK(later_call.get().string() == "1");
  } else {
    CHECK_THROWS_WITH(write.get(), contains(expected_error));
    CHECK_NOTHROW(later_call.get());
  }
  CHECK(client.call("EXISTS", "n").boolean() == expected_error.empty());
}

TEST_CASE("TLS authenticates both sides, and an invalid certificate fails calls at once", "[sdk]") {
  const temporary_directory directory;
  const std::string certificate = directory.path() / "certificate.pem";
  const std::string key = directory.path() / "key.pem";
  REQUIRE(child_process{{"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                         "/CN=test", "-addext", "subjectAltName=DNS:localhost", "-keyout", key,
                         "-out", certificate}}
              .wait() == 0);
  const std::string port = std::to_string(find_free_port());
  const server_process server{{"--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file",
                               key, "--tls-ca-cert-file", certificate}};
  server.connect()("PING");
  const auto echo_over_tls = [&](const std::string& host, const std::string& query) {
    auto options = sdk::client_options::from_url("troupes://" + host + ":" + port + query);
    options.connection_wait = 1h;
    return sdk::client{options}.call("ECHO", std::string(100'000, 'x')).string().size();
  };
  const std::string ca_query = "?ca=" + certificate;
  const std::string certificate_query = "&cert=" + certificate + "&key=" + key;
  CHECK(echo_over_tls("localhost", ca_query + certificate_query) == 100'000);
  CHECK_THROWS_WITH(echo_over_tls("127.0.0.1", ca_query + certificate_query),
                    contains("IP address mismatch"));
  CHECK_THROWS_WITH(echo_over_tls("localhost", ""), contains("self-signed"));
  CHECK_THROWS_WITH(echo_over_tls("localhost", ca_query), contains("certificate required"));
}

TEST_CASE_METHOD(sdk_fixture, "after a fork, the parent's client is unusable in the child",
                 "[sdk]") {
  client.call("PING");
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      mail.add("x");
    } catch (const std::logic_error&) {
      ::_exit(0);
    }
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(count_jobs("ready") == 0);
}

TEST_CASE_METHOD(sdk_fixture, "a subscription that is not read fails at max_unread_bytes",
                 "[sdk]") {
  auto options = sdk::client_options::from_url(get_url(server));
  options.max_unread_bytes = 2500;
  const sdk::client subscriber{options};
  {
    auto news = subscriber.subscribe_to_patterns({"n*"});
    CHECK_FALSE(news.next(1ms));
    for (const char fill : {'a', 'b', 'c'})
      subscriber.publish("news", std::string(1000, fill));
    subscriber.call("PING");
    CHECK(news.next()->pattern == "n*");
    CHECK(news.next()->payload[0] == 'b');
    CHECK_THROWS_WITH(news.next(), starts_with("OVERFLOW"));
  }
  CHECK(subscriber.publish("news", "x") == 0);
}

TEST_CASE_METHOD(sdk_fixture, "a queue sends each option, and manages its jobs", "[sdk]") {
  const auto first_id = mail.add("a", {.id = "one", .priority = -3, .delay = 1h, .group = "acme"});
  const auto job = mail.get(first_id).value();
  CHECK(std::tie(job.id, job.state, job.payload) == std::tuple{"one", "delayed", "a"});
  CHECK(job.fields.at("priority").integer() == -3);
  CHECK(job.fields.at("group").string() == "acme");
  CHECK(mail.get(mail.add("b", {.after = {{"mail", first_id}}}))->state == "blocked");
  const auto unique = mail.add("old", {.unique = "u"});
  CHECK(mail.add("new", {.unique = "u", .replace = true}) == unique);
  CHECK(mail.get(unique)->payload == "new");

  CHECK_FALSE(mail.wait(unique, 1ms));
  CHECK(mail.cancel(unique) == "cancelled");
  CHECK(mail.retry(unique) == "ready");
  CHECK(mail.remove(unique));
  CHECK_FALSE(mail.get(unique));
  mail.schedule("daily", "@daily", "report", "Europe/Berlin");
  CHECK(mail.unschedule("daily"));
}

TEST_CASE_METHOD(sdk_fixture, "a handler's exception determines its job's state", "[sdk]") {
  for (const char* name : {"nested", "fatal", "delayed", "nonstandard", "moved"})
    mail.add(name, {.id = name, .backoff = {{1h, 1h}}});
  const auto handler = [](sdk::job& job) -> std::string {
    if (job.id == "fatal")
      throw sdk::fatal_failure{"no such user"};
    if (job.id == "delayed")
      throw sdk::attempt_failure{"busy", 48h};
    if (job.id == "nonstandard")
      throw 7;
    if (job.id == "moved")
      return std::move(job.id);
    try {
      throw std::out_of_range{"inner"};
    } catch (...) {
      std::throw_with_nested(std::runtime_error{"outer"});
    }
  };
  sdk::worker{client, {"mail"}, handler, make_stop_when_empty_options()}.run();
  CHECK_THAT(mail.get("nested")->errors.at(0),
             contains("outer\ncaused by std::out_of_range: inner"));
  CHECK(mail.get("fatal")->state == "dead");
  CHECK(mail.get("nonstandard")->state == "delayed");
  CHECK(mail.get("moved")->result == "moved");
  const sdk::value delayed_fields = mail.get("delayed")->fields;
  CHECK(delayed_fields.at("run-at").integer() - delayed_fields.at("added-at").integer() >=
        48h / 1ms);
}

TEST_CASE_METHOD(sdk_fixture, "many short jobs each run once", "[sdk]") {
  constexpr int job_count = 10'000;
  for (int i = 0; i < job_count; ++i)
    mail.add_async(std::to_string(i));
  std::vector<std::atomic<int>> run_counts(job_count);
  const auto handler = [&](sdk::job& job) { ++run_counts.at(std::stoi(job.payload)); };
  sdk::worker{client, {"mail"}, handler, make_stop_when_empty_options(3)}.run();
  CHECK(std::count(run_counts.begin(), run_counts.end(), 1) == job_count);
  CHECK(count_jobs("done") == job_count);
}

TEST_CASE_METHOD(sdk_fixture, "prefetched jobs are released when an earlier job is slow", "[sdk]") {
  for (int i = 0; i < 300; ++i)
    mail.add_async(std::to_string(i));
  std::latch has_slow_job_started{1};
  const auto handler = [&](sdk::job& job) {
    if (job.payload != "100")
      return;
    has_slow_job_started.count_down();
    job.sleep_for(test_timeout);
    job.throw_if_stop_requested();
  };
  sdk::worker worker{client, {"mail"}, handler, {.grace = 0s, .stop_on_signals = false}};
  std::jthread worker_thread{[&] { worker.run(); }};
  has_slow_job_started.wait();
  wait_until("the other jobs to be released", [&] { return count_jobs("active") == 1; });
  CHECK(count_jobs("done") == 100);
  worker.stop();
  worker_thread.join();
  CHECK(count_jobs("ready") == 200);
}

TEST_CASE_METHOD(sdk_fixture, "a worker stops at max_jobs, and at a permanent error", "[sdk]") {
  for (int i = 0; i < 50; ++i)
    mail.add_async("x");
  const auto empty_handler = [](sdk::job&) {};
  sdk::worker{client, {"mail"}, empty_handler, {.concurrency = 4, .max_jobs = 30}}.run();
  CHECK(count_jobs("done") == 30);
  CHECK(count_jobs("ready") == 20);

  client.call("SET", "text", "x");
  CHECK_THROWS_WITH((sdk::worker{client, {"text"}, empty_handler}.run()), starts_with("WRONGTYPE"));
}

} // namespace
} // namespace troupe
