// troupe queues, jobs, retry and cancel.

#include "clients/cli/invocation.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/text.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <span>

namespace troupe::cli {
namespace {

using std::chrono::milliseconds;
using table_rows = std::vector<std::vector<std::string>>;

constexpr std::array all_states{"active", "ready", "delayed",   "blocked",
                                "dead",   "done",  "cancelled", "expired"};
constexpr std::uint64_t default_limit = 20;
constexpr std::uint64_t page_size = 200;
constexpr std::int64_t redrive_batch_size = 10'000;

std::string format_utc_time(const sdk::value& unix_ms) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(std::time_t{unix_ms.integer() / 1000}));
}

std::vector<std::string> make_job_row(const sdk::job_info& job) {
  std::string detail = job.result.value_or(job.progress.value_or(""));
  if (job.state == "done" ? has_lost_result(job)
                          : !job.errors.empty() && (job.state != "active" || detail.empty()))
    detail = job.errors.back();
  return {escape_and_truncate(job.id, 64),
          escape_text(job.state),
          std::to_string(job.attempts),
          format_utc_time(job.fields.at("added-at")),
          job.is_payload_dropped ? "(dropped)" : escape_and_truncate(job.payload, 32),
          escape_and_truncate(detail, 48)};
}

/// Omits empty fields, and formats timestamps.
void print_job_details(const sdk::job_info& job) {
  std::vector<sdk::value> visible_fields;
  for (std::size_t i = 0; i < job.fields.items().size(); i += 2) {
    const std::string& name = job.fields[i].string();
    const sdk::value& field = job.fields[i + 1];
    const bool is_empty = field.type() == sdk::value::kind::array && field.items().empty();
    if (!field.is_nil() && !is_empty && name != "error-times")
      visible_fields.insert(
          visible_fields.end(),
          {job.fields[i], name.ends_with("-at") ? make_text(format_utc_time(field)) : field});
  }
  print_value(sdk::value::of_items(sdk::value::kind::map, std::move(visible_fields)));
}

/// Calls `action` for each id after the queue's name. A server error for one does not stop the
/// rest.
template <class Action>
exit_code for_each_id(const invocation& args, Action action) {
  const sdk::queue queue{sdk::client{args.server}, args.operands[0]};
  exit_code status = exit_code::success;
  for (const std::string& id : std::span{args.operands}.subspan(1)) {
    try {
      action(queue, id);
    } catch (const sdk::server_error& error) {
      print_error(args.json, error.code(), fmt::format("{} (job {})", error.what(), id));
      status = exit_code::failed;
    }
  }
  return status;
}

exit_code update_jobs(const invocation& args,
                      std::string (sdk::queue::*update)(std::string_view) const) {
  return for_each_id(args, [&](const sdk::queue& queue, const std::string& id) {
    const std::string state = (queue.*update)(id);
    if (args.json)
      print_json(make_map({{"id", make_text(id)}, {"state", make_text(state)}}));
    else
      print_line(escape_text(id + " " + state));
  });
}

exit_code print_jobs_by_id(const invocation& args) {
  bool is_first = true;
  return for_each_id(args, [&](const sdk::queue& queue, const std::string& id) {
    const auto job = queue.get(id);
    if (!job)
      throw sdk::server_error{"NOJOB", "the job does not exist, or has been evicted"};
    if (!args.json && !std::exchange(is_first, false))
      print_line("");
    args.json ? print_json(job->fields) : print_job_details(*job);
  });
}

/// Lists the queues of every shard, unless --shard names one.
std::vector<std::string> list_queue_names(const invocation& args, const sdk::client& client) {
  using lists_by_shard = std::map<std::string, sdk::value>;
  std::vector<std::string> names;
  for (const auto& [shard, list] :
       args.server.shard.empty() ? client.call_each({"QUEUE.LIST"})
                                 : lists_by_shard{{args.server.shard, client.call("QUEUE.LIST")}})
    for (const sdk::value& name : list.items())
      names.push_back(name.string());
  std::ranges::sort(names);
  return names;
}

} // namespace

