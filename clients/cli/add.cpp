#include "clients/cli/input.hpp"
#include "clients/cli/job_options.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/text.hpp"

namespace troupe::cli {
namespace {

exit_code wait_for_result(const invocation& args, const sdk::queue& queue, const std::string& id) {
  const auto finished_job = queue.wait(id, args.add.wait_timeout);
  const bool is_done = finished_job && finished_job->state == "done";
  if (args.json) {
    if (const auto job = finished_job ? finished_job : queue.get(id))
      print_json(job->fields);
  } else if (!finished_job) {
    print_notice("job " + id + " has not ended yet");
  } else if (!is_done) {
    print_notice("job " + id + " is " + finished_job->state +
                 (finished_job->errors.empty() ? "" : ": " + finished_job->errors.back()));
  } else if (finished_job->result) {
    print_data(*finished_job->result);
  } else if (has_lost_result(*finished_job)) {
    print_notice("job " + id + " is done, but has no result: " + finished_job->errors.back());
  }
  return is_done ? exit_code::success : exit_code::job_not_done;
}

} // namespace

exit_code run_add(const invocation& args) {
  if (!args.add.file.empty())
    return run_add_file(args);
  check_option_combination(args.add.options);
  const sdk::queue queue{sdk::client{args.server}, args.operands[0]};
  const std::string payload = read_payload(args, [&] { return queue.get_limits(); });
  const sdk::server_limits limits = queue.get_limits();
  check_option_limits(args.add.options, limits);
  check_duration_limit("wait-timeout", args.add.wait_timeout, limits);
  const std::string id = queue.add(payload, args.add.options);
  if (args.add.wait)
    return wait_for_result(args, queue, id);
  if (args.json)
    print_json(make_map({{"queue", make_text(queue.name())}, {"id", make_text(id)}}));
  else
    print_line(escape_text(id));
  return exit_code::success;
}

} // namespace troupe::cli
