#include "broker/access/key_access.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_pages.hpp"
#include "broker/commands/jobs/job_replies.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace queues_family {
namespace {

/// At the memory limit a queue can be configured, but not created.
std::expected<void, error> check_can_create_queue(command_context& context,
                                                  const queue_key& queue) {
  return queue.exists() ? std::expected<void, error>{} : context.keyspace.limits().check_memory();
}

void show_settings(command_context& context, queue_key& queue) {
  reply_settings(context.reply, queue->settings(), option_scope::queue, true, 2);
  map_fields{context.reply}.name("events", queue->events_key());
  map_fields{context.reply}.number("paused", queue->settings()[setting::paused]);
}

std::expected<void, error> configure_queue(command_context& context, queue_actors& actors,
                                           queue_key& queue, arguments rest) {
  if (rest.empty()) {
    show_settings(context, queue);
    return {};
  }
  job_options changes;
  TRY(parse_job_options(rest, option_scope::queue, changes));
  const std::string_view events_key = changes.events_key.value_or(queue->events_key());
  if (changes.events_key && !events_key.empty()) {
    const key events{context.db(), events_key};
    if (events_key == queue.name() || (events.exists() && !events.holds(value_type::stream)))
      return error{errc::wrong_type, "EVENTS must name a stream or a key that does not exist"};
  }
  if (changes.options.has(setting::events_length) && !events_key.empty() &&
      !has_write_permission(context, events_key))
    return make_key_denied_error(); // It would trim that stream.
  TRY(check_can_create_queue(context, queue));
  setting_values settings = queue->settings();
  settings.merge(changes.options);
  if (changes.options.has(setting::keep))
    settings.set(setting::keeps_all, 1);
  queue.configure(settings, events_key);
  actors.on_configure(queue);
  context.reply.write_ok();
  return {};
}

template <bool Paused>
std::expected<void, error> set_paused(command_context& context, queue_key& queue) {
  if (setting_values settings = queue->settings(); settings[setting::paused] != Paused) {
    TRY(check_can_create_queue(context, queue));
    settings.set(setting::paused, Paused);
    queue.configure(settings, queue->events_key());
  }
  context.reply.write_ok();
  return {};
}

std::expected<void, error> watch_settings(command_context& context, queue_key& queue,
                                          std::string_view timeout) {
  const auto deadline = TRY(parse_wait(context, "the timeout", timeout));
  if (!queue.exists() || !queue->allows_prefetch() || context.is_unblocked())
    context.reply.write_integer(1);
  else if (!queue_actors::block_on_settings(context, queue, deadline))
    context.reply.write_null_array();
  return {};
}

void list_queues(command_context& context) {
  std::vector<std::string_view> names;
  context.db().queues().for_each([&](const entry* queue) {
    if (has_any_key_permission(context, queue->name()))
      names.push_back(queue->name());
  });
  std::ranges::sort(names);
  context.reply.begin_array(names.size());
  for (const std::string_view name : names)
    context.reply.write_bulk(name);
}

std::expected<std::size_t, error> parse_limit(const command_context& context, arguments rest) {
  option_reader options{rest};
  std::size_t limit = SIZE_MAX;
  if (options.take_option("COUNT", 1))
    limit = TRY(parse_in_range("COUNT", options.take_argument(), 1, INT64_MAX));
  if (!options.is_done())
    return make_option_error(context.spec.name, options, {{"COUNT", 1}});
  return limit;
}

std::expected<void, error> purge_queue(command_context& context, queue_actors& actors,
                                       queue_key& queue, std::string_view state_text,
                                       arguments rest) {
  const job_state state = TRY(parse_state(state_text));
  context.reply.write_count(make_job_rules(context, actors)
                                .control()
                                .purge_jobs(queue, state, TRY(parse_limit(context, rest))));
  return {};
}

/// With a cursor, COUNT bounds the jobs that are tried, and so the time that a step takes.
std::expected<void, error> redrive_queue(command_context& context, queue_actors& actors,
                                         queue_key& queue, arguments rest) {
  const auto is_cursor = [](std::string_view arg) { return equals_ignore_case(arg, "CURSOR"); };
  if (std::ranges::none_of(rest, is_cursor)) {
    context.reply.write_count(make_job_rules(context, actors)
                                  .control()
                                  .redrive_jobs(queue, 0, SIZE_MAX, TRY(parse_limit(context, rest)))
                                  .retried);
    return {};
  }
  const page_options page = TRY(parse_page(context, rest, 0));
  const sort_key start = TRY(parse_position(page.cursor));
  if (queue->find_after(job_state::dead, start) != nullptr)
    TRY(job_enqueuer::check_max_length(queue));
  const auto [retried, position] =
      make_job_rules(context, actors).control().redrive_jobs(queue, start, page.count, SIZE_MAX);
  context.reply.begin_array(2);
  context.reply.write_label(
      format_cursor(queue->find_after(job_state::dead, position) != nullptr ? position : 0));
  context.reply.write_count(retried);
  return {};
}

key_use::bits get_queue_config_key_use(arguments args) {
  return args.size() == 2 ? key_use::reads : key_use::updates;
}

constexpr command_spec commands[] = {
    {"QUEUE.CONFIG",
     "queue [CONCURRENCY n] [RATE n ms] [GROUP-CONCURRENCY n] [GROUP-RATE n ms] [MAXLEN n] "
     "[EVENTS stream-key] [EVENTS-MAXLEN n] [PRIORITY n] [DELAY ms] [TTL ms] [ATTEMPTS n] "
     "[MAX-LOST n] [BACKOFF base max] [LEASE ms] [TIMEOUT ms] [KEEP ms]",
     writes_queue,
     {.first = 1,
      .last = 1,
      .step = 1,
      .visit_option_keys = keys_in_job_options<2, option_scope::queue>},
     "Sets a queue's limits and its jobs' defaults, or shows them.",
     run<configure_queue>,
     key_uses(key_use::edits, key_use::updates, get_queue_config_key_use)},
    {"QUEUE.SETTINGS", "queue", flag::read | flag::fast, one_key,
     "Shows a queue's settings, on a replica too.", run<show_settings>},
    {"QUEUE.WATCH", "queue timeout", flag::read | flag::blocking, one_key,
     "Waits until a worker must release the jobs that it has prefetched from a queue.",
     run<watch_settings>},
    {"QUEUE.LIST", "", flag::read, {}, "Lists the job queues of the database.", run<list_queues>},
    {"QUEUE.PAUSE", "queue", writes_queue | flag::fast, one_key,
     "Stops a queue's deliveries. All else goes on.", run<set_paused<true>>, key_use::updates},
    {"QUEUE.RESUME", "queue", writes_queue | flag::fast, one_key,
     "Lets a paused queue deliver again.", run<set_paused<false>>, key_use::updates},
    {"QUEUE.PURGE", "queue state [COUNT n]", writes_queue, one_key,
     "Deletes the jobs that are in one state.", run<purge_queue>, key_use::deletes},
    {"QUEUE.REDRIVE", "queue [CURSOR cursor] [COUNT n]", writes_queue, one_key,
     "Retries a queue's dead jobs.", run<redrive_queue>, key_use::updates},
};

} // namespace
} // namespace queues_family

command_list get_queue_commands() {
  return queues_family::commands;
}

} // namespace troupe
