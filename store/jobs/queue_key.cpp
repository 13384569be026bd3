#include "store/jobs/queue_key.hpp"

#include "store/jobs/queue_effects.hpp"

namespace troupe {

const job_queue& queue_key::get_empty_queue() {
  static const job_queue none;
  return none;
}

std::optional<queue_key> queue_key::locate(const job_queue& queue) {
  const auto found = queue.get_database().queues().find(queue.get_name());
  if (!found || found->heap() != &queue)
    return std::nullopt;
  return queue_key{key{queue.get_database(), found->name()}};
}

template <class... Arguments>
job_queue& queue_key::change(effect what, const Arguments&... arguments) {
  begin_change(what, arguments...);
  if (!exists()) [[unlikely]]
    store_heap(kind, std::make_unique<job_queue>(get_database(), name()), std::nullopt);
  return heap<job_queue>();
}

void queue_key::record_token(const job_status& status) const {
  context().last_token = std::max(context().last_token, delivery_token{status.run.token});
}

void queue_key::configure(const setting_values& settings, std::string_view events_key) {
  const std::string encoded = settings.encode();
  change(effect::queue_configure, std::string_view{encoded}, events_key)
      .configure(settings, events_key);
}

const job& queue_key::put(const job_record& record) {
  if (job_bytes::is_shared(record.payload.size()) && !record.payload_owner) [[unlikely]] {
    job_record shared = record;
    shared.payload_owner = context().share(shared.payload);
    return put(shared);
  }
  write_job([this](const auto&... arguments) { change(arguments...); }, record);
  context().last_job = std::max(context().last_job, record.number);
  record_token(record.status);
  return heap<job_queue>().put(record);
}

void queue_key::set_status(const job& changed, const job_status& status) {
  write_with_status([this](const auto&... arguments) { change(arguments...); }, effect::job_status,
                    status, changed.number());
  record_token(status);
  heap<job_queue>().set_status(changed, status);
}

void queue_key::set_attribute(const job& changed, job_attribute attribute,
                              std::optional<std::string_view> bytes) {
  change(effect::job_note, changed.number(), attribute, bytes.has_value(), bytes.value_or(""))
      .set_attribute(changed, attribute, bytes);
}

void queue_key::mark_parent_ended(const job& child, std::size_t parent_index) {
  change(effect::job_parent_ended, child.number(), parent_index)
      .mark_parent_ended(child, parent_index);
}

void queue_key::drop_payload(const job& ended) {
  begin_removal(removal::job_history, effect::job_drop_payload, ended.number());
  heap<job_queue>().drop_payload(ended);
}

void queue_key::retire(const job& done) {
  change(effect::job_retire, done.number()).retire(done);
}

void queue_key::set_succeeded(std::uint64_t block, std::uint64_t mask) {
  change(effect::jobs_succeeded, block, mask).set_succeeded(block, mask);
}

void queue_key::remove(const job& removed) {
  change(effect::job_remove, removed.number()).remove(removed);
}

void queue_key::add_deliveries(std::string_view group, rate_window::burst item) {
  change(effect::queue_deliveries, group, to_stored_time(item.time), item.count)
      .add_deliveries(group, item);
}

void queue_key::add_dedup_record(std::string_view name, producer::dedup_record item,
                                 store_time time) {
  change(effect::producer_receipt, name, item.sequence, item.job, to_stored_time(time))
      .add_dedup_record(name, item, time);
}

void queue_key::remove_producer(std::string_view name) {
  change(effect::producer_remove, name).remove_producer(name);
}

void queue_key::put_cron(std::string_view name, std::string_view expression, std::string_view zone,
                         std::string_view job) {
  change(effect::cron_put, name, expression, zone, job).put_cron(name, expression, zone, job);
}

void queue_key::set_cron_progress(std::string_view name, const cron_progress& progress) {
  write_cron_progress([this](const auto&... arguments) { change(arguments...); }, name, progress);
  heap<job_queue>().set_cron_progress(name, progress);
}

void queue_key::remove_cron(std::string_view name) {
  change(effect::cron_remove, name).remove_cron(name);
}

} // namespace troupe
