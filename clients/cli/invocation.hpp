#pragma once

#include <troupe/queue.hpp>
#include <troupe/worker.hpp>

#include <variant>

namespace troupe::cli {

enum class exit_code : std::uint8_t {
  success = 0,
  failed = 1,
  invalid_input = 2,
  unreachable = 3,
  outcome_unknown = 4,
  job_not_done = 5,
  not_serving = 6,
};

/// The parsed command line. Each subcommand reads only its own fields.
struct invocation {
  using duration = std::chrono::milliseconds;

  exit_code (*subcommand)(const invocation&) = nullptr;
  /// The arguments that are not options. Their count is valid for the subcommand.
  std::vector<std::string> operands;
  sdk::client_options server;
  bool json = false;

  struct {
    sdk::job_options options;
    std::string file;
    bool records = false;
    bool wait = false;
    duration wait_timeout{};
  } add;

  struct {
    sdk::worker_options options{.prefetch = 0};
    std::vector<std::string> command;
    std::size_t max_output_bytes = std::size_t{1} << 20;
    bool discard_output = false;
    std::vector<int> fatal_statuses;
    duration kill_after = std::chrono::seconds{5};
  } work;

  struct {
    std::optional<sdk::node_address> to;
    duration timeout = std::chrono::seconds{5};
  } failover;

  std::vector<std::string> states;
  std::optional<std::uint64_t> limit;
  bool all = false;
  bool patterns = false;
};

/// Returns an exit code instead if there is nothing more to do, as after --help. Throws
/// `std::invalid_argument` for invalid input, like the subcommands.
std::variant<invocation, exit_code> parse_command_line(std::vector<std::string> argv);

exit_code run_add(const invocation& args);
exit_code run_add_file(const invocation& args);
exit_code run_work(const invocation& args);
exit_code run_queues(const invocation& args);
exit_code run_jobs(const invocation& args);
exit_code run_retry(const invocation& args);
exit_code run_cancel(const invocation& args);
exit_code run_publish(const invocation& args);
exit_code run_subscribe(const invocation& args);
exit_code run_call(const invocation& args);
exit_code run_backup(const invocation& args);
exit_code run_cluster_status(const invocation& args);
exit_code run_cluster_create(const invocation& args);
exit_code run_cluster_failover(const invocation& args);
exit_code run_cluster_forget(const invocation& args);

/// Whether a done job's result could not be stored. Its last error then gives the reason.
inline bool has_lost_result(const sdk::job_info& job) {
  return job.fields.at("result-lost").integer() != 0 && !job.errors.empty();
}

} // namespace troupe::cli
