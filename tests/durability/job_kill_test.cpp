#include "durability/simulation.hpp"
#include "support/catch.hpp"
#include "support/job_reply.hpp"
#include "support/server_process.hpp"

#include <absl/cleanup/cleanup.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace troupe::job_kill_test {
namespace {

constexpr int batch_size = 200;

/// Clients that outlive their server. A worker marks a job as seen in the transaction that
/// acknowledges it.
struct job_clients {
  /// Calls `work`, reconnecting after each failure, until it returns or `is_stopped` is set.
  void run_with_reconnect(const std::function<void(test_client&)>& work) const {
    while (!is_stopped) {
      try {
        test_client client{port};
        return work(client);
      } catch (const std::exception&) {
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
      }
    }
  }

  static std::vector<test_reply> run_pipeline(test_client& client, const std::string& lines) {
    client.send_raw(lines);
    std::vector<test_reply> replies;
    for (auto remaining = std::ranges::count(lines, '\n'); remaining > 0; --remaining)
      if (replies.emplace_back(read_reply(client)).text.starts_with("LOADING"))
        throw std::runtime_error{"the server is loading"};
    return replies;
  }

  /// A batch whose replies are lost is sent again.
  void produce() {
    for (int first = 0; first < job_count; first += batch_size) {
      std::string lines;
      for (int number = first; number < first + batch_size; ++number)
        lines += fmt::format("JOB.ADD q {0} ONCE producer {0} GROUP {1}\n", number, number % 50);
      run_with_reconnect([&](test_client& client) {
        for (const test_reply& reply : run_pipeline(client, lines))
          violation_count += reply.is_error() ? 1 : 0;
      });
    }
    is_produced = true;
  }

  /// Periodically simulates a worker crash: the connection drops with jobs still active.
  void work() {
    int batches = 0;
    run_with_reconnect([&](test_client& client) {
      while (!is_stopped) {
        const auto taken =
            run_pipeline(client, fmt::format("JOB.TAKE COUNT {} BLOCK 50 QUEUES q\n", batch_size));
        if (++batches % 10 == 0)
          throw std::runtime_error{"the worker is killed"};
        std::string lines;
        for (const test_reply& item : taken[0].items) {
          const taken_job job{item};
          lines += fmt::format("MULTI\n{}\nSETRANGE seen {} x\nEXEC\n", job.format_command("ACK"),
                               job.payload);
        }
        const auto replies = run_pipeline(client, lines);
        for (std::size_t index = 0; index < taken[0].items.size(); ++index)
          if (replies[index * 4 + 3].items.at(0).text == "OK")
            violation_count += acknowledged[std::stoi(taken_job{taken[0].items[index]}.payload)]++;
        handled_count += static_cast<int>(taken[0].items.size());
      }
    });
  }

  const int job_count = is_long_run() ? 1'000'000 : 20'000;
  const std::uint16_t port = find_free_port();
  std::vector<std::atomic<int>> acknowledged = std::vector<std::atomic<int>>(job_count);
  std::atomic<int> handled_count = 0;
  /// Rejected adds, and jobs for which more than one acknowledgement counted.
  std::atomic<int> violation_count = 0;
  std::atomic<bool> is_produced = false;
  std::atomic<bool> is_stopped = false;
};

TEST_CASE("no job is lost or counted twice while workers and the server are killed", "[jobs]") {
  const temporary_directory data;
  job_clients clients;
  std::optional<server_process> server;
  const auto run_command = [&](const std::string& line) {
    test_reply reply;
    clients.run_with_reconnect(
        [&](test_client& client) { reply = job_clients::run_pipeline(client, line + "\n")[0]; });
    return reply;
  };
  const auto start = [&] {
    server.emplace(std::vector<std::string>{"--appendonly", "yes", "--dir", data.path()},
                   get_troupe_binary(), clients.port);
  };
  start();
  run_command("QUEUE.CONFIG q LEASE 300 MAX-LOST 1000");

  std::vector<std::jthread> threads;
  const absl::Cleanup stop_threads = [&] { clients.is_stopped = true; };
  threads.emplace_back([&] { clients.produce(); });
  for (int worker = 0; worker < 3; ++worker)
    threads.emplace_back([&] { clients.work(); });

  const int kill_count = is_long_run() ? 40 : 5;
  for (int kill = 1; kill <= kill_count; ++kill) {
    if (kill % 2 == 0)
      run_command("BGSAVE");
    wait_until("more jobs to be done", [&] {
      return clients.handled_count >= clients.job_count / (kill_count + 1) * kill;
    });
    server->signal(SIGKILL);
    server->wait();
    start();
  }
  wait_until("the queue to drain", [&] {
    const bool is_produced = clients.is_produced;
    const test_reply counts = run_command("QUEUE.STATS q");
    return is_produced && counts.at("ready").integer() + counts.at("active").integer() == 0;
  });
  CHECK(run_command("QUEUE.STATS q").at("dead").integer() == 0);
  CHECK(std::ranges::count(run_command("GET seen").text, 'x') == clients.job_count);
  CHECK(clients.violation_count == 0);
}

} // namespace
} // namespace troupe::job_kill_test
