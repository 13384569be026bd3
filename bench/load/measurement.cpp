#include "bench/load/measurement.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <ctime>
#include <system_error>
#include <thread>

namespace troupe {
namespace {

/// The CPU time of all threads of a process, in user space and in the kernel.
std::chrono::nanoseconds get_cpu_time(pid_t process) {
  // The kernel updates a running thread's CPU time only per tick, so wait for the server to block.
  std::this_thread::sleep_for(std::chrono::microseconds{300});
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0)
    throw std::system_error(ESRCH, std::generic_category(), "reading the server's CPU clock");
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

load_clock::time_point make_deadline(double seconds) {
  return load_clock::now() +
         std::chrono::duration_cast<load_clock::duration>(std::chrono::duration<double>(seconds));
}

} // namespace

std::string measure_load(load& workload, const measurement_options& options, bool is_fill,
                         const key_generator& keys) {
  if (!is_fill && options.warm_up_seconds > 0)
    workload.run_until(make_deadline(options.warm_up_seconds));

  const auto cpu_before = get_cpu_time(options.server_pid);
  const auto start = load_clock::now();
  const auto stats =
      workload.run_until(is_fill ? load_clock::time_point::max() : make_deadline(options.seconds));
  const std::chrono::nanoseconds elapsed = load_clock::now() - start;
  const auto cpu = get_cpu_time(options.server_pid) - cpu_before;

  return fmt::format(R"({{"operations": {}, "reply_bytes": {}, "elapsed_ns": {}, )"
                     R"("server_cpu_ns": {}, "median_ns": {}, "p99_ns": {}, "p999_ns": {}, )"
                     R"("max_ns": {}, "next_serial": {}}})",
                     stats.operations, stats.reply_bytes, elapsed.count(), cpu.count(),
                     get_quantile_ns(stats.latencies, 0.5), get_quantile_ns(stats.latencies, 0.99),
                     get_quantile_ns(stats.latencies, 0.999), get_quantile_ns(stats.latencies, 1),
                     keys.next_serial());
}

} // namespace troupe
