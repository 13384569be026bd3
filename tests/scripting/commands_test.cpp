#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::commands_test {

namespace {

constexpr std::string_view counter_library =
    "#!lua name=counters\n"
    "redis.register_function('bump', function(keys, args)"
    "  return redis.call('INCRBY', keys[1], args[1]) end)"
    "redis.register_function{function_name = 'spin', flags = {'no-writes'},"
    "  callback = function() while true do end end}";

/// Sends `command` on a new connection, and returns it once the server replies BUSY to others.
test_client start_busy_script(test_server& server, const test_command& command) {
  test_client runner = server.connect();
  runner.send(command);
  for (test_client other = server.connect(); !other("PING").starts_with("-BUSY");) {
  }
  return runner;
}

} // namespace

TEST_CASE("a script gets RESP2 replies until it selects RESP3, regardless of the client's protocol",
          "[scripts]") {
  test_server server;
  test_client client = server.connect();
  client("HELLO 3");
  client("HSET h f v");
  client("ZADD z 1.5 m");
  const auto eval = [&](std::string_view script) { return client({"EVAL", script, "0"}); };
  CHECK(
      eval("return {redis.call('HGETALL', 'h'), redis.call('ZRANGE', 'z', 0, 0, 'WITHSCORES')}") ==
      R"([["f", "v"], ["m", "1.5"]])");
  CHECK(eval("redis.setresp(3) return {redis.call('HGETALL', 'h'), redis.call('ZSCORE', 'z', 'm'),"
             " true}") == R"([{"f": "v"}, (double) 1.5, true])");
  CHECK(eval("return {2.9, true, false, {ok = 'A'}, {err = 'B c'}, nil, 1}") ==
        "[2, 1, nil, A, -B c]");
  CHECK(eval("return redis.error_reply('LIMIT reached')") == "-LIMIT reached");
  CHECK(eval("\nredis.call('INCR', 'h')").ends_with("on @user_script:2."));
  CHECK(eval("return redis.pcall('MULTI')") ==
        "-ERR This Redis command is not allowed from script");
  CHECK(eval("redis.call('SELECT', 1) return redis.call('BLPOP', 'h', 0)") == "nil");
  CHECK(client("EXISTS h") == "1");
  CHECK(client({"EVAL_RO", "redis.call('DEL', 'h')", "0"}).starts_with("-ERR Write commands"));
  CHECK(client("EVAL return 1") == "-ERR Number of keys can't be greater than number of args");
}

TEST_CASE("waiters are served after a whole script, and monitors see its calls", "[scripts]") {
  test_server server;
  test_client client = server.connect();
  test_client worker = server.connect();
  test_client monitor = server.connect();
  worker.send("BLPOP q 0");
  server.wait_until_blocked(1);
  REQUIRE(monitor("MONITOR") == "OK");
  CHECK(client({"EVAL", "redis.call('LPUSH', 'q', 1) return redis.call('LPUSH', 'q', 2)", "0"}) ==
        "2");
  CHECK(worker.read() == R"(["q", "2"])");
  CHECK(monitor.read().contains(R"("EVAL")"));
  CHECK(monitor.read().ends_with(R"([0 lua] "LPUSH" "q" "1")"));
}

TEST_CASE("the cache pins loaded scripts, and keeps only the last 500 from EVAL", "[scripts]") {
  test_server server;
  test_client client = server.connect();
  const auto compute_sha1 = [&](std::string_view source) {
    return client.call({"EVAL", "return redis.sha1hex(ARGV[1])", "0", source}).text;
  };
  const std::string loaded = client.call({"SCRIPT", "LOAD", "return 'kept'"}).text;
  for (int number = 0; number <= 500; ++number)
    client({"EVAL", "return " + std::to_string(number), "0"});
  CHECK(client({"SCRIPT", "EXISTS", loaded, compute_sha1("return 0"),
                compute_sha1("return 500")}) == "[1, 0, 1]");
  CHECK(client({"EVALSHA", loaded, "0"}) == R"("kept")");
  CHECK(client("SCRIPT FLUSH") == "OK");
  CHECK(client({"EVALSHA", loaded, "0"}).starts_with("-NOSCRIPT"));
}

TEST_CASE("functions survive a restart and FLUSHALL, and can be dumped and restored",
          "[functions]") {
  test_server server{{"appendonly", "yes"}};
  test_client client = server.connect();
  REQUIRE(client({"FUNCTION", "LOAD", counter_library}) == R"("counters")");
  CHECK(client({"FUNCTION", "LOAD", counter_library}) == "-ERR Library 'counters' already exists");
  CHECK(client({"FUNCTION", "LOAD", "REPLACE", "#!lua name=counters\nx ="}).starts_with("-ERR"));
  client(GENERATE("FLUSHALL", "SAVE"));
  server.restart();
  client = server.connect();
  const std::string dump = client.call("FUNCTION DUMP").text;
  check_replies(client, {{"FCALL BUMP 1 n 5", "5"},
                         {"FCALL_RO bump 1 n 5",
                          "-ERR Can not execute a script with write flag using *_ro command."},
                         {"FUNCTION DELETE counters", "OK"}});
  server.restart();
  client = server.connect();
  CHECK(client({"FUNCTION", "RESTORE", dump + "x"}) ==
        "-ERR DUMP payload version or checksum are wrong");
  CHECK(client("FCALL bump 1 n 5") == "-ERR Function not found");
  CHECK(client({"FUNCTION", "RESTORE", dump}) == "OK");
  CHECK(client("FCALL bump 1 n 5") == "10");
}

