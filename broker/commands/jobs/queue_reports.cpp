// The queue monitoring commands. Each does a bounded amount of work.

#include "broker/access/key_access.hpp"
#include "broker/commands/connection_replies.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_pages.hpp"
#include "broker/commands/scanning.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace queue_reports_family {
namespace {

std::int64_t get_oldest_ready_age(const job_queue& queue, store_time now) {
  const job* oldest = queue.find_first(job_state::ready);
  return oldest != nullptr ? (now - std::min(now, oldest->time())).count() : 0;
}

void reply_histogram(reply_sink& reply, std::string_view name, const duration_histogram& times) {
  const map_fields fields{reply};
  reply.write_label(name);
  reply.begin_map(times.get_bucket_counts().size() + 1);
  for (std::size_t index = 0; index < decimal_buckets::bounds_us.size(); ++index)
    fields.number(number_text{decimal_buckets::bounds_us[index]}, times.get_bucket_counts()[index]);
  fields.number("inf", times.get_bucket_counts().back());
  reply.write_label("sum");
  reply.write_double(times.get_sum());
}

std::expected<void, error> show_queue_stats(command_context& context, queue_key& queue,
                                            arguments rest) {
  constexpr auto throttle_reason_names =
      std::to_array<std::string_view>({"none", "paused", "concurrency", "rate", "groups"});
  option_reader options{rest};
  const bool full = options.take_option("FULL");
  if (!options.is_done())
    return make_option_error(context.spec.name, options, {{"FULL", 0}});
  const map_fields fields{context.reply};
  context.reply.begin_map(job_state_names.size() + (full ? 8 : 3));
  for (std::size_t state = 0; state < job_state_names.size(); ++state)
    fields.number(job_state_names[state], queue->count(static_cast<job_state>(state)));
  fields.number("oldest-ready-age", get_oldest_ready_age(queue.contents(), context.now()));
  fields.label(
      "held",
      throttle_reason_names[static_cast<std::size_t>(queue->get_throttle_reason(context.now()))]);
  fields.number("cron", queue->cron_entries().size());
  if (!full)
    return {};
  const key_state* actor = context.keyspace.keys().find(queue);
  fields.number("groups", queue->scheduler().groups().size());
  fields.number("waiters", actor != nullptr ? actor->waiters : 0);
  context.reply.write_label("totals");
  context.reply.begin_map(job_event_names.size());
  for (std::size_t event = 0; event < job_event_names.size(); ++event)
    fields.number(job_event_names[event], queue->activity.events()[event]);
  reply_histogram(context.reply, "wait-usec", queue->activity.timings().wait);
  reply_histogram(context.reply, "run-usec", queue->activity.timings().run);
  return {};
}

using queue_metric = std::function<std::int64_t(const job_queue&)>;

std::expected<queue_metric, error> parse_metric(const command_context& context,
                                                std::string_view text) {
  if (equals_ignore_case(text, "OLDEST-READY-AGE"))
    return queue_metric{
        [&context](const job_queue& queue) { return get_oldest_ready_age(queue, context.now()); }};
  if (equals_ignore_case(text, "UNFINISHED"))
    return queue_metric{&job_queue::count_unfinished};
  if (equals_ignore_case(text, "CRON"))
    return queue_metric{[](const job_queue& queue) { return queue.cron_entries().size(); }};
  if (auto state = parse_state(text))
    return queue_metric{
        [state = state.value()](const job_queue& queue) { return queue.count(state); }};
  return make_error("BY must be a state, unfinished, oldest-ready-age or cron, not '{}'",
                    text.substr(0, 64));
}

/// Ordered by descending metric value, then by name.
struct ranked_queue {
  bool operator<(const ranked_queue& other) const {
    return std::tie(other.value, name) < std::tie(value, other.name);
  }

