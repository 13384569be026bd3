#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_pages.hpp"
#include "broker/commands/jobs/job_replies.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace cron_family {
namespace {

std::expected<void, error> set_entry(command_context& context, queue_actors& actors,
                                     queue_key& queue, std::string_view name,
                                     std::string_view expression, std::string_view payload,
                                     arguments rest) {
  TRY(parse_name("the name", name));
  job_options job_spec;
  job_spec.payload = TRY(parse_bytes("the payload", payload));
  TRY(parse_job_options(rest, option_scope::cron, job_spec));
  const std::string_view zone = job_spec.zone.value_or("UTC");
  TRY(actors.check_accepts_jobs());
  TRY(context.keyspace.limits().check_space(context, [&] {
    const cron_entry* old = queue->cron_entries().find(name);
    return old != nullptr && old->expression == expression && old->zone == zone &&
           std::string_view{old->job} == job_spec.encode();
  }));
  TRY(make_job_rules(context, actors).cron().set_entry(queue, name, expression, zone, job_spec));
  context.reply.write_ok();
  return {};
}

void erase_entry(command_context& context, queue_key& queue, std::string_view name) {
  const bool found = queue->cron_entries().find(name) != nullptr;
  if (found)
    queue.remove_cron(name);
  context.reply.write_integer(found);
}

void reply_entries(command_context& context, const std::vector<const cron_entry*>& entries,
                   std::size_t preview_bytes) {
  context.reply.begin_array(entries.size());
  const map_fields fields{context.reply, preview_bytes};
  for (const cron_entry* entry : entries) {
    const job_template job_spec = job_template::decode(entry->job);
    context.reply.begin_map(9);
    fields.bytes("name", entry->name());
    fields.bytes("expression", entry->expression);
    fields.bytes("tz", entry->zone);
    fields.data("payload", job_spec.payload);
    const cron_progress& progress = entry->progress;
    fields.time("next", context.get_clock(), progress.next);
    fields.time("last", context.get_clock(), progress.last);
    fields.number("skipped", progress.skipped_count);
    fields.name("skip-reason",
                skip_reason_names[static_cast<std::size_t>(progress.last_skip_reason)]);
    context.reply.write_label("options");
    reply_settings(context.reply, job_spec.options, option_scope::cron, false, 3);
    fields.name("group", job_spec.group);
    fields.name("unique", job_spec.unique);
    fields.number("replace", job_spec.options[setting::replace]);
  }
}

void list_entries(command_context& context, queue_key& queue) {
  std::vector<const cron_entry*> entries;
  queue->cron_entries().for_each([&](const cron_entry& entry) { entries.push_back(&entry); });
  std::ranges::sort(entries, {}, &cron_entry::name);
  reply_entries(context, entries, SIZE_MAX);
}

std::expected<void, error> list_upcoming(command_context& context, queue_key& queue,
                                         arguments rest) {
  const page_options page = TRY(parse_page(context, rest, page_option::preview));
  sort_key position = TRY(parse_position(page.cursor));
  std::vector<const cron_entry*> entries;
  const cron_entry* next = queue->find_cron_entry_after(position);
  for (std::size_t bytes = 0;
       next != nullptr && entries.size() < page.count && bytes < max_page_bytes;
       next = queue->find_cron_entry_after(position)) {
    entries.push_back(next);
    position = queue->get_position(*next);
    bytes += sizeof(cron_entry) + std::min(next->job.size(), page.preview_bytes.value_or(SIZE_MAX));
  }
  context.reply.begin_array(2);
  context.reply.write_label(format_cursor(next != nullptr ? position : 0));
  reply_entries(context, entries, page.preview_bytes.value_or(SIZE_MAX));
  return {};
}

constexpr command_spec commands[] = {
    {"CRON.SET",
     "queue name expression payload [TZ zone] [PRIORITY n] [DELAY ms] [TTL ms] [ATTEMPTS n] "
     "[MAX-LOST n] [BACKOFF base max] [LEASE ms] [TIMEOUT ms] [GROUP name] "
     "[UNIQUE key [REPLACE|DEBOUNCE ms]] [KEEP ms]",
     writes_queue | flag::grows | flag::checks_own_space, one_key,
     "Adds a job to a queue on a schedule.", run<set_entry>, key_use::updates},
    {"CRON.DEL", "queue name", writes_queue | flag::fast, one_key,
     "Removes a schedule. The jobs that it has added stay.", run<erase_entry>, key_use::deletes},
    {"CRON.LIST", "queue", flag::read, one_key, "Shows a queue's schedules and their next runs.",
     run<list_entries>},
    {"CRON.UPCOMING", "queue [CURSOR cursor] [COUNT n] [PREVIEW bytes]", flag::read, one_key,
     "Shows a queue's schedules a page at a time, in the order of their next runs.",
     run<list_upcoming>},
};

} // namespace
} // namespace cron_family

command_list get_cron_commands() {
  return cron_family::commands;
}

} // namespace troupe
