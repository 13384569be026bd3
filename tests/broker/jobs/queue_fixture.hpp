#pragma once

#include "support/job_reply.hpp"
#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe {

using namespace std::chrono_literals;

/// A server with a log, and shorthands for its queue `q`.
struct queue_fixture {
  std::string add(const std::string& payload_and_options, const std::string& queue = "q") {
    const test_reply reply = client.call("JOB.ADD " + queue + " " + payload_and_options);
    REQUIRE(reply.str().front() == '"');
    return reply.text;
  }

  /// Runs `command` `count` times, with `{}` counting from 0, and returns the replies.
  std::vector<test_reply> repeat(int count, std::string_view command) {
    std::vector<std::string> lines;
    lines.reserve(count);
    for (int number = 0; number < count; ++number)
      lines.push_back(fmt::format(fmt::runtime(command), number));
    return pipeline(lines);
  }

  std::vector<test_reply> pipeline(const std::vector<std::string>& lines) {
    std::string bytes;
    for (const std::string& line : lines)
      bytes += line + "\r\n";
    client.send_raw(bytes);
    std::vector<test_reply> replies;
    while (replies.size() < lines.size())
      if (replies.emplace_back(read_reply(client)).is_error())
        FAIL(replies.back().text);
    return replies;
  }

  taken_job take(const std::string& queues = "q") {
    const test_reply reply = client.call("JOB.TAKE QUEUES " + queues);
    REQUIRE(reply.items.size() == 1);
    return taken_job{reply.items[0]};
  }

  /// Takes all deliverable jobs, and returns their payloads separated by spaces.
  std::string take_all(const std::string& queues = "q") {
    std::string payloads;
    for (const test_reply& item : client.call("JOB.TAKE COUNT 1000 QUEUES " + queues).items)
      payloads += (payloads.empty() ? "" : " ") + taken_job{item}.payload;
    return payloads;
  }

  void finish_jobs(int count, const std::string& queue = "q") {
    std::vector<std::string> acks;
    for (const test_reply& item :
         client.call(fmt::format("JOB.TAKE COUNT {} QUEUES {}", count, queue)).items)
      acks.push_back(taken_job{item}.format_command("ACK"));
    REQUIRE(std::ssize(pipeline(acks)) == count);
  }

  test_reply get_field(const std::string& id, std::string_view name,
                       const std::string& queue = "q") {
    return client.call("JOB.GET " + queue + " " + id).at(name);
  }
  std::string get_state(const std::string& id, const std::string& queue = "q") {
    return get_field(id, "state", queue).text;
  }
  std::string get_stat(std::string_view name, const std::string& queue = "q") {
    return client.call("QUEUE.STATS " + queue).at(name).text;
  }

  std::string add_bytes(std::size_t size, const std::string& options = "",
                        const std::string& queue = "q") {
    test_command command("JOB.ADD " + queue + " payload" + (options.empty() ? "" : " " + options));
    command.args[2] = std::string(size, 'x');
    const test_reply reply = client.call(command);
    REQUIRE_FALSE(reply.is_error());
    return reply.text;
  }

  void restart(std::chrono::microseconds downtime = {},
               std::chrono::microseconds wall_clock_step = {}) {
    server.restart(downtime, wall_clock_step);
    client = server.connect();
    server.advance({});
  }

  /// Restarts from the log, and then from a snapshot.
  void restart_twice() {
    restart();
    REQUIRE(client("SAVE") == "OK");
    restart();
  }

  test_server server{{"appendonly", "yes"}, {"appendfsync", "no"}, {"loglevel", "nothing"}};
  test_client client = server.connect();
};

} // namespace troupe