  std::int64_t value;
  std::string_view name;
};

std::expected<void, error> scan_queues(command_context& context, std::string_view cursor_text,
                                       arguments rest) {
  const std::uint64_t cursor = TRY(parse_cursor(cursor_text));
  scan_options filter{.count = default_page_size};
  queue_metric rank_by;
  std::optional<ranked_queue> after;
  std::size_t limit = SIZE_MAX;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("MATCH", 1))
      filter.pattern = TRY(glob::compile(options.take_argument()));
    else if (options.take_option("COUNT", 1))
      filter.count = TRY(parse_page_size(options.take_argument()));
    else if (options.take_option("BY", 1))
      rank_by = TRY(parse_metric(context, options.take_argument()));
    else if (options.take_option("AFTER", 2))
      after = {TRY(parse_in_range("the value of AFTER", options.take_argument(), 0, INT64_MAX)),
               options.take_argument()};
    else if (options.take_option("LIMIT", 1))
      limit = TRY(parse_in_range("LIMIT", options.take_argument(), 0, INT64_MAX));
    else
      return make_option_error(context.spec.name, options,
                               {{"MATCH", 1}, {"COUNT", 1}, {"BY", 1}, {"AFTER", 2}, {"LIMIT", 1}});
  }
  std::vector<ranked_queue> found;
  std::vector<const job_queue*> queues;
  const std::uint64_t next =
      context.db().queues().scan(cursor, filter.count, [&](const entry* item) {
        if (filter.matches_pattern(item->name()) && has_read_permission(context, item->name())) {
          found.push_back({0, item->name()});
          queues.push_back(static_cast<const job_queue*>(item->heap()));
        }
      });
  // A separate loop lets the cache misses of several queues overlap.
  for (std::size_t index = 0; rank_by && index < found.size(); ++index)
    found[index].value = rank_by(*queues[index]);
  if (after)
    std::erase_if(found, [&](const ranked_queue& queue) { return !(*after < queue); });
  const std::span shown = std::span{found}.first(std::min(limit, found.size()));
  std::partial_sort(found.begin(), found.begin() + std::ssize(shown), found.end());
  context.reply.begin_array(3);
  context.reply.write_label(std::to_string(next));
  context.reply.begin_array(shown.size());
  for (const auto& [value, name] : shown) {
    context.reply.begin_array(2);
    context.reply.write_bulk(name);
    context.reply.write_integer(value);
  }
  context.reply.write_count(found.size());
  return {};
}

std::expected<void, error> list_groups(command_context& context, queue_key& queue, arguments rest) {
  const page_options page = TRY(parse_page(context, rest, 0));
  const group_scheduler& scheduler = queue->scheduler();
  std::vector<const tenant_group*> found;
  const std::uint64_t next =
      scheduler.groups().scan(TRY(parse_cursor(page.cursor)), page.count,
                              [&](const tenant_group& group) { found.push_back(&group); });
  begin_scan_reply(context.reply, next, found.size());
  const map_fields fields{context.reply};
  for (const tenant_group* group : found) {
    context.reply.begin_map(4);
    fields.bytes("name", group->name());
    fields.number("waiting", scheduler.count_waiting_jobs(*group));
    fields.number("active", group->active);
    fields.label("held", scheduler.get_throttle_reason(*group));
  }
  return {};
}

void list_workers(command_context& context, queue_actors& actors, client_registry& clients,
                  queue_key& queue) {
  auto workers = actors.get_workers(queue);
  std::erase_if(workers, [&](const auto& worker) { return !clients.find(worker.first); });
  context.reply.begin_array(workers.size());
  const map_fields fields{context.reply};
  for (const auto& [id, worker] : workers) {
    begin_connection_map(context.reply, *clients.find(id), 3);
    fields.number("waiting", worker.waiting);
    fields.number("taken", worker.taken);
    fields.time("asked-at", context.get_clock(), worker.last_take_at);
  }
}

constexpr command_spec commands[] = {
    {"QUEUE.STATS", "queue [FULL]", reads_queue, one_key,
     "Counts a queue's jobs by state, and tells what holds them up.", run<show_queue_stats>},
    {"QUEUE.SCAN",
     "cursor [MATCH pattern] [COUNT n] [BY statistic] [AFTER value queue] [LIMIT n]",
     flag::read,
     {},
     "Lists job queues a few at a time, ranked by name or by a statistic.",
     run<scan_queues>},
    {"QUEUE.GROUPS", "queue [CURSOR cursor] [COUNT n]", flag::read, one_key,
     "Shows a queue's groups a few at a time, and what holds each up.", run<list_groups>},
    {"QUEUE.WORKERS", "queue", flag::read | flag::admin | flag::connection, one_key,
     "Shows the connections that take a queue's jobs.", run<list_workers>},
};

} // namespace
} // namespace queue_reports_family

command_list get_queue_report_commands() {
  return queue_reports_family::commands;
}

} // namespace troupe
