// The `troupe` command, run as a subprocess.

#include "sdk/fixture.hpp"

#include <atomic>
#include <csignal>
#include <random>

namespace troupe {
namespace {

using namespace std::chrono_literals;
using string_list = std::vector<std::string>;

struct process_result {
  int status;
  std::string output;
};

struct command_fixture : sdk_fixture {
  string_list make_argv(string_list arguments) const {
    arguments.insert(arguments.begin(), {"env", "TROUPE_URL=" + get_url(server), program});
    return arguments;
  }
  process_result run_command(const string_list& arguments, std::string_view input = {}) const {
    child_process command{make_argv(arguments), input};
    const int status = command.wait();
    return {status, command.output()};
  }
  /// Returns the output of a run that must succeed.
  std::string operator()(const string_list& arguments, std::string_view input = {}) const {
    const process_result result = run_command(arguments, input);
    INFO(result.output);
    CHECK(result.status == 0);
    return result.output;
  }
  void check_failure(const string_list& arguments, int status, const std::string& expected_text,
                     std::string_view input = {}) const {
    const process_result result = run_command(arguments, input);
    CHECK_THAT(result.output, contains(expected_text));
    CHECK(result.status == status);
  }
  /// Returns the output that a terminal receives.
  std::string run_on_terminal(const std::string& shell_arguments,
                              std::string_view input = {}) const {
    std::ofstream{test_directory.path() / "input"} << input;
    child_process terminal{{"env", "TROUPE_URL=" + get_url(server), "TROUPE=" + program,
                            "INPUT=" + (test_directory.path() / "input").string(), "SHELL=/bin/sh",
                            "script", "-qec", R"("$TROUPE" <"$INPUT" )" + shell_arguments,
                            "/dev/null"}};
    CHECK(terminal.wait() == 0);
    return terminal.output();
  }

