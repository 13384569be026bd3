#include "broker/commands/jobs/job_replies.hpp"

#include "broker/access/key_access.hpp"

namespace troupe {

namespace {

/// A preview limits the number of parents and truncates their results.
constexpr std::size_t parents_in_preview = 100;
constexpr std::size_t parent_result_preview_bytes = 1024;

/// A message about a parent shows that job's state only to a client who may read its queue.
std::string hide_parent_state(const command_context& context, const job& item,
                              std::string_view message) {
  const std::size_t suffix_offset = message.starts_with("job '")
                                        ? message.rfind(parent_description_suffix)
                                        : std::string_view::npos;
  if (suffix_offset == std::string_view::npos || has_read_permission_on_all_keys(context))
    return std::string{message};
  const std::string subject{message.substr(0, suffix_offset + parent_description_suffix.size())};
  const bool is_visible =
      std::ranges::any_of(decode_items<job_parent>(item), [&](const job_parent& parent) {
        return describe_parent(parent) == subject && has_read_permission(context, parent.queue);
      });
  return is_visible ? std::string{message} : subject + std::string{hidden_parent_state};
}

void reply_errors(command_context& context, const job& item, std::size_t preview_bytes) {
  const auto errors = decode_items<job_error>(item);
  context.reply.write_label("errors");
  context.reply.begin_array(errors.size());
  for (const job_error& each : errors)
    context.reply.write_bulk(
        hide_parent_state(context, item, each.message).substr(0, preview_bytes));
  context.reply.write_label("error-times");
  context.reply.begin_array(errors.size());
  for (const job_error& each : errors)
    context.reply.write_integer(context.get_clock().to_wall(each.time).time_since_epoch().count());
}

void reply_parents(command_context& context, const parent_resolver& resolver, const job& item,
                   std::optional<std::size_t> preview_bytes) {
  auto parents = decode_items<job_parent>(item);
  const map_fields fields{context.reply, preview_bytes
                                             ? std::min(*preview_bytes, parent_result_preview_bytes)
                                             : SIZE_MAX};
  if (preview_bytes) {
    fields.number("parents", parents.size());
    parents.resize(std::min(parents.size(), parents_in_preview));
  }
  context.reply.write_label("after");
  context.reply.begin_array(parents.size());
  for (const job_parent& recorded : parents) {
    job_parent parent = recorded;
    const job* found = resolver.find_parent(context.db(), parent);
    std::string_view state;
    if (!has_read_permission(context, parent.queue)) {
      parent = recorded;
      found = nullptr;
    } else if (found != nullptr) {
      state = get_state_name(found->state());
    } else if (parent_resolver::has_succeeded(context.db(), parent)) {
      state = get_state_name(job_state::done);
    }
    context.reply.begin_map(5);
    fields.bytes("queue", parent.queue);
    fields.bytes("id", parent.id());
    fields.name("state", state);
    if (found != nullptr)
      fields.data("result", found->find_attribute(job_attribute::result),
                  found->get_attributes_owner());
    else
      fields.data("result", std::nullopt);
    fields.number("result-lost", found != nullptr && found->run().is_result_lost);
  }
  // The parents' queues are not among the command's keys, so the reply must wait explicitly for
  // their writes to commit.
  if (const journal* log = context.db().context().log; log != nullptr && !parents.empty())
    context.caller.awaited_position = std::max(context.caller.awaited_position, log->last_write());
}

} // namespace

void reply_job(command_context& context, const parent_resolver& resolver, const queue_key& queue,
               const job& item, std::optional<std::size_t> preview_bytes) {
  const job_state state = item.state();
  const store_clock& clock = context.get_clock();
  const job_status::progress& run = item.run();
  const auto time_if = [](bool applies, due_time time) { return applies ? time : store_time{}; };
  const map_fields fields{context.reply, preview_bytes.value_or(SIZE_MAX)};
  context.reply.begin_map(preview_bytes ? 24 : 21);
  fields.bytes("id", job_id{item});
  fields.label("state", get_state_name(state));
  fields.data("payload", run.is_payload_dropped ? std::nullopt : std::optional{item.payload()},
              item.get_payload_owner());
  fields.number("priority", item.priority());
  fields.name("group", queue->scheduler().get_group(item).name());
  fields.bytes("unique", item.find_attribute(job_attribute::unique));
  fields.number("attempts",
                run.failures + (state == job_state::active || state == job_state::done));
  fields.number("lost", run.lost);
  fields.number("cancelling", run.cancelling);
  fields.data("result", item.find_attribute(job_attribute::result), item.get_attributes_owner());
  fields.number("result-lost", run.is_result_lost);
  fields.data("progress", item.find_attribute(job_attribute::progress));
  if (preview_bytes) {
    fields.number("payload-size", item.payload().size());
    fields.number("result-size", item.get_attribute(job_attribute::result).size());
  }
  reply_errors(context, item, fields.preview_bytes);
  reply_parents(context, resolver, item, preview_bytes);
  fields.time("added-at", clock, item.added());
  fields.time("run-at", clock, time_if(state < job_state::active, item.status().get_due_time()));
  fields.time("expires-at", clock, time_if(!has_ended(state), run.deadline));
  fields.time("started-at", clock, run.started);
  fields.time("lease-ends-at", clock, time_if(state == job_state::active, item.time()));
  fields.time("ended-at", clock, time_if(has_ended(state), item.time()));
}

void reply_succeeded_job(command_context& context, const parent_resolver& resolver,
                         const queue_key& queue, job_number number) {
  const job_record record{
      .number = number, .status = {.state = job_state::done, .run = {.is_payload_dropped = true}}};
  const std::unique_ptr<job, decltype(&job::destroy)> item{job::make(record, 0), job::destroy};
  reply_job(context, resolver, queue, *item);
}

std::size_t estimate_reply_bytes(const command_context& context, const parent_resolver& resolver,
                                 const job& item, std::optional<std::size_t> preview_bytes) {
  constexpr std::size_t job_label_bytes = 400;
  constexpr std::size_t parent_label_bytes = 80;
  const auto get_shown_size = [](std::string_view bytes, std::optional<std::size_t> limit) {
    return std::min(bytes.size(), limit.value_or(SIZE_MAX));
  };
  const auto parent_preview_bytes = preview_bytes.transform(
      [](std::size_t bytes) { return std::min(bytes, parent_result_preview_bytes); });
  const std::string_view result = item.get_attribute(job_attribute::result);
  std::size_t bytes = job_label_bytes + get_shown_size(item.payload(), preview_bytes) +
                      get_shown_size(result, preview_bytes) +
                      (item.attributes().size() - result.size());
  for (job_parent& parent : decode_items<job_parent>(item)) {
    const job* found = resolver.find_parent(context.db(), parent);
    bytes += parent_label_bytes +
             get_shown_size(found != nullptr ? found->get_attribute(job_attribute::result) : "",
                            parent_preview_bytes);
  }
  return bytes;
}

} // namespace troupe
