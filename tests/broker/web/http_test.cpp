#include "broker/web/http_connections.hpp"
#include "web_fixture.hpp"

namespace troupe::http_test {

TEST_CASE("the HTTP port is disabled unless http-port is set", "[web]") {
  const test_server server;
  CHECK(server.connect()("CONFIG GET http-port") == R"(["http-port", "0"])");

  const std::string used_port = std::to_string(server.port());
  CHECK_THROWS_WITH((test_server{{"http-port", used_port}}), contains("with --http-port"));
}

TEST_CASE_METHOD(web_fixture, "the dashboard is served with a strict Content-Security-Policy",
                 "[web]") {
  web_response page = get("/?ignored");
  CHECK(page.status == 200);
  CHECK_THAT(page.body, contains("<title>Troupe</title>"));
  CHECK_THAT(page.headers["Content-Security-Policy"],
             starts_with("default-src 'none'; script-src 'self'; style-src 'self';"));
  CHECK_THAT(page.headers["Content-Security-Policy"], contains("frame-ancestors 'none'"));
  CHECK(get("/", "If-None-Match: " + page.headers["ETag"] + "\r\n").status == 304);
  CHECK(get("/main.js").headers["Content-Type"] == "text/javascript; charset=utf-8");
  CHECK(get("/../web_server.cpp").status == 404);
  CHECK(get("/api/commands").status == 405);

  test_connection connection = connect();
  connection.send_raw("GET /healthz HTTP/1.1\r\n\r\nHEAD /readyz HTTP/1.0\r\n\r\n");
  CHECK(read_response(connection).body == "ok\n");
  const std::string head = connection.read_until_closed();
  CHECK(head.starts_with("HTTP/1.1 200"));
  CHECK(head.ends_with("Content-Length: 11\r\n\r\n"));
}

TEST_CASE("an unknown Host header is rejected", "[web]") {
  const web_fixture web{{"http-hosts", "Jobs.example other.example"}};
  for (const char* host : {"localhost:80", "127.0.0.1", "[::1]:8379", "[::1]", "JOBS.example:443"})
    CHECK(web.get("/", {}, host).status == 200);
  for (const char* host : {"foreign.example", "localhost.foreign.example", "127.0.0.1.example", "",
                           "localhost:80@foreign.example", "localhost\r\nHost: foreign.example"}) {
    CAPTURE(host);
    CHECK(web.get("/", {}, host).status == 421);
    CHECK_THAT(web.get("/metrics", {}, host).body, contains("--http-hosts"));
    CHECK(web.get("/healthz", {}, host).status == 200);
  }
}

TEST_CASE_METHOD(web_fixture, "a cross-origin request cannot write", "[web]") {
  for (const char* foreign :
       {"Origin: http://foreign.example\r\n", "Origin: null\r\n", "Origin: http://localhost:81\r\n",
        "Sec-Fetch-Site: cross-site\r\n", "Sec-Fetch-Site: same-site\r\n"})
    CHECK(run_commands("JOB.ADD q x", foreign).status == 403);
  CHECK(send("POST /api/commands HTTP/1.1\r\nHost: localhost\r\nContent-Length: 11\r\n\r\n"
             "JOB.ADD q x")
            .status == 403);
  CHECK(send("OPTIONS /api/commands HTTP/1.1\r\nHost: localhost\r\n\r\n").status == 405);
  CHECK(client("EXISTS q") == "0");

  CHECK(run_commands("JOB.ADD q x", "Origin: http://localhost\r\n").status == 200);
  CHECK(run_commands("JOB.ADD q x",
                     "Origin: https://proxy.example\r\nSec-Fetch-Site: same-origin\r\n")
            .status == 200);
  CHECK(client.call("QUEUE.STATS q").at("ready").text == "2");
}

TEST_CASE_METHOD(web_fixture, "only allowlisted commands run, in the requested database", "[web]") {
  for (const char* other : {"FLUSHALL", "CONFIG SET maxclients 1", "ACL SETUSER x", "EVAL 1 0"})
    CHECK(run_commands(std::string{"JOB.ADD q x\n"} + other).status == 403);
  CHECK(run_commands("JOB.ADD q \"x").status == 400);
  CHECK(run_commands("").status == 400);
  CHECK_THAT(run_commands("JOB.ADD q x", {}, 99).body, contains("DB index is out of range"));
  CHECK(run_commands("job.add q x", {}, 3).status == 200);
  CHECK(client("DBSIZE") == "0");

  client({"SET", "k", std::string_view{"\"\\\n\xff\0<", 6}});
  CHECK_THAT(run_commands("GETRANGE k 0 -1\r\n\r\nLLEN k\nJOB.GET q none").body,
             contains(R"("replies":["\u0022\u005c\u000aÿ\u0000<",{"error":"WRONGTYPE )"));
}

TEST_CASE_METHOD(web_fixture, "HTTP requests need the same credentials as any client", "[web]") {
  client("ACL SETUSER ada on >secret ~mail* +@queue +info");
  client("CONFIG SET requirepass master");
  CHECK(get("/").status == 200);
  CHECK(get("/readyz").status == 200);
  CHECK_THAT(get("/metrics").headers["WWW-Authenticate"], starts_with("Basic"));
  for (const char* invalid_header :
       {"", "Authorization: Basic YWRhOndyb25n\r\n", "Authorization: Basic !\r\n",
        "Authorization: Bearer\r\n", "Authorization: Bearer 00\r\n"}) {
    CHECK(get("/metrics", invalid_header).status == 401);
    for (const char* path : {"/api/commands", "/api/queues", "/api/tail", "/api/sign-in"})
      CHECK(send(make_post_request(path, "JOB.ADD mail x", invalid_header)).status == 401);
  }
  CHECK(get("/metrics", "Authorization: basic Om1hc3Rlcg==\r\n").status == 200); // :master

  const std::string token = "Authorization: Bearer " +
                            send(make_post_request("/api/sign-in", "", ada_authorization)).body +
                            "\r\n";
  CHECK_THAT(run_commands("JOB.ADD mail x\nJOB.ADD payroll x", token).body,
             contains(R"(["@1",{"error":"NOPERM)"));
  CHECK(send(make_post_request("/api/tail", "SUBSCRIBE news", token)).status == 403);

  SECTION("and a sign-in ends when the user signs out") {
    send(make_post_request("/api/sign-out", "", token));
  }
  SECTION("and a sign-in ends when the password changes") {
    client("ACL SETUSER ada resetpass >another");
  }
  SECTION("and a sign-in ends after half a day") {
    server.advance(12h);
  }
  CHECK(run_commands("INFO", token).status == 401);
}

TEST_CASE_METHOD(web_fixture, "requests and replies are bounded", "[web]") {
  std::string many_headers;
  while (many_headers.size() <= http_connections::max_header_bytes)
    many_headers += "Filler: " + std::string(100, 'x') + "\r\n";
  CHECK(get("/", many_headers).status == 431);
  CHECK(get("/" + std::string(100'000, 'x')).status == 431);
  CHECK(run_commands(std::string(http_connections::max_body_bytes + 1, 'x')).status == 413);
  CHECK(
      run_commands("JOB.ADD q " + std::string(http_connections::max_body_bytes - 10, 'x')).status ==
      200);
  CHECK(send("POST /api/commands HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n").status == 411);
  CHECK_THAT(send("*1\r\n$4\r\nPING\r\n").body, starts_with("this port speaks HTTP"));

  std::string lines;
  for (int count = 0; count <= 500; ++count)
    lines += "JOB.GET q @1\n";
  CHECK_THAT(run_commands(lines).body, contains("at most 500 lines"));
  CHECK_THAT(run_commands(lines.substr(0, 20 * lines.size() / 501)).body,
             contains("too large to show"));
  CHECK(run_commands("JOB.GET q @1 PREVIEW 100").status == 200);
}

TEST_CASE_METHOD(web_fixture, "a slow request or a slow reader times out", "[web]") {
  test_connection connection = connect();
  SECTION("slow request") {
    connection.send_raw(GENERATE("GET / HTTP/1.1\r\nFiller: ",
                                 "POST /api/commands HTTP/1.1\r\nContent-Length: 999999\r\n\r\n"));
  }
  SECTION("slow reader") {
    client({"SET", "k", std::string(2 << 20, '\0')}); // As JSON, more than sockets hold.
    connection.send_raw(make_post_request("/api/commands", "GETRANGE k 0 -1"));
    CHECK(connection.read_line() == "HTTP/1.1 200 OK");
  }
  // Slow input does not extend the timeout. Sending fails once the server has closed the
  // connection.
  const auto send_one_byte = [&] {
    server.advance(1min);
    connection.send_raw("x");
    return false;
  };
  CHECK_THROWS_WITH(wait_until("the end", send_one_byte), contains("cannot send"));
}

TEST_CASE_METHOD(web_fixture, "an idle connection is evicted at the connection limit", "[web]") {
  std::vector<test_connection> idle;
  while (idle.size() < http_connections::max_connections)
    idle.push_back(connect());
  CHECK(get("/healthz").status == 200);
  CHECK(idle.front().was_closed());
}

TEST_CASE_METHOD(web_fixture, "a request gets 503 at maxclients", "[web]") {
  client("CONFIG SET maxclients 1");
  const web_response response = get("/metrics");
  CHECK(response.status == 503);
  CHECK_THAT(response.body, contains("max number of clients"));
}

TEST_CASE_METHOD(web_fixture, "a server with a busy script is live but not ready", "[web]") {
  client("CONFIG SET busy-reply-threshold 1");
  auto script_client = server.connect();
  script_client.send({"EVAL", "while true do end", "0"});
  wait_until("the script to be noticed", [&] { return get("/readyz").status == 503; });
  CHECK(get("/healthz").status == 200);
  CHECK_THAT(get("/metrics").body, starts_with("BUSY"));
  CHECK(client("SCRIPT KILL") == "OK");
  script_client.read();
  CHECK(get("/readyz").status == 200);
}

TEST_CASE_METHOD(web_fixture, "a tail streams messages, and unsubscribes on disconnect", "[web]") {
  test_connection connection = connect();
  connection.send_raw(make_post_request("/api/tail", "PSUBSCRIBE n*"));
  REQUIRE(read_response(connection).status == 200);
  CHECK(client({"PUBLISH", "news", std::string(5000, 'x')}) == "1");
  const std::string line =
      R"({"skipped":0,"size":5000,"channel":"news","payload":")" + std::string(4096, 'x') + "\"}\n";
  CHECK(connection.read_raw(line.size()) == line);
  connection.close();
  wait_until("the subscription to end", [&] { return client("PUBSUB NUMPAT") == "0"; });
}

TEST_CASE_METHOD(web_fixture, "unread responses are counted and bounded", "[web]") {
  constexpr std::int64_t value_bytes = 15'000'000;
  client({"SET", "large", std::string(value_bytes, 'x')});
  const auto get_used_bytes = [&] { return std::stoll(client.get_info("used_memory")); };
  const std::int64_t used_before = get_used_bytes();
  std::vector<test_connection> connections;
  while (connections.size() < 7) {
    connections.push_back(connect());
    connections.back().send_raw(make_post_request("/api/commands", "GETRANGE large 0 -1"));
    REQUIRE(connections.back().read_line() == "HTTP/1.1 200 OK");
  }
  wait_until("the limit", [&] {
    const std::int64_t held_bytes = get_used_bytes() - used_before;
    return held_bytes > 2 * value_bytes && held_bytes < 65 << 20;
  });
  connections.clear();
  wait_until("the release", [&] { return get_used_bytes() < used_before + value_bytes / 2; });

  client("SETRANGE zeros 6000000 x");
  CHECK_THAT(run_commands("GETRANGE zeros 0 -1").body, contains("too large to show"));
}

TEST_CASE_METHOD(web_fixture, "a page of queues is ranked across all steps of a scan", "[web]") {
  constexpr int queues = 5000;
  for (int number = 0; number < queues; ++number)
    client.send(fmt::format("JOB.ADD q{:04} x", number));
  for (int number = 0; number < queues; ++number)
    client.read();
  client("JOB.ADD q4321 x");
  const std::string page = send(make_post_request("/api/queues", "2 BY ready")).body;
  CHECK_THAT(page, starts_with(R"({"total":5000,"queues":[{"rank":2,"name":"q4321","stats":{)"));
  CHECK_THAT(page, contains(R"({"rank":1,"name":"q0000",)"));
  CHECK_THAT(send(make_post_request("/api/queues", "1 AFTER 0 q4997")).body,
             starts_with(R"({"total":2,"queues":[{"rank":0,"name":"q4998")"));
  CHECK(send(make_post_request("/api/queues", "1 BY colour")).status == 400);
}

} // namespace troupe::http_test