  const std::string program = get_built_program_path("troupe");
  const command_fixture& troupe = *this;
  temporary_directory test_directory;
};

TEST_CASE_METHOD(command_fixture, "each kind of failure has its exit code", "[cli]") {
  check_failure({"call", "NOPE"}, 1, "unknown command");
  check_failure({"--json", "retry", "mail", "@9"}, 1, R"({"error":{"code":"NOJOB")");
  check_failure({}, 2, "Exit codes");
  check_failure({"cluster"}, 2, "failover");
  check_failure({"cluster", "status"}, 1, "needs a group");
  check_failure({"add"}, 2, "Usage: troupe add");
  check_failure({"add", "mail", "two", "words"}, 2, "needs quotes");
  check_failure({"add", "mail", "--dealy"}, 2, "unknown option --dealy");
  check_failure({"add", "mail", "x", "--delay", "5"}, 2, "with its unit");
  check_failure({"add", "mail", "x", "--at", "2030-02-31T00:00:00Z"}, 2, "a time with its zone");
  check_failure({"add", "mail", "x", "--delay", "40000d"}, 2, "outside the server's range");
  check_failure({"work", "mail", "--max-output", "1GB", "--", "true"}, 2, "server's maximum");
  check_failure({"work", "mail", "--", "no-such-program"}, 2, "not found on PATH");
  check_failure({"queues", "--port", std::to_string(find_free_port())}, 3, "cannot reach");
  CHECK(count_jobs("ready") == 0);
  check_failure({"add", "mail", "x", "--wait", "--wait-timeout", "1ms"}, 5, "not ended yet");

  child_process blocked_command{make_argv({"call", "--json", "BLPOP", "never", "0"})};
  wait_until("BLPOP to block", [&] { return server.connect().get_info("blocked_clients") == "1"; });
  server.connect()("CLIENT KILL TYPE normal");
  CHECK(blocked_command.wait() == 4);
}

TEST_CASE_METHOD(command_fixture, "every subcommand has help, and is in the manual", "[cli]") {
  const string_list subcommand = GENERATE(
      string_list{"add"}, string_list{"work"}, string_list{"queues"}, string_list{"jobs"},
      string_list{"retry"}, string_list{"cancel"}, string_list{"publish"}, string_list{"subscribe"},
      string_list{"call"}, string_list{"backup"}, string_list{"cluster", "status"},
      string_list{"cluster", "create"}, string_list{"cluster", "failover"});
  const std::string name = subcommand[0] + (subcommand.size() > 1 ? " " + subcommand[1] : "");
  string_list help_arguments = subcommand;
  help_arguments.emplace_back("--help");
  CHECK_THAT(troupe(help_arguments), contains("Usage: troupe " + name) && contains("--json"));
  CHECK_THAT(read_file_contents(get_source_path("packaging/troupe.1")), contains("troupe " + name));
  CHECK_THAT(read_file_contents(get_source_path("docs/cli.md")), contains("`troupe " + name));
}

TEST_CASE_METHOD(command_fixture, "arguments reach the server exactly as typed", "[cli]") {
  for (const std::string payload : {"[1,2]", "", "{}", "-5", "jobs", "a b"}) {
    const std::string id = troupe({"add", "mail", payload});
    CHECK(mail.get(id.substr(0, id.size() - 1))->payload == payload);
  }
  troupe({"add", "mail", "--id", "a", "--at", "2030-01-01T02:00:00.25+02:00", "--", "--help"});
  CHECK(mail.get("a")->payload == "--help");
  CHECK(mail.get("a")->fields.at("run-at").integer() == 1'893'456'000'250);
  troupe({"add", "--after", "mail", "a", "--after", "mail", "@1", "mail", "x", "--id", "b"});
  CHECK(mail.get("b")->fields.at("after").items().size() == 2);

  troupe({"call", "RPUSH", "l", "[a,b]", "--json", "-1", "--", "\xff"});
  CHECK(troupe({"call", "--json", "LRANGE", "l", "0", "-1"}) ==
        R"(["[a,b]","--json","-1","--",{"hex":"ff"}])"
        "\n");
}

TEST_CASE_METHOD(command_fixture, "user data is exact in a pipe and escaped on a terminal",
                 "[cli]") {
  const std::string control_bytes = "\x1b[2J\xc2\x9b\xff é\n";
  client.call("SET", "k", control_bytes);
  sdk::queue{client, control_bytes}.add("x");
  mail.add(control_bytes, {.id = control_bytes});
  const std::string escaped_text = "\\x1b[2J\\xc2\\x9b\\xff é";
  CHECK(troupe({"call", "GET", "k"}) == control_bytes);
  for (const char* command :
       {"call GET k", "queues", "jobs mail", "work mail --until-empty -- sh -c 'cat >&2'"})
    CHECK_THAT(run_on_terminal(command), contains(escaped_text) && !contains("\x1b"));
}

TEST_CASE_METHOD(command_fixture, "every line of a file is validated before any job is added",
                 "[cli]") {
  const string_list plain_arguments{"add", "mail", "--file", "-"};
  const string_list record_arguments{"add", "mail", "--file", "-", "--records", "--group", "acme"};
  check_failure(plain_arguments, 2, "line 3: invalid JSON", "1\r\n\r\n{oops}\r\n4\r\n");
  check_failure(plain_arguments, 2, "Also invalid: line 3, 4.", "x\n2\ny\nz");
  check_failure(plain_arguments, 2, "UTF-16", "\xff\xfe{");
  check_failure(record_arguments, 2, R"(line 1: "prio" is not a job option)",
                R"({"payload":1,"prio":1})");
  check_failure(record_arguments, 2, "line 1: attempts", R"({"payload":1,"attempts":0})");
  check_failure(record_arguments, 2, "line 2: line 1 has the same id",
                "{\"payload\":1,\"id\":7}\n{\"payload\":2,\"id\":\"7\"}");
  check_failure(record_arguments, 2, "line 2: attempts: 1000000001 is outside the server's range",
                "{\"payload\":1}\n{\"payload\":2,\"attempts\":1000000001}");
  check_failure(record_arguments, 2, "line 1: unique: 1025 bytes",
                R"({"payload":1,"unique":")" + std::string(1025, 'x') + "\"}");
  check_failure({"add", "mail", "--file", "absent"}, 2, "cannot read absent");
  CHECK(client.call("EXISTS", "mail").integer() == 0);

