// The commands that add and manage jobs.

#include "broker/access/key_access.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_pages.hpp"
#include "broker/commands/jobs/job_replies.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace jobs_family {
namespace {

using std::chrono::milliseconds;

std::expected<const job*, error> require_job(const queue_key& queue, std::string_view id) {
  if (const job* found = queue->find(id))
    return found;
  return make_no_job_error(id);
}

bool is_repeated(const queue_key& queue, const job_request& request) {
  const producer* source = queue->producers().find(request.producer);
  return (source != nullptr && source->find(request.sequence)) ||
         (!request.id.empty() && queue->find(request.id) != nullptr);
}

std::expected<void, error> add_job(command_context& context, queue_actors& actors, queue_key& queue,
                                   std::string_view payload, arguments rest) {
  job_options request;
  request.payload = TRY(parse_bytes("the payload", payload));
  if (!rest.empty())
    TRY(parse_job_options(rest, option_scope::add, request));
  TRY(actors.check_accepts_jobs());
  TRY(context.keyspace.limits().check_space(context, [&] { return is_repeated(queue, request); }));
  if (!request.at)
    request.at = get_time_after(
        context, milliseconds{request.options.value_or(setting::delay, queue->settings())});
  context.reply.write_bulk(TRY(make_job_rules(context, actors).enqueuer().add_job(queue, request)));
  return {};
}

std::expected<void, error> get_job(command_context& context, queue_actors& actors, queue_key& queue,
                                   std::string_view id, arguments rest) {
  option_reader options{rest};
  std::optional<std::size_t> preview_bytes;
  if (options.take_option("PREVIEW", 1))
    preview_bytes = TRY(parse_preview(options.take_argument()));
  if (!options.is_done())
    return make_option_error(context.spec.name, options, {{"PREVIEW", 1}});
  if (const job* found = queue->find(id))
    reply_job(context, parent_resolver{actors}, queue, *found, preview_bytes);
  else
    context.reply.write_null();
  return {};
}

std::expected<void, error> wait_for_job(command_context& context, queue_actors& actors,
                                        queue_key& queue, std::string_view id,
                                        std::string_view timeout) {
  const auto deadline = TRY(parse_wait(context, "the timeout", timeout));
  if (const auto number = job_id::parse_number(id);
      number && queue->get_succeeded().contains(*number)) {
    reply_succeeded_job(context, parent_resolver{actors}, queue, *number);
    return {};
  }
  const job& awaited = *TRY(require_job(queue, id));
  if (has_ended(awaited.state()))
    reply_job(context, parent_resolver{actors}, queue, awaited);
  else if (!actors.block_on_job(context, queue, awaited.number(), deadline))
    context.reply.write_null_array();
  return {};
}

std::expected<void, error> cancel_job(command_context& context, queue_actors& actors,
                                      queue_key& queue, std::string_view id) {
  context.reply.write_label(get_state_name(
      make_job_rules(context, actors).control().cancel_job(queue, *TRY(require_job(queue, id)))));
  return {};
}

std::expected<void, error> retry_job(command_context& context, queue_actors& actors,
                                     queue_key& queue, std::string_view id) {
  const auto can_read = [&context](std::string_view name) {
    return has_read_permission(context, name);
  };
  const job& failed = *TRY(require_job(queue, id));
  context.reply.write_label(get_state_name(
      TRY(make_job_rules(context, actors).control().retry_job(queue, failed, can_read))));
  return {};
}

std::expected<void, error> update_job(command_context& context, queue_actors& actors,
                                      queue_key& queue, std::string_view id, arguments rest) {
  job_options changes;
  TRY(parse_job_options(rest, option_scope::update, changes));
  TRY(context.keyspace.limits().check_space(context, [&] { return !changes.new_payload; }));
  if (changes.options.has(setting::delay))
    changes.at = get_time_after(context, milliseconds{changes.options[setting::delay]});
  const job& changed = *TRY(require_job(queue, id));
  context.reply.write_label(
      get_state_name(TRY(make_job_rules(context, actors)
                             .enqueuer()
                             .update_job(queue, changed, changes, changes.new_payload))));
  return {};
}

void delete_jobs(command_context& context, queue_actors& actors, queue_key& queue, arguments ids) {
  job_rules rules = make_job_rules(context, actors);
  std::size_t erased = 0;
  for (const std::string_view id : ids) {
    if (const job* target = queue->find(id)) {
      rules.control().erase_job(queue, *target);
      ++erased;
    }
  }
  context.reply.write_count(erased);
}

std::expected<void, error> list_jobs(command_context& context, queue_actors& actors,
                                     queue_key& queue, std::string_view state_text,
                                     arguments rest) {
  const job_state state = TRY(parse_state(state_text));
  const page_options page =
      TRY(parse_page(context, rest, page_option::preview | page_option::reverse));
  const sort_key start = TRY(parse_position(page.cursor));
  const auto following = [&](sort_key position) {
    return page.reverse ? queue->find_before(state, position) : queue->find_after(state, position);
  };
  std::vector<const job*> found;
  const job* next = following(page.reverse && start == 0 ? ~sort_key{0} : start);
  for (std::size_t bytes = 0;
       next != nullptr && found.size() < page.count && bytes < max_page_bytes;
       next = following(queue->get_position(*next))) {
    found.push_back(next);
    bytes += estimate_reply_bytes(context, parent_resolver{actors}, *next, page.preview_bytes);
  }
  context.reply.begin_array(2);
  context.reply.write_label(
      format_cursor(next != nullptr ? queue->get_position(*found.back()) : 0));
  context.reply.begin_array(found.size());
  for (const job* item : found)
    reply_job(context, parent_resolver{actors}, queue, *item, page.preview_bytes);
  return {};
}

constexpr auto changes = writes_queue | flag::fast;

constexpr std::string_view idempotent_add_options[] = {"ONCE", "ID"};

constexpr command_spec commands[] = {
    command_spec{
        "JOB.ADD",
        "queue payload [ID id] [ONCE producer seq] [PRIORITY n] [DELAY ms|AT unix-ms] [TTL ms] "
        "[ATTEMPTS n] [MAX-LOST n] [BACKOFF base max] [LEASE ms] [TIMEOUT ms] [GROUP name] "
        "[UNIQUE key [REPLACE|DEBOUNCE ms]] [AFTER queue id ...] [REGARDLESS] [KEEP ms]",
        changes | flag::grows | flag::checks_own_space,
        {.first = 1,
         .last = 1,
         .step = 1,
         .visit_option_keys = keys_in_job_options<3, option_scope::add>},
        "Adds a job to a queue, and gives its id.",
        run<add_job>,
        key_uses(key_use::inserts, key_use::reads)}
        .idempotent_with(idempotent_add_options),
    {"JOB.GET", "queue id [PREVIEW bytes]", reads_queue, key_and_member,
     "Shows a job's state, payload, result, errors and times.", run<get_job>},
    {"JOB.WAIT", "queue id timeout", flag::read | flag::blocking, key_and_member,
     "Waits for a job to end, and then shows it.", run<wait_for_job>},
    {"JOB.CANCEL", "queue id", changes, key_and_member,
     "Ends a waiting job, or tells an active one's worker to stop.", run<cancel_job>,
     key_use::updates},
    {"JOB.RETRY", "queue id", changes, key_and_member,
     "Gives a dead, cancelled or expired job a fresh start.", run<retry_job>, key_use::updates},
    {"JOB.UPDATE",
     "queue id <PAYLOAD bytes|PRIORITY n|DELAY ms|AT unix-ms|TTL ms|ATTEMPTS n|MAX-LOST n|"
     "BACKOFF base max|LEASE ms|TIMEOUT ms|KEEP ms> [option ...]",
     changes | flag::grows | flag::checks_own_space, key_and_member,
     "Changes a job that is waiting or has failed.", run<update_job>, key_use::updates},
    {"JOB.DEL", "queue id [id ...]", changes, key_and_member, "Deletes jobs in any state.",
     run<delete_jobs>, key_use::deletes},
    {"JOB.LIST", "queue state [CURSOR cursor] [COUNT n] [REV] [PREVIEW bytes]", flag::read, one_key,
     "Shows the jobs in one state, a page at a time.", run<list_jobs>},
};

} // namespace
} // namespace jobs_family

command_list get_job_commands() {
  return jobs_family::commands;
}

} // namespace troupe
