#include "broker/config/configuration.hpp"
#include "broker/config/redis_directives.hpp"
#include "support/child_process.hpp"
#include "support/script.hpp"
#include "support/test_files.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <csignal>

#include <sys/socket.h>
#include <sys/un.h>

namespace troupe::configuration_test {
namespace {

struct config_fixture : test_files {
  configuration load(std::string_view text, const std::vector<directive>& flags = {}) const {
    auto loaded = configuration::load(write("redis.conf", text), flags);
    if (!loaded)
      throw std::runtime_error(loaded.error().message());
    return std::move(loaded).value();
  }

  std::string load_option(std::string_view text, std::string_view name) const {
    return find_option(name)->value.get(load(text).settings);
  }

  /// The lines that every running server's file starts with.
  std::string make_preamble() const { return fmt::format("port {}\ndir {}\n", port, path("data")); }

  std::unique_ptr<child_process> start(const std::vector<std::string>& flags = {}) const {
    std::vector<std::string> args{get_troupe_binary(), path("redis.conf")};
    args.append_range(flags);
    auto server = std::make_unique<child_process>(args);
    wait_until("the server", [&] {
      if (!server->is_running())
        throw std::runtime_error(server->output());
      return (server->output() + read("log")).contains("is ready");
    });
    return server;
  }