  CHECK(troupe(plain_arguments, "\xef\xbb\xbf{\"n\": 1.10}\r\n\r\n  \"two\" \r3") ==
        "added 3 jobs\n");
  const auto added_jobs = mail.list("ready").jobs;
  CHECK(string_list{added_jobs.at(0).payload, added_jobs.at(1).payload, added_jobs.at(2).payload} ==
        string_list{"{\"n\": 1.10}", "\"two\"", "3"});
  troupe(record_arguments,
         R"({"id":"r","payload":{"b":1,"a":2},"Delay":60000,"backoff":["1s",2000]})");
  const auto record = mail.get("r").value();
  CHECK(std::tie(record.state, record.payload) == std::tuple{"delayed", R"({"b":1,"a":2})"});
  CHECK(record.fields.at("group").string() == "acme");

  troupe({"add", "later", "-f", "-", "--records"},
         R"({"id":"t","payload":1,"at":"2040-01-31 10:00:00+01:00"})");
  CHECK(sdk::queue{client, "later"}.get("t")->fields.at("run-at").integer() == 2211613200000);

  CHECK_THAT(run_on_terminal("add other --file -", "1\n"),
             contains("Adding [") && contains("added 1 job"));
  client.call("QUEUE.CONFIG", "mail", "MAXLEN", 6);
  check_failure(plain_arguments, 1, "added 2 of 4 jobs; these lines failed: 3-4", "1\n2\n3\n4\n");
}

TEST_CASE_METHOD(command_fixture, "work runs a command on each payload, with no shell", "[cli]") {
  const std::string payload = "$(exit 1); '" + std::string(500'000, 'x');
  mail.add(payload, {.id = "a"});
  CHECK_THAT(troupe({"work", "mail", "--until-empty", "--", "cat"}),
             contains("mail a attempt 1: done"));
  CHECK((mail.get("a")->result == payload));

  mail.add(payload, {.id = "b", .backoff = {{0s, 0s}}});
  troupe({"work", "mail", "--max-jobs", "2", "--", "sh", "-c",
          R"([ $TROUPE_ATTEMPT = 2 ] || { echo oh no >&2; exit 3; }; printf "$TROUPE_JOB_ID")"});
  CHECK(mail.get("b")->errors == string_list{"exit status 3: oh no"});
  CHECK(mail.get("b")->result == "b");

  mail.add("", {.id = "fatal"});
  troupe({"work", "mail", "--max-jobs", "1", "--fatal-exit", "1", "--", "false"});
  mail.add(payload, {.id = "verbose"});
  troupe({"work", "mail", "--max-jobs", "1", "--max-output", "1KB", "--", "cat"});
  CHECK_THAT(troupe({"jobs", "mail", "verbose"}),
             contains("state: done") && contains("1024 bytes"));
  CHECK_THAT(troupe({"add", "mail", "x", "--id", "verbose", "--wait"}), contains("has no result"));
  CHECK(troupe({"retry", "mail", "--all"}) == "retried 1 of 1 dead jobs\n");

  child_process worker{make_argv({"work", "mail", "--", "tr", "a-z", "A-Z"})};
  CHECK(troupe({"add", "mail", "--wait"}, "quiet\n") == "QUIET\n");
  worker.signal(SIGTERM);
  CHECK(worker.wait() == 0);
}

TEST_CASE_METHOD(command_fixture,
                 "work stops a command and its children, even if they ignore SIGTERM", "[cli]") {
  const std::string pid_file = test_directory.path() / "pid";
  mail.add("", {.id = "a", .lease = 3s});
  child_process worker{
      make_argv({"work", "mail", "--grace", "0", "--kill-after", "50ms", "--", "sh", "-c",
                 R"(trap "" TERM; sleep 60 & printf $! >"$0"; wait)", pid_file})};
  wait_until("the command to start", [&] { return !read_file_contents(pid_file).empty(); });
  SECTION("when its job is cancelled") {
    CHECK(troupe({"cancel", "mail", "a"}) == "a active\n");
    wait_for_state("a", "cancelled");
  }
  SECTION("when the grace period ends, and releases the job") {
    worker.signal(SIGINT);
    CHECK(worker.wait() == 0);
    CHECK(mail.get("a")->state == "ready");
    CHECK(mail.get("a")->attempts == 0);
  }
  wait_until("the command's child to exit", [&] {
    return read_file_contents("/proc/" + read_file_contents(pid_file) + "/cmdline").empty();
  });
}

TEST_CASE_METHOD(command_fixture, "work prints done only for what the server has recorded",
                 "[cli]") {
  mail.add("", {.id = "a"});
  SECTION("when the job is deleted meanwhile") {
    CHECK_THAT(
        troupe({"work", "mail", "--max-jobs", "1", "--", program, "call", "JOB.DEL", "mail", "a"}),
        !contains(": done") && contains("mail a attempt 1: "));
  }
  SECTION("when the server never answers the acknowledgement") {
    child_process worker{make_argv({"work", "mail", "--grace", "0", "--call-timeout", "1s", "--",
                                    program, "call", "CLIENT", "PAUSE", "60000", "WRITE"})};
    wait_until("a retry", [&] { return worker.output().contains("will be retried"); });
    worker.signal(SIGTERM);
    CHECK(worker.wait() == 0);
    CHECK_THAT(worker.output(), !contains(": done") && contains("mail a attempt 1: unconfirmed"));
  }
}

TEST_CASE_METHOD(command_fixture, "work kills a command at its TIMEOUT and fails the attempt",
                 "[cli]") {
  const std::string pid_file = test_directory.path() / "pid";
  const std::string trap = GENERATE(R"(trap "" TERM)", R"(trap "exit 0" TERM)");
  const auto unique = GENERATE(std::optional<std::string>{}, std::optional<std::string>{"key"});
  mail.add("", {.id = "a", .attempts = 1, .timeout = 1s, .unique = unique});
  CHECK_THAT(troupe({"work", "mail", "--max-jobs", "1", "--kill-after", "1200ms", "--", "sh", "-c",
                     trap + R"(; sleep 60 & printf $! >"$0"; wait)", pid_file}),
             contains("mail a attempt 1: failed") && contains("TIMEOUT") && !contains("stuck"));
  const sdk::job_info job = mail.get("a").value();
  CHECK(job.state == "dead");
  CHECK_THAT(job.errors.at(0), contains("TIMEOUT"));
  wait_until("the command's child to exit", [&] {
    return read_file_contents("/proc/" + read_file_contents(pid_file) + "/cmdline").empty();
  });
}

TEST_CASE_METHOD(command_fixture, "work prefetches only with --prefetch", "[cli]") {
  const bool prefetches = GENERATE(false, true);
  for (int index = 0; index < 100; ++index)
    mail.add_async("x");
  std::atomic<int> max_prefetch = -1;
  auto options = sdk::client_options::from_url(get_url(server));
  options.on_push = [&](std::string_view, const sdk::value& parameters) {
    const std::string& text = parameters[0].string();
    constexpr std::string_view option = R"("PREFETCH" ")";
    if (const std::size_t index = text.find(option); index != std::string::npos)
      max_prefetch = std::max<int>(max_prefetch, std::stoi(text.substr(index + option.size())));
  };
  const sdk::client monitor{options};
  monitor.call("MONITOR");
  // The prefetch depth is proportional to the handlers' speed and number.
  string_list arguments{"work", "mail", "--until-empty", "--concurrency", "32", "--", "true"};
  if (prefetches)
    arguments.insert(arguments.begin() + 2, {"--prefetch", "2"});
  troupe(arguments);
  monitor.call("PING");
  CHECK(count_jobs("done") == 100);
  CHECK(max_prefetch >= (prefetches ? 1 : 0));
  CHECK(max_prefetch <= (prefetches ? 2 : 0));
}

TEST_CASE_METHOD(command_fixture, "queues and jobs list the existing queues and jobs", "[cli]") {
  for (int i = 0; i < 450; ++i)
    mail.add_async("x");
  mail.pause();
  CHECK_THAT(troupe({"queues"}), contains("mail   0       450") && contains("paused"));
  CHECK_THAT(troupe({"queues", "--json"}),
             starts_with(R"({"queue":"mail",)") && contains(R"("ready":450)"));
  CHECK_THAT(troupe({"jobs", "mail"}),
             contains("@20 ") && !contains("@21 ") && contains("more jobs are ready"));
  CHECK(std::ranges::count(troupe({"jobs", "mail", "--json", "-s", "ready", "-n", "0"}), '\n') ==
        450);
}

TEST_CASE_METHOD(command_fixture, "jobs lists a finished job whose payload was dropped", "[cli]") {
  mail.add(std::string(1'000'000, 'x'), {.id = "a"});
  troupe({"work", "mail", "--until-empty", "--", "true"});
  client.call("CONFIG", "SET", "maxmemory", 1);
  CHECK_THROWS_WITH(client.call("SET", "k", "v"), starts_with("OOM"));
  CHECK(mail.get("a")->is_payload_dropped);
  CHECK_THAT(troupe({"jobs", "mail"}), contains("(dropped)"));
}

TEST_CASE_METHOD(command_fixture, "subscribe prints one line for each published message", "[cli]") {
  child_process subscriber{make_argv({"subscribe", "--pattern", "n*", "--count", "1"})};
  wait_until("the subscription", [&] { return client.call("PUBSUB", "NUMPAT").integer() == 1; });
  CHECK(troupe({"publish", "news"}, "two\nlines") == "1\n");
  CHECK(subscriber.wait() == 0);
  CHECK(subscriber.output() == "news\ttwo\\nlines\n");
}

TEST_CASE_METHOD(command_fixture, "call MONITOR prints commands until the server exits", "[cli]") {
  child_process monitor{make_argv({"call", "monitor"})};
  wait_until("a command to be shown", [&] {
    client.call("ECHO", "seen");
    return monitor.output().contains("seen");
  });
  server.signal(SIGKILL);
  CHECK(monitor.wait() == 1);
}

TEST_CASE_METHOD(command_fixture, "a server starts from a backup directory", "[cli]") {
  const std::string backup_directory = test_directory.path() / "backups" / "monday";
  const std::string large(1'000'000, 'x');
  check_failure({"call", "SNAPSHOT.READ", "0"}, 1, "no snapshot yet");
  client.call("SET", "large", large);
  mail.add("x", {.id = "a"});
  check_failure({"backup", backup_directory, "--port", std::to_string(find_free_port())}, 3,
                "cannot reach");
  CHECK(std::filesystem::is_empty(test_directory.path() / "backups"));
  troupe({"backup", backup_directory + "/"});
  check_failure({"backup", backup_directory}, 2, "specify a new or empty directory");
  CHECK(std::filesystem::status(backup_directory).permissions() ==
        std::filesystem::perms::owner_all);

  const server_process restored{{"--dir", backup_directory}};
  const sdk::client reader{get_url(restored)};
  CHECK((reader.call("GET", "large").string() == large));
  CHECK(sdk::queue{reader, "mail"}.get("a")->state == "ready");
}

TEST_CASE_METHOD(sdk_fixture, "a snapshot stays readable after a newer one is saved", "[cli]") {
  std::string random_bytes;
  for (std::minstd_rand random{1}; random_bytes.size() < 400'000;)
    random_bytes += static_cast<char>(random() >> 8);
  client.call("SET", "large", random_bytes);
  client.call("SAVE");
  CHECK_THROWS_WITH(client.call("SNAPSHOT.READ", 1), contains("start at offset 0"));
  const sdk::value first_chunk = client.call("SNAPSHOT.READ", 0);
  client.call("FLUSHALL");
  client.call("SAVE");
  CHECK_THROWS_WITH(client.call("SNAPSHOT.READ", first_chunk[0].integer()), contains("has only"));
  const sdk::value second_chunk = client.call("SNAPSHOT.READ", first_chunk[1].string().size());
  CHECK(std::ssize(first_chunk[1].string() + second_chunk[1].string()) == first_chunk[0].integer());
}

} // namespace
} // namespace troupe