TEST_CASE("a dump of functions from release 0.1 is restored", "[functions]") {
  test_server server;
  test_client client = server.connect();
  const std::string body = "troupe-functions 1\n" + std::to_string(counter_library.size()) + '\n' +
                           std::string{counter_library};
  const std::string sha1 = client.call({"EVAL", "return redis.sha1hex(ARGV[1])", "0", body}).text;
  CHECK(client({"FUNCTION", "RESTORE", body + sha1}) == "OK");
  CHECK(client("FCALL bump 1 n 5") == "5");
}

TEST_CASE("an error that ends a script is counted once", "[scripts]") {
  test_server server;
  test_client client = server.connect();
  client("RPUSH list a");
  const char* script = GENERATE("redis.call('GET', 'list')", "return redis.pcall('GET', 'list')",
                                "return redis.error_reply('WRONGTYPE of its own')");
  CHECK(client({"EVAL", script, "0"}).starts_with("-WRONGTYPE "));
  CHECK(client.get_info("errorstat_WRONGTYPE") == "count=1");
  CHECK(client.get_info("cmdstat_eval").ends_with("failed_calls=1"));
}

TEST_CASE("a call that exceeds maxmemory counts as rejected", "[scripts]") {
  test_server server{{"maxmemory", "1"}};
  test_client client = server.connect();
  CHECK(client("EVAL redis.call('SET','k','v') 0").starts_with("-OOM "));
  CHECK(client.get_info("cmdstat_set").ends_with("rejected_calls=1,failed_calls=0"));
}

TEST_CASE("SCRIPT KILL terminates every kind of long-running script", "[scripts][busy]") {
  test_server server{{"lua-time-limit", "1"}};
  const char* script =
      GENERATE("while true do pcall(function() while true do end end) end",
               "local function f() while true do end end while true do xpcall(f, f) end",
               "local function f(n) for i = 1, n do coroutine.resume(coroutine.create(f), n - 1) "
               "end end f(30)",
               "local function f() while true do end end coroutine.wrap(function() "
               "local x <close> = setmetatable({}, {__close = f}) f() end)()",
               "string.find(('a'):rep(300), ('a*'):rep(30) .. 'b')", "table.insert({}, -1e15, 1)");
  CAPTURE(script);
  test_client runner = start_busy_script(server, {"EVAL", script, "0"});
  test_client other = server.connect();
  CHECK(other("FUNCTION KILL").starts_with("-BUSY"));
  CHECK(other("SCRIPT KILL") == "OK");
  CHECK(runner.read().starts_with("-ERR Script killed by user"));
  CHECK(other("SCRIPT KILL").starts_with("-NOTBUSY"));
}

TEST_CASE(
    "a long-running function can be inspected and killed while clients connect and disconnect",
    "[functions][busy]") {
  test_server server{{"busy-reply-threshold", "1"}, {"appendonly", "yes"}};
  test_client writer = server.connect();
  test_client closing_client = server.connect();
  writer({"FUNCTION", "LOAD", counter_library});
  REQUIRE(writer("SET k v") == "OK");
  test_client runner = start_busy_script(server, "FCALL spin 0");
  closing_client.close();
  CHECK(writer.call("FUNCTION STATS").at("running_script").at("name").text == "spin");
  CHECK(writer("FUNCTION KILL") == "OK");
  CHECK(runner.read().starts_with("-ERR Script killed by user"));
  CHECK(writer("GET k") == R"("v")");
}

TEST_CASE("stopping during a script that has written keeps all but that script's writes",
          "[scripts][busy]") {
  test_server server{{"busy-reply-threshold", "1"}, {"appendonly", "yes"}};
  test_client client = server.connect();
  REQUIRE(client("SET k before") == "OK");
  test_client runner =
      start_busy_script(server, {"EVAL", "redis.call('SET', 'k', 'half') while true do end", "0"});
  CHECK(client("SCRIPT KILL").starts_with("-UNKILLABLE"));
  CHECK(client("SHUTDOWN").starts_with("-BUSY"));
  if (GENERATE(true, false)) {
    client.send("SHUTDOWN NOSAVE");
    CHECK(client.was_closed());
  }
  server.restart();
  CHECK(server.connect()("GET k") == R"("before")");
}

} // namespace troupe::commands_test
