#include "broker/access/acl_user.hpp"
#include "broker/access/redaction.hpp"
#include "broker/commands/families.hpp"
#include "support/native_client.hpp"
#include "support/script.hpp"
#include "support/test_files.hpp"
#include "support/test_server.hpp"

#include <fmt/format.h>

namespace troupe::users_test {
namespace {

constexpr const char* key_denied_reply = "-NOPERM No permissions to access a key";
constexpr const char* channel_denied_reply = "-NOPERM No permissions to access a channel";
constexpr const char* wrong_password_reply =
    "-WRONGPASS invalid username-password pair or user is disabled.";

std::string make_command_denied_reply(std::string_view name) {
  return fmt::format("-NOPERM User ann has no permissions to run the '{}' command", name);
}

struct acl_fixture {
  test_client log_in(std::string_view rules) {
    REQUIRE(admin(fmt::format("ACL SETUSER ann reset on >secret {}", rules)) == "OK");
    auto client = server.connect();
    REQUIRE(client("AUTH ann secret") == "OK");
    return client;
  }

  test_server server;
  test_client admin = server.connect();
};

TEST_CASE_METHOD(acl_fixture, "an enabled user authenticates with any of its passwords", "[acl]") {
  constexpr const char* hash_of_x =
      "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881";
  auto client = server.connect();
  CHECK(admin(fmt::format("ACL SETUSER ann >one >two #{} +acl|whoami", hash_of_x)) == "OK");
  CHECK(client("AUTH ann one") == wrong_password_reply);
  check_replies(admin, {{"ACL SETUSER ann on <two", "OK"}});
  check_replies(client, {{"AUTH ann two", wrong_password_reply},
                         {"AUTH nobody one", wrong_password_reply},
                         {"ACL WHOAMI", R"("default")"},
                         {"AUTH ann one", "OK"},
                         {"AUTH ann x", "OK"},
                         {"AUTH ann wrong", wrong_password_reply},
                         {"ACL WHOAMI", R"("ann")"}});
  CHECK_THAT(admin("CLIENT LIST"), contains("user=ann"));
  check_replies(client, {{"RESET", "RESET"}, {"ACL WHOAMI", R"("default")"}});
  CHECK_FALSE(client.call("HELLO 3 AUTH ann one").is_error());
  CHECK(admin("CLIENT KILL USER ann") == "1");
  CHECK(client.was_closed());
}

TEST_CASE_METHOD(acl_fixture, "requirepass is the default user's password", "[acl]") {
  CHECK(admin("CONFIG SET requirepass first") == "OK");
  CHECK(server.connect()("GET k") == "-NOAUTH Authentication required.");
  CHECK(admin("ACL SETUSER default >second") == "OK");
  CHECK(server.connect()("AUTH first") == "OK");
  CHECK(server.connect()("AUTH default second") == "OK");
  CHECK(admin({"CONFIG", "SET", "requirepass", ""}) == "OK");
  CHECK(server.connect()("GET k") == "nil");
  CHECK(admin("ACL SETUSER default off") == "OK");
  CHECK(server.connect()("GET k") == "-NOAUTH Authentication required.");
  CHECK(server.connect()("AUTH default any") == wrong_password_reply);
}

TEST_CASE_METHOD(acl_fixture, "later command rules override earlier ones", "[acl]") {
  auto ann = log_in("~* +@string -set +@connection -client +client|id -select +select|1 -migrate");
  check_replies(ann, {{"GET k", "nil"},
                      {"SET k v", make_command_denied_reply("set")},
                      {"LPUSH k v", make_command_denied_reply("lpush")},
                      {"CLIENT GETNAME", make_command_denied_reply("client|getname")},
                      {"SELECT 1", "OK"},
                      {"SELECT 2", make_command_denied_reply("select")}});
  CHECK_FALSE(ann.call("CLIENT ID").is_error());
  CHECK(admin("ACL SETUSER ann +set -@connection +@queue") == "OK");
  check_replies(ann, {{"SET k v", "OK"},
                      {"SELECT 1", make_command_denied_reply("select")},
                      {"JOB.ADD q payload ID a", R"("a")"}});
  CHECK(admin.call("ACL GETUSER ann").at("commands").text ==
        "-@all +@string -client +client|id -select +select|1 -migrate +set -@connection +@queue");
}

TEST_CASE_METHOD(acl_fixture, "key patterns distinguish read from write access", "[acl]") {
  auto ann = log_in("+@all %R~r* %W~w* ~both*");
  check_replies(ann, {{"GET r", "nil"},
                      {"SET r v", key_denied_reply},
                      {"SET w v", "OK"},
                      {"GET w", key_denied_reply},
                      {"SET w v GET", key_denied_reply},
                      {"INCR w", key_denied_reply},
                      {"STRLEN w", "1"},
                      {"EXISTS other", key_denied_reply},
                      {"MGET r both other", key_denied_reply},
                      {"COPY r w", "0"},
                      {"COPY w both", key_denied_reply},
                      {"RENAME w both", key_denied_reply},
                      {"ZUNIONSTORE w2 2 r both", "0"},
                      {"ZUNIONSTORE both 2 r w2", key_denied_reply},
                      {"XREAD COUNT 1 STREAMS both w3 0 0", key_denied_reply},
                      {"DEL w", "1"}});
}

TEST_CASE_METHOD(acl_fixture, "one selector must allow a whole request", "[acl]") {
  auto ann = log_in("+get ~a (+@all %R~b) (+@all %W~c)");
  check_replies(ann, {{"GET a", "nil"},
                      {"GET b", "nil"},
                      {"SET c v", "OK"},
                      {"SET a v", key_denied_reply},
                      {"COPY b c", key_denied_reply}});
  check_replies(
      admin, {{"ACL DRYRUN ann GET b", "OK"},
              {"ACL DRYRUN ann MGET b c", R"("User ann has no permissions to access the 'c' key")"},
              {"ACL SETUSER ann clearselectors", "OK"}});
  CHECK(ann("GET b") == key_denied_reply);
}

TEST_CASE_METHOD(acl_fixture, "a subscriber that loses a channel is closed", "[acl]") {
  auto ann = log_in("+@all &news.* &chat");
  check_replies(ann, {{"PUBLISH news.a hi", "0"},
                      {"PUBLISH other hi", channel_denied_reply},
                      {"SPUBLISH other hi", channel_denied_reply},
                      {"SUBSCRIBE chat other", channel_denied_reply},
                      {"PSUBSCRIBE news.a*", channel_denied_reply},
                      {"PSUBSCRIBE news.*", R"(["psubscribe", "news.*", 1])"}});
  CHECK(admin("ACL SETUSER ann resetchannels &news.*") == "OK");
  CHECK(admin("PUBLISH news.a hi") == "1");
  ann.read();
  CHECK(admin("ACL SETUSER ann resetchannels &chat") == "OK");
  admin("PUBLISH news.a hi");
  CHECK(ann.was_closed());
}

TEST_CASE_METHOD(acl_fixture, "a transaction is checked when queued and again at EXEC", "[acl]") {
  auto ann = log_in("+@all ~a ~b");
  check_replies(ann, {{"MULTI", "OK"}, {"SET a 1", "QUEUED"}, {"SET c 1", key_denied_reply}});
  CHECK_THAT(ann("EXEC"), starts_with("-EXECABORT"));
  check_replies(ann, {{"MULTI", "OK"}, {"SET a 1", "QUEUED"}, {"SET b 1", "QUEUED"}});
  CHECK(admin("ACL SETUSER ann resetkeys ~a") == "OK");
  CHECK(ann("EXEC") == fmt::format("[OK, {}]", key_denied_reply));
  CHECK(admin("MGET a b c") == R"(["1", nil, nil])");
  CHECK(admin.call("ACL LOG 1").items.at(0).at("context").text == "multi");
}

TEST_CASE_METHOD(acl_fixture, "a script has its caller's permissions", "[acl]") {
  auto ann = log_in("+@all -del ~a");
  const auto run = [&](std::string_view script) { return ann({"EVAL", script, "0"}); };
  CHECK(ann({"EVAL", "return 1", "1", "b"}) == key_denied_reply);
  CHECK(run("return redis.call('set', 'a', 1)") == "OK");
  CHECK_THAT(run("return redis.call('get', 'b')"), contains("ACL failure in script"));
  CHECK_THAT(run("return redis.pcall('del', 'a')"), contains("run the 'del' command"));
  CHECK_THAT(run("return redis.call('publish', 'c', 1)"), contains("access a channel"));
  CHECK(admin.call("ACL LOG 1").items.at(0).at("context").text == "lua");
  CHECK(run("return redis.acl_check_cmd('get', 'a')") == "1");
  CHECK(run("return redis.acl_check_cmd('get', 'b')") == "nil");
  CHECK_THAT(run("return redis.acl_check_cmd('set', 'a')"), contains("Wrong number of args"));
}

TEST_CASE_METHOD(acl_fixture, "a waiter that has lost its permission takes nothing", "[acl]") {
  auto ann = log_in("+@all ~*");
  auto next = server.connect();
  ann.send("BLPOP list 0");
  server.wait_until_blocked(1);
  next.send("BLPOP list 0");
  server.wait_until_blocked(2);
  check_replies(admin, {{"ACL SETUSER ann resetkeys", "OK"}, {"RPUSH list item", "1"}});
  CHECK(ann.read() == key_denied_reply);
  CHECK(next.read() == R"(["list", "item"])");
}

TEST_CASE_METHOD(acl_fixture, "native calls are checked, and a waiting one keeps its user",
                 "[acl]") {
  log_in("+@all ~mine*");
  native_client client{server.port()};
  CHECK(client("AUTH ann secret") == "OK");
  CHECK_THAT(client("GET other"), contains("NOPERM"));
  CHECK_THAT(client.read_result(client.send_transaction({"SET mine 1", "SET other 1"})),
             contains("NOPERM"));
  CHECK(admin("EXISTS mine other") == "0");
  const std::uint32_t waiting = client.send("BLPOP mine 0");
  CHECK(client("AUTH default any") == "OK");
  check_replies(admin, {{"ACL DELUSER ann", "1"}, {"RPUSH mine item", "1"}});
  CHECK_THAT(client.read_result(waiting), contains("NOPERM"));
  CHECK(client("LLEN mine") == "1");
}

TEST_CASE_METHOD(acl_fixture, "SORT reads other keys only for a user who may read all", "[acl]") {
  auto ann = log_in("+@all ~list ~v*");
  admin("RPUSH list 1");
  admin("SET v1 value");
  CHECK(ann("SORT list STORE other") == key_denied_reply);
  CHECK_THAT(ann("SORT list BY v*"), contains("insufficient ACL permissions"));
  CHECK_THAT(ann("SORT list GET v*"), contains("insufficient ACL permissions"));
  CHECK(admin("ACL SETUSER ann %R~*") == "OK");
  CHECK(ann("SORT list GET v*") == R"(["value"])");
}

TEST_CASE_METHOD(acl_fixture, "keys in a job's options are checked however it is sent", "[acl]") {
  auto ann = log_in("+@all ~mine*");
  native_client native{server.port()};
  REQUIRE(native("AUTH ann secret") == "OK");
  check_replies(admin, {{"JOB.ADD theirs secret ID p", R"("p")"},
                        {"QUEUE.CONFIG mine EVENTS their-events", "OK"}});
  for (const char* line : {"JOB.ADD mine-2 x AFTER theirs p", "QUEUE.CONFIG mine-2 EVENTS other",
                           "QUEUE.CONFIG mine EVENTS-MAXLEN 1", "COPY mine mine-2",
                           "RENAME mine mine-2", "MOVE mine 1"}) {
    INFO(line);
    CHECK(ann(line) == key_denied_reply);
    CHECK_THAT(native(line), contains("NOPERM"));
    CHECK_THAT(ann(fmt::format("EVAL return(redis.call(unpack(ARGV))) 0 {}", line)),
               contains("No permissions to access a key"));
  }
  check_replies(ann, {{"QUEUE.LIST", R"(["mine"])"},
                      {"ACL SETUSER ann %W~their-events", "OK"},
                      {"COPY mine mine-2", "1"}});
}

TEST_CASE_METHOD(acl_fixture, "a parent's result requires read permission on its queue", "[acl]") {
  auto ann = log_in("+@all ~mine");
  admin("JOB.ADD theirs x ID p");
  admin("JOB.ADD mine x ID c AFTER theirs p");
  const test_reply taken = admin.call("JOB.TAKE QUEUES theirs").items.at(0);
  admin({"JOB.ACK", "theirs", "p", taken.items.at(2).text, "RESULT", "classified"});
  CHECK_THAT(admin("JOB.GET mine c"), contains("classified"));
  CHECK_THAT(ann("JOB.GET mine c"), contains("theirs") && !contains("classified"));
}

TEST_CASE_METHOD(acl_fixture, "broadcast tracking names only the user's own keys", "[acl]") {
  auto ann = log_in("+@all ~mine");
  ann("HELLO 3");
  CHECK(ann("CLIENT TRACKING ON BCAST") == "OK");
  CHECK(admin("MSET other 1 mine 1") == "OK");
  CHECK(ann.read() == R"(>["invalidate", ["mine"]])");
}

TEST_CASE_METHOD(acl_fixture, "deleting a user closes its connections", "[acl]") {
  auto idle = log_in("+@all");
  auto ann = log_in("+@all");
  CHECK(ann("ACL DELUSER default ann") == "-ERR The 'default' user cannot be removed");
  ann.send_raw("ACL DELUSER ann nobody\r\nPING\r\n");
  CHECK(ann.read_until_closed() == ":1\r\n");
  CHECK(idle.was_closed());
  CHECK(admin("ACL USERS") == R"(["default"])");
}

TEST_CASE_METHOD(acl_fixture, "an invalid rule changes nothing and reveals no password", "[acl]") {
  log_in("+get ~a");
  const std::string before = admin("ACL LIST");
  for (const auto& [rules, expected_error] :
       {std::pair{"+set +nonsense", "Unknown command or category"},
        {"+set -select|0", "Unknown command or category"},
        {"+config|get|x", "first-arg of a subcommand"},
        {"~* ~b", "after the * pattern"},
        {"%X~b", "Syntax error"},
        {"(+set", "Unmatched parenthesis"},
        {"(>hunter2)", "Syntax error"},
        {"off <hunter2", "does not exist"},
        {"#hunter2", "exactly 64 characters"}}) {
    CHECK_THAT(admin(fmt::format("ACL SETUSER ann {}", rules)),
               contains(expected_error) && !contains("hunter2"));
  }
  std::vector<std::string> excess_rules{"ACL", "SETUSER", "ann"};
  for (std::size_t count = 0; count < acl_user::max_rules; ++count)
    excess_rules.push_back(count < 100 ? fmt::format("~{}", count) : "()");
  CHECK_THAT(admin(excess_rules), contains("at most 10000 rules"));
  CHECK(admin("ACL LIST") == before);
}

TEST_CASE_METHOD(acl_fixture, "ACL LOG counts repeats and keeps only the latest", "[acl]") {
  auto ann = log_in("+get");
  ann("GET a");
  ann("SET a 1");
  ann("GET a");
  const test_reply latest = admin.call("ACL LOG").items.at(0);
  CHECK(latest.at("count").integer() == 2);
  CHECK(latest.at("reason").text == "key");
  CHECK(latest.at("object").text == "a");
  CHECK_THAT(latest.at("client-info").text, contains("cmd=get user=ann"));
  server.advance(std::chrono::minutes{2});
  ann("GET a");
  CHECK(admin.call("ACL LOG").items.size() == 3);
  CHECK(admin("CONFIG SET acllog-max-len 2") == "OK");
  ann("AUTH hunter2 ann");
  ann({"GET", std::string(100'000, 'k')});
  CHECK(admin.call("ACL LOG").items.size() == 2);
  CHECK(admin("ACL LOG").size() < 3000);
  CHECK_THAT(admin("ACL LOG"), contains("AUTH") && !contains("hunter2"));
  CHECK(admin.get_info("acl_access_denied_key") == "4");
  check_replies(admin, {{"ACL LOG RESET", "OK"}, {"ACL LOG", "[]"}});
}

TEST_CASE_METHOD(acl_fixture, "ACL GENPASS returns distinct passwords of the requested size",
                 "[acl]") {
  CHECK(admin.call("ACL GENPASS").text.size() == 64);
  CHECK(admin("ACL GENPASS") != admin("ACL GENPASS"));
  CHECK(admin.call("ACL GENPASS 5").text.size() == 2);
  CHECK(admin.call("ACL GENPASS 4097").is_error());
}

TEST_CASE("passwords are redacted from requests", "[acl]") {
  for (const auto& [request, expected] :
       {std::pair{"auth ann pw", "auth * *"},
        {"HELLO 3 auth ann pw SETNAME me", "HELLO 3 auth * * SETNAME me"},
        {"ACL setuser ann on >pw", "ACL setuser * * *"},
        {"ACL DRYRUN ann AUTH pw", "ACL DRYRUN ann AUTH *"},
        {"COMMAND GETKEYS AUTH pw", "COMMAND GETKEYS AUTH *"},
        {"CONFIG SET timeout 1 RequirePass pw masterauth pw tls-key-file-pass pw",
         "CONFIG SET timeout 1 RequirePass * masterauth * tls-key-file-pass *"},
        {"MIGRATE h 1 k 0 5 AUTH2 ann pw", "MIGRATE h 1 k 0 5 AUTH2 * *"},
        {"SENTINEL SET main auth-pass pw", "SENTINEL SET * * *"},
        {"COMMAND GETKEYS SENTINEL CONFIG SET sentinel-pass pw",
         "COMMAND GETKEYS SENTINEL CONFIG * * *"},
        {"COMMAND GETKEYSANDFLAGS ACL DRYRUN ann AUTH pw",
         "COMMAND GETKEYSANDFLAGS ACL DRYRUN ann AUTH *"},
        {"ACL DRYRUN", "ACL DRYRUN"},
        {"ACL DRYRUN ann", "ACL DRYRUN ann"},
        {"SET auth pw", "SET auth pw"}}) {
    const test_command command(request);
    auto args = redact_args(get_all_commands(), std::vector<std::string_view>{command.args.begin(),
                                                                              command.args.end()});
    std::ranges::replace(args, redacted_placeholder, "*");
    CHECK(fmt::format("{}", fmt::join(args, " ")) == expected);
  }
}

TEST_CASE("users round-trip through the ACL file", "[acl]") {
  const test_files files;
  const std::string path = files.write("users.acl", "\xef\xbb\xbf# Ours\r\n\r\n"
                                                    "USER ann on >secret\t~a* +GET (+set ~b)\r\n"
                                                    "user bob on nopass +@all\r\n");
  std::filesystem::permissions(path, std::filesystem::perms{0640});
  test_server server{{"aclfile", path}, {"requirepass", "root"}};
  auto admin = server.connect();
  auto ann = server.connect();
  auto bob = server.connect();
  check_replies(ann, {{"AUTH ann secret", "OK"}, {"GET a", "nil"}, {"SET b 1", "OK"}});
  check_replies(bob, {{"AUTH bob any", "OK"}});
  check_replies(admin, {{"GET a", "-NOAUTH Authentication required."},
                        {"AUTH root", "OK"},
                        {R"(ACL SETUSER ann %R~"q' &c +select|0 -client|id)", "OK"},
                        {"ACL SAVE", "OK"}});
  const std::string users = admin("ACL LIST");
  CHECK_THAT(files.read("users.acl"), contains("user ann on") && !contains("secret"));
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms{0640});
  check_replies(admin, {{"ACL SETUSER ann reset", "OK"}, {"ACL LOAD", "OK"}, {"ACL LIST", users}});

  for (const auto& [text, expected_error] :
       {std::pair{"user ann\nuser bob on hunter2", "acl:2: user: rule 2"},
        {"user ann\nuser ann", "Duplicate user 'ann'"},
        {"hunter2", "acl:1: the line should start with user"},
        {"user default on nopass", "although requirepass is set"}}) {
    files.write("users.acl", text);
    CHECK_THAT(admin("ACL LOAD"), contains(expected_error) && !contains("hunter2"));
    CHECK(admin("ACL LIST") == users);
  }

  files.write("users.acl", "user ann on >secret +get ~z");
  CHECK(admin("ACL LOAD") == "OK");
  check_replies(ann, {{"GET a", key_denied_reply}, {"GET z", "nil"}});
  CHECK(bob.was_closed());
  CHECK(server.connect()("GET a") == "-NOAUTH Authentication required.");
}

} // namespace
} // namespace troupe::users_test
