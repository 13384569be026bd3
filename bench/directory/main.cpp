// Measures the keyspace directory without sockets: the work left to its thread when I/O threads do
// the rest.

#include "actors/actor_keyspace.hpp"
#include "actors/runtime/actor_runtime.hpp"
#include "broker/commands/families.hpp"
#include "broker/config/allocator.hpp"
#include "broker/protocol/resp_writer.hpp"
#include "broker/session/key_prefetcher.hpp"
#include "store/base/expect.hpp"

#include <algorithm>

namespace troupe {
namespace {

constexpr std::size_t key_count = 1'000'000;
constexpr std::size_t queue_count = 8;
constexpr std::size_t pipeline_depth = 64;
constexpr int round_count = 3;

class bench_session final : public session {
public:
  reply_sink& reply() override { return writer; }

  resp_writer writer;
};

/// Commands without their key argument, run in order on the same key.
using command_sequence = std::vector<std::vector<std::string_view>>;

class directory_benchmark {
public:
  directory_benchmark() {
    for (std::size_t key_index = 0; key_index < key_count; ++key_index)
      key_names_ += fmt::format("key:{:08}", key_index);
  }

  /// Runs `key_count` commands, and returns the rate in commands per second.
  double run(const command_sequence& workload, std::size_t key_range, bool in_order = false) {
    request_batch batch;
    std::string key_buffer(pipeline_depth * name_bytes, ' ');
    std::chrono::steady_clock::duration elapsed{};
    for (std::size_t executed_count = 0; executed_count < key_count;
         executed_count += pipeline_depth) {
      batch.args.clear();
      batch.requests.clear();
      std::size_t key_index = 0;
      for (std::size_t position = 0; position < pipeline_depth; ++position) {
        if (position % workload.size() == 0)
          key_index = in_order ? executed_count + position : random_.next_below(key_range);
        key_names_.copy(&key_buffer[position * name_bytes], name_bytes, key_index * name_bytes);
        add_request(batch, workload[position % workload.size()],
                    {&key_buffer[position * name_bytes], name_bytes});
      }
      const auto start = std::chrono::steady_clock::now();
      execute(batch);
      elapsed += std::chrono::steady_clock::now() - start;
    }
    expect(keyspace_.stats().errors.empty(), "no command fails");
    return key_count / std::chrono::duration<double>{elapsed}.count();
  }

private:
  static constexpr std::size_t name_bytes = 12;

  static void add_request(request_batch& batch, arguments step, std::string_view name) {
    const auto first = static_cast<std::uint32_t>(batch.args.size());
    batch.args.append_range(step);
    batch.args.insert(batch.args.begin() + first + 1, name);
    batch.add(get_all_commands(), first, batch.args.size(), 0);
  }

  void execute(const request_batch& batch) {
    keyspace_.refresh_time();
    prefetcher_.clear();
    prefetcher_.add(keyspace_.db(0), batch, 0);
    for (std::size_t position = 0; position < batch.requests.size(); ++position) {
      prefetcher_.advance_to(position);
      const auto& request = batch.requests[position];
      keyspace_.executor().execute(*request.spec, batch.get_args(request), caller_, caller_.writer);
    }
    keyspace_.finish_work();
    caller_.writer.output = {};
  }

  std::string key_names_;
  random_source random_{1};
  system_clock clock_;
  actor_runtime runtime_;
  event_loop loop_{runtime_.system()};
  actor_keyspace modules_{loop_, clock_, get_all_commands(), {}};
  keyspace_directory& keyspace_ = modules_.directory;
  bench_session caller_;
  key_prefetcher prefetcher_;
};

void report_throughput(std::string_view title, const command_sequence& setup,
                       const command_sequence& workload, std::size_t key_range) {
  directory_benchmark benchmark;
  benchmark.run(setup, key_range, key_range == key_count);
  std::array<double, round_count> rates{};
  for (double& rate : rates)
    rate = benchmark.run(workload, key_range);
  std::ranges::sort(rates);
  fmt::print("{}\t{:.0f}\n", title, rates[round_count / 2]);
}

} // namespace
} // namespace troupe

int main() {
  using namespace troupe;
  configure_allocator();
  const std::string value(64, 'v');
  const command_sequence set{{"SET", value}};
  const command_sequence hset{{"HSET", "token", value}};
  report_throughput("GET", set, {{"GET"}}, key_count);
  report_throughput("SET", set, set, key_count);
  report_throughput("HSET", hset, hset, key_count);
  report_throughput("LPUSH + RPOP", {{"LPUSH", value}}, {{"LPUSH", value}, {"RPOP"}}, queue_count);
}