exit_code run_queues(const invocation& args) {
  const sdk::client client{args.server};
  std::vector<std::string> names = args.operands;
  if (names.empty())
    names = list_queue_names(args, client);
  std::vector<sdk::future<sdk::value>> replies;
  replies.reserve(names.size());
  for (const std::string& name : names)
    replies.push_back(client.call_async("QUEUE.STATS", name));

  table_rows rows{{"QUEUE", "ACTIVE", "READY", "DELAYED", "BLOCKED", "DEAD", "DONE", "CANCELLED",
                   "EXPIRED", "OLDEST", "HELD"}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const sdk::value stats = replies[i].get();
    if (args.json) {
      std::vector fields = stats.items();
      fields.insert(fields.begin(), {make_text("queue"), make_text(names[i])});
      print_json(sdk::value::of_items(sdk::value::kind::map, std::move(fields)));
      continue;
    }
    auto& row = rows.emplace_back(1, escape_text(names[i]));
    for (const char* state : all_states)
      row.push_back(std::to_string(stats.at(state).integer()));
    const milliseconds age{stats.at("oldest-ready-age").integer()};
    row.push_back(stats.at("ready").integer() > 0 ? format_duration(age) : "-");
    const std::string& throttle_reason = stats.at("held").string();
    row.push_back(throttle_reason == "none" ? "-" : escape_text(throttle_reason));
  }
  if (!args.json)
    print_table(rows);
  return exit_code::success;
}

exit_code run_jobs(const invocation& args) {
  if (args.operands.size() > 1 && (args.limit || !args.states.empty()))
    throw std::invalid_argument{"--state and --limit cannot be combined with job ids"};
  if (args.operands.size() > 1)
    return print_jobs_by_id(args);
  const sdk::queue queue{sdk::client{args.server}, args.operands[0]};
  const std::uint64_t limit = args.limit == 0U ? UINT64_MAX : args.limit.value_or(default_limit);
  std::vector<std::string> states = args.states;
  if (states.empty())
    states.assign(all_states.begin(), all_states.end());
  std::vector<std::string> truncated_states;
  table_rows rows{{"ID", "STATE", "ATTEMPTS", "ADDED", "PAYLOAD", "RESULT OR ERROR"}};
  for (const std::string& state : states) {
    std::optional<std::string> cursor = "0";
    for (std::uint64_t remaining_count = limit; cursor && remaining_count > 0;) {
      const sdk::job_page page = queue.list(state, *cursor, std::min(remaining_count, page_size));
      for (const sdk::job_info& job : page.jobs)
        args.json ? print_json(job.fields) : rows.push_back(make_job_row(job));
      remaining_count -= page.jobs.size();
      cursor = page.next;
    }
    if (cursor)
      truncated_states.push_back(state);
  }
  if (!args.json)
    print_table(rows);
  if (!truncated_states.empty() && !args.limit)
    print_notice(
        fmt::format("more jobs are {}; --limit 0 lists all", fmt::join(truncated_states, " or ")));
  return exit_code::success;
}

exit_code run_retry(const invocation& args) {
  if (args.all == (args.operands.size() > 1))
    throw std::invalid_argument{"specify either job ids or --all"};
  if (!args.all)
    return update_jobs(args, &sdk::queue::retry);
  // Batches let the server serve other clients. The total is capped at the current dead count,
  // since retried jobs may fail again.
  const sdk::client client{args.server};
  const std::string& name = args.operands[0];
  const std::int64_t dead_count = client.call("QUEUE.STATS", name).at("dead").integer();
  std::int64_t retried_count = 0;
  for (std::int64_t batch_count = 1; batch_count > 0 && retried_count < dead_count;
       retried_count += batch_count)
    batch_count = client
                      .call("QUEUE.REDRIVE", name, "COUNT",
                            std::min(redrive_batch_size, dead_count - retried_count))
                      .integer();
  if (args.json)
    print_json(
        make_map({{"retried", make_integer(retried_count)}, {"dead", make_integer(dead_count)}}));
  else
    print_line(fmt::format("retried {} of {} dead jobs", retried_count, dead_count));
  return exit_code::success;
}

exit_code run_cancel(const invocation& args) {
  return update_jobs(args, &sdk::queue::cancel);
}

} // namespace troupe::cli
