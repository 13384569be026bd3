#include "bench/load/job_connection.hpp"
#include "bench/load/request_batch.hpp"

namespace troupe {
namespace {

using wall_clock = std::chrono::system_clock;

constexpr std::uint64_t min_delay_ms = 3;
constexpr std::uint64_t delay_range_ms = 5;

class delayed_job_load final : public load {
public:
  explicit delayed_job_load(const load_options& options)
      : value_bytes_(options.value_bytes), worker_(options, 0), producer_(options, 1) {}

  load_stats run_until(load_clock::time_point deadline) override {
    load_stats stats;
    for (; load_clock::now() < deadline; ++stats.operations) {
      const std::chrono::milliseconds delay(min_delay_ms + (stats.operations % delay_range_ms));
      const auto run_at = std::chrono::floor<std::chrono::milliseconds>(wall_clock::now()) + delay;
      worker_.take();
      producer_.add(
          encode_resp_request(fmt::format("JOB.ADD jobs {} AT {}", std::string(value_bytes_, 'x'),
                                          run_at.time_since_epoch().count()),
                              0));
      producer_.wait_for_replies();
      worker_.wait_for_replies();
      const std::chrono::nanoseconds delivery_lag = wall_clock::now() - run_at;
      if (delivery_lag.count() < 0)
        throw std::runtime_error(
            fmt::format("a job was delivered {} ns early", -delivery_lag.count()));
      stats.latencies.add(delivery_lag);
      worker_.acknowledge();
      worker_.wait_for_replies();
    }
    return stats;
  }

private:
  std::size_t value_bytes_;
  job_connection worker_;
  job_connection producer_;
};

} // namespace

std::unique_ptr<load> make_delayed_job_load(const load_options& options, key_generator& /*keys*/) {
  auto unpipelined_options = options;
  unpipelined_options.depth = 1;
  return std::make_unique<delayed_job_load>(unpipelined_options);
}

} // namespace troupe
