// bench-cpp-jobs PORT JOBS: adds and processes the jobs, and prints the elapsed seconds.

#include <troupe/sdk.hpp>

#include <algorithm>
#include <deque>
#include <iostream>

namespace {

namespace sdk = troupe::sdk;

constexpr std::string_view payload_prefix = R"({"user":)";
constexpr std::size_t max_pending_adds = 8192;

void add_jobs(const sdk::queue& queue, std::size_t job_count) {
  std::deque<sdk::future<std::string>> ids;
  for (std::size_t user = 0; user < job_count; ++user) {
    ids.push_back(queue.add_async(std::string{payload_prefix} + std::to_string(user) + '}'));
    for (; ids.size() > (user + 1 < job_count ? max_pending_adds : 0); ids.pop_front())
      ids.front().get();
  }
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: bench-cpp-jobs PORT JOBS\n";
    return 2;
  }
  const std::size_t job_count = std::stoul(argv[2]);
  const sdk::client client{std::string{"troupe://127.0.0.1:"} + argv[1]};
  const sdk::queue queue{client, "bench"};
  client.call("PING");

  const auto start = std::chrono::steady_clock::now();
  add_jobs(queue, job_count);
  std::vector<bool> handled(job_count);
  const auto handle_job = [&](sdk::job& job) {
    handled.at(std::stoul(job.payload.substr(payload_prefix.size()))) = true;
  };
  sdk::worker{client, {"bench"}, handle_job, {.max_jobs = job_count}}.run();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const sdk::value stats = queue.stats();
  const auto is_unfinished = [&](const char* state) { return stats.at(state).integer() != 0; };
  if (std::ranges::count(handled, false) != 0 ||
      std::ranges::any_of(std::array{"ready", "active", "delayed", "dead"}, is_unfinished)) {
    std::cerr << "some of the " << job_count << " jobs are unfinished\n";
    return 1;
  }
  std::cout << elapsed.count() << '\n';
}