  std::uint16_t port = find_free_port();
};

TEST_CASE_METHOD(config_fixture,
                 "parsing ignores case, quoting, line endings and a byte order mark", "[config]") {
  const std::string text =
      GENERATE("maxmemory 2097152\nrequirepass \"a b#\\x41\"\nbind 127.0.0.1 -::1\n",
               "\xef\xbb\xbfMaxMemory 2MB\r\n\r\n  # It's a comment\r\nRequirePass 'a b#A'\r\nbind "
               "127.0.0.1 -::1",
               "maxmemory 1k\r\tmaxmemory\t\"2048kb\"  \rrequirepass \"a b#A\"\rbind \"127.0.0.1\" "
               "  -::1\r");
  CHECK(load_option(text, "maxmemory") == "2097152");
  CHECK(load_option(text, "requirepass") == "a b#A");
  CHECK(load_option(text, "bind") == "127.0.0.1 -::1");
}

TEST_CASE_METHOD(config_fixture, "save directives accumulate, and default to Redis's without a log",
                 "[config]") {
  CHECK(load_option("save 900 1\nsave 300 10 60 100", "save") == "900 1 300 10 60 100");
  CHECK(load_option("save 900 1\nsave \"\"\nsave 5 5", "save") == "5 5");
  CHECK(load_option("appendonly no", "save") == "3600 1 300 100 60 10000");
  CHECK_THAT(load("appendonly no").warnings.at(0), contains("conf:1: appendonly: the log is off"));
  CHECK(load_option("appendonly no\nsave ''", "save") == "");
  CHECK(load_option("port 1", "appendonly") == "yes");
}

TEST_CASE_METHOD(config_fixture, "includes apply in order, and flags override the file",
                 "[config]") {
  write("a.part", "timeout 1\nmaxclients 1\ndatabases 1");
  write("b.part", "timeout 2");
  const options settings =
      load(fmt::format("dir {}\ninclude *.part\ninclude none*\nmaxclients 3\naclfile users.acl",
                       path("")),
           {{"databases", {"4"}}, {"logfile", {"here.log"}}})
          .settings;
  CHECK(settings.idle_timeout_seconds == 2);
  CHECK(settings.max_clients == 3);
  CHECK(settings.databases == 4);
  CHECK(settings.acl_file == path("users.acl"));
  CHECK(settings.log_file == "here.log");
}

TEST_CASE_METHOD(config_fixture, "an invalid directive is reported by line, with no password",
                 "[config]") {
  for (const auto& [text, expected_error] :
       std::initializer_list<std::pair<std::string, std::string>>{
           {"port 1\n\nmaxmemroy 1gb", "redis.conf:3: 'maxmemroy' is not a directive"},
           {"requirepass=hunter2", "redis.conf:1: this is not a directive"},
           {"requirepass my hunter2", "redis.conf:1: requirepass: this takes one value"},
           {"requirepass \"hunter2", "redis.conf:1: a quote is not closed"},
           {"requirepass", "the value is missing"},
           {"port 6379 # ours", "A comment needs a line of its own"},
           {"rename-command FLUSHALL hunter2", "rename-command: this is not supported"},
           {"loadmodule /x.so", "loadmodule: this is not supported"},
           {"proto-max-bulk-len 1mb", "proto-max-bulk-len: only"},
           {"include " + path("missing"), "redis.conf:1: include: cannot read"},
           {"include " + path("redis.conf"), "nested more than 16 deep"},
           {{"\xff\xfep\0o\0", 6}, "UTF-16"}}) {
    CHECK_THROWS_WITH(load(text), contains(expected_error) && !contains("hunter2"));
  }
}

TEST_CASE("no option is also listed as a directive that only Redis has", "[config]") {
  for (const redis_directive& directive : get_all_redis_directives()) {
    INFO(directive.name);
    CHECK(find_option(directive.name) == nullptr);
  }
}

TEST_CASE_METHOD(config_fixture, "ignored directives are reported once", "[config]") {
  const auto notes = load("bind ::1\nhz 10\nHZ 20\nappendfilename a.aof\nproto-max-bulk-len 512mb\n"
                          "client-output-buffer-limit replica 256mb 64mb 60")
                         .warnings;
  CHECK(notes ==
        std::vector<std::string>{"These directives have no effect: "
                                 "appendfilename, client-output-buffer-limit replica, hz"});
}

TEST_CASE("CONFIG SET cannot change file paths", "[config]") {
  test_server server;
  auto client = server.connect();
  for (const char* name : {"dir", "dbfilename", "appendfilename", "appenddirname", "logfile",
                           "pidfile", "aclfile", "unixsocket"})
    CHECK_THAT(client({"CONFIG", "SET", name, "elsewhere"}), contains("can't set immutable"));
  CHECK_THAT(client("CONFIG SET include x"), contains("Unknown option"));
  check_replies(client, {{"CONFIG SET hz 50", "OK"},
                         {"CONFIG GET hz", R"(["hz", "50"])"},
                         {"CONFIG GET h?", "[]"},
                         {"CONFIG REWRITE", "-ERR The server is running without a config file"}});
}

TEST_CASE("CONFIG SET port rebinds, or fails if the port is in use", "[config]") {
  const test_server other;
  const test_server server;
  auto client = server.connect();
  const std::uint16_t old_port = server.port();
  CHECK_THAT(client(fmt::format("CONFIG SET timeout 9 port {}", other.port())),
             contains("Unable to listen"));
  CHECK(server.connect()("CONFIG GET timeout") == R"(["timeout", "0"])");
  const std::uint16_t new_port = find_free_port();
  CHECK(client(fmt::format("CONFIG SET port {}", new_port)) == "OK");
  CHECK(test_client{new_port}("PING") == "PONG");
  CHECK_THROWS(test_client{old_port});
}

TEST_CASE_METHOD(config_fixture, "jobs are rejected while the config file disables the log",
                 "[config]") {
  write("redis.conf", make_preamble() + "appendonly no\n");
  auto server = start();
  test_client client{port};
  for (const char* command : {"JOB.ADD q x", "CRON.SET q daily @daily x"})
    CHECK_THAT(client(command), contains("'appendonly yes'") && contains("'volatile-jobs yes'"));
  CHECK_THAT(client({"EVAL", "return redis.call('JOB.ADD', 'q', 'x')", "0"}), contains("volatile"));
  check_replies(client, {{"EXISTS q", "0"},
                         {"SET k v", "OK"},
                         {"CONFIG SET volatile-jobs yes", "OK"},
                         {"JOB.ADD q x ID a", R"("a")"},
                         {"CONFIG REWRITE", "OK"}});
  server.reset();
  server = start();
  CHECK(test_client{port}("JOB.ADD q x ID a") == R"("a")");
}

TEST_CASE_METHOD(config_fixture, "appendonly no on the command line allows volatile jobs",
                 "[config]") {
  write("redis.conf", make_preamble() + GENERATE("", "appendonly no\n"));
  auto server = start({"--appendonly", "no"});
  CHECK(test_client{port}("CONFIG REWRITE") == "OK");
  CHECK(test_client{port}("JOB.ADD q x ID a") == R"("a")");
  server.reset();
  server = start();
  CHECK(test_client{port}("JOB.ADD q x ID a") == R"("a")");
}

TEST_CASE_METHOD(config_fixture, "CONFIG REWRITE changes only the lines that must change",
                 "[config]") {
  const auto with_crlf = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  const std::string included = "maxclients 50\nsave 7 7\nuser far on nopass\n";
  const std::string head = make_preamble() + "# Ours\nhz 10\nMaxMemory 1gb\n";
  const std::string include = "include " + write("part", included) + '\n';
  write("real.conf", with_crlf(head + "timeout 1\n# Again\ntimeout 2\nmaxclients 9\n" + include +
                               "user old on nopass\nuser same on >pw +get\n"));
  std::filesystem::permissions(path("real.conf"), std::filesystem::perms{0640});
  std::filesystem::create_symlink("real.conf", path("redis.conf"));

  auto server = start({"--databases=3"});
  test_client client{port};
  CHECK(client({"CONFIG", "SET", "timeout", "30", "maxclients", "60", "save", "8 8", "requirepass",
                "a\"b\nport 1"}) == "OK");
  check_replies(client, {{"ACL DELUSER old", "1"},
                         {"ACL SETUSER new on nopass ~it's (+get ~a)", "OK"},
                         {"CONFIG REWRITE", "OK"}});
  const std::string rewritten = read("real.conf");
  CHECK_THAT(rewritten, starts_with(with_crlf(head + "# Again\ntimeout 30\n" + include +
                                              "user same on >pw +get\n\n# Generated")));
  CHECK(client("CONFIG REWRITE") == "OK");
  CHECK(read("real.conf") == rewritten);
  CHECK(read("part") == included);
  CHECK(std::filesystem::is_symlink(path("redis.conf")));
  CHECK(std::filesystem::status(path("real.conf")).permissions() == std::filesystem::perms{0640});

  const std::string state = client("CONFIG GET *") + client("ACL LIST");
  CHECK(client("ACL SETUSER far off") == "OK");
  CHECK_THAT(client("CONFIG REWRITE"), contains("declared in the included file"));
  server.reset();
  server = start();
  client = test_client{port};
  CHECK(client({"AUTH", "a\"b\nport 1"}) == "OK");
  CHECK(client("CONFIG GET *") + client("ACL LIST") == state);
}

TEST_CASE_METHOD(config_fixture, "check prints the effective options, and reports start-up errors",
                 "[config]") {
  const auto check = [&](std::string_view text, int status) {
    child_process tool{{get_troupe_binary(), "check", write("redis.conf", text), "--timeout", "5"}};
    CHECK(tool.wait() == status);
    return tool.output();
  };
  CHECK(check("bind *\nrequirepass hunter2\nport 6379", 0) ==
        "bind *\nrequirepass (redacted)\ntimeout 5\n# User default\n");
  CHECK_THAT(check("bind *\nuser default off\nuser ann on >pw", 0), contains("# User ann"));
  CHECK_THAT(check("bind *\nuser default on nopass", 1), contains("with no password"));
  CHECK_THAT(check("aclfile a\nuser ann", 1), contains("redis.conf:2: user: users cannot be"));
}

TEST_CASE_METHOD(config_fixture, "a JSON log has one object to a line, and can be rotated",
                 "[config]") {
  write("redis.conf", make_preamble() + "log-format json\nlogfile " + path("log"));
  const auto server = start();
  std::filesystem::rename(path("log"), path("log.1"));
  test_client{port}({"EVAL", "redis.log(redis.LOG_WARNING, ARGV[1])", "0", "\"},\\ \xc3\xa9\xff"});
  const auto entry = nlohmann::json::parse(read("log"));
  CHECK(entry.at("message") == "\"},\\ \u00e9\ufffd");
  CHECK(entry.at("level") == "warning");
  CHECK(server->output() == "");
}

TEST_CASE_METHOD(config_fixture, "hide-user-data-from-log keeps keys' names out of it",
                 "[config]") {
  write("redis.conf", make_preamble() + "enable-debug-command yes\nhide-user-data-from-log yes");
  const auto server = start();
  test_client client{port};
  client("MSET private 1 public 1");
  client("DEBUG CRASH-ACTOR private");
  client("CONFIG SET hide-user-data-from-log no");
  client("DEBUG CRASH-ACTOR public");
  CHECK_THAT(server->output(), contains("'public'") && !contains("private"));
}

TEST_CASE_METHOD(config_fixture, "daemonize returns once the server is ready or has failed",
                 "[config]") {
  write("redis.conf", make_preamble() + "daemonize yes\npidfile " + path("pid"));
  child_process first{{get_troupe_binary(), path("redis.conf")}};
  REQUIRE(first.wait() == 0);
  const std::string pid = read("pid");
  absl::Cleanup end = [&] { ::kill(std::stoi(pid), SIGKILL); };
  test_client client{port};
  CHECK(client.get_info("process_id") + '\n' == pid);

  child_process second{{get_troupe_binary(), path("redis.conf")}};
  CHECK(second.wait() == 1);
  wait_until("the cause", [&] { return second.output().contains("in use"); });
  CHECK(read("pid") == pid);

  client.send("SHUTDOWN");
  wait_until("the pidfile to go", [&] { return !std::filesystem::exists(path("pid")); });
  std::move(end).Cancel();
}

TEST_CASE_METHOD(config_fixture, "a supervised server notifies systemd when it is ready",
                 "[config]") {
  sockaddr_un address{.sun_family = AF_UNIX};
  path("notify").copy(address.sun_path, sizeof address.sun_path - 1);
  const int notify_socket = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const absl::Cleanup release = [&] { ::close(notify_socket); };
  REQUIRE(::bind(notify_socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  const child_process server{
      {"env", "NOTIFY_SOCKET=" + path("notify"), get_troupe_binary(),
       write("redis.conf", make_preamble() + "daemonize yes\nsupervised auto")}};
  std::array<char, 32> state{};
  wait_until("the notice",
             [&] { return ::recv(notify_socket, state.data(), state.size() - 1, 0) > 0; });
  CHECK(std::string{state.data()} == "READY=1");
  CHECK(test_client{port}.get_info("process_id") == std::to_string(server.pid()));
}

} // namespace
} // namespace troupe::configuration_test
