#include "store/jobs/job_enqueuer.hpp"

#include "store/jobs/job_dependencies.hpp"

namespace troupe {

namespace {

/// Encodes the options that are read later. The others apply only when the job is added.
std::optional<std::string> encode_persistent_options(setting_values options) {
  for (const setting spent : {setting::priority, setting::delay, setting::ttl, setting::replace})
    options.unset(spent);
  return options.empty() ? std::nullopt : std::optional{options.encode()};
}

} // namespace

std::expected<void, error> job_enqueuer::check_max_length(const queue_key& queue) {
  const std::size_t limit = queue->settings()[setting::max_length];
  if (limit > 0 && queue->count_unfinished() >= limit)
    return error{errc::queue_full,
                 fmt::format("the queue has reached its MAXLEN of {} unfinished jobs", limit)};
  return {};
}

std::expected<job_id, error> job_enqueuer::add_job(queue_key& queue, const job_request& request) {
  if (request.producer.empty()) [[likely]]
    return job_id{*TRY(add_or_merge(queue, request))};

  if (const producer* source = queue->producers().find(request.producer)) {
    if (const auto number = source->find(request.sequence)) {
      const job* first = queue->find(*number);
      return first != nullptr && !first->run().is_deleted ? job_id{*first}
                                                          : job_id{*number, request.id};
    }
    if (source->is_too_old(request.sequence))
      return error{errc::stale, fmt::format("ONCE {} is older than this producer's latest {} adds",
                                            request.sequence, producer::window)};
  }
  const job& added = *TRY(add_or_merge(queue, request));
  record_sequence(queue, request, added.number());
  return job_id{added};
}

void job_enqueuer::record_sequence(queue_key& queue, const job_request& request,
                                   job_number number) {
  queue.add_dedup_record(request.producer, {request.sequence, number}, transitions_.now);
  const producer& lru_producer = *queue->get_lru_producer();
  if (lru_producer.name() != request.producer &&
      (queue->producers().size() > producer::max_per_queue ||
       lru_producer.last_used + producer::idle_timeout < transitions_.now))
    queue.remove_producer(lru_producer.name());
}

std::expected<const job*, error> job_enqueuer::add_or_merge(queue_key& queue,
                                                            const job_request& request) {
  if (const job* same = request.id.empty() ? nullptr : queue->find(request.id))
    return same;
  const job* holder =
      request.unique.empty() ? nullptr : queue->find_unique_key_holder(request.unique);
  if (holder != nullptr) {
    // A running job cannot be changed, and a cancelled one will not do the work. The request then
    // goes to a successor, which runs when the holder has ended.
    const bool replaces = request.options.has(setting::replace);
    if (!replaces && !holder->run().cancelling)
      return holder;
    if (const job* successor = queue->find_successor(request.unique))
      return replaces ? replace_job(queue, *successor, request) : successor;
    if (holder->state() != job_state::active)
      return replace_job(queue, *holder, request);
  } else {
    TRY(check_max_length(queue));
  }
  if (request.after.empty()) [[likely]]
    return &insert_job(queue, request, nullptr, holder != nullptr);
  const parent_attributes parents =
      TRY(parent_resolver{transitions_.observer}.resolve_parents(queue.get_database(), request));
  const job& added = insert_job(queue, request, &parents, holder != nullptr);
  if (parents.failed)
    job_dependencies{transitions_}.fail_for_parent(queue, added, *parents.failed);
  else
    transitions_.unblock_if_ready(queue, added);
  return &added;
}

job_status job_enqueuer::make_initial_status(const queue_key& queue,
                                             const job_request& request) const {
  const auto option = [&](setting which) {
    return request.options.value_or(which, queue->settings());
  };
  job_status status{.priority = static_cast<std::int32_t>(option(setting::priority))};
  if (const std::chrono::milliseconds ttl{option(setting::ttl)}; ttl.count() > 0)
    status.run.deadline = transitions_.now + ttl;
  return transitions_.make_waiting_status(
      request.at.value_or(transitions_.now + std::chrono::milliseconds{option(setting::delay)}),
      status);
}

const job& job_enqueuer::insert_job(queue_key& queue, const job_request& request,
                                    const parent_attributes* parents, bool is_successor) {
  record_writer attributes;
  const auto attribute = [&](job_attribute which, std::string_view bytes) {
    if (!bytes.empty())
      attributes.number(static_cast<std::uint64_t>(which)).text(bytes);
  };
  attribute(job_attribute::id, request.id);
  attribute(job_attribute::unique, request.unique);
  if (const auto options = encode_persistent_options(request.options))
    attribute(job_attribute::options, *options);
  if (parents != nullptr) {
    attribute(job_attribute::parents, parents->list.bytes);
    attribute(job_attribute::awaited_parents, parents->awaited.bits);
  }

  job_status status = make_initial_status(queue, request);
  status.run.is_successor = is_successor;
  if (parents != nullptr || is_successor)
    status.state = job_state::blocked;
  const job& added = queue.put({transitions_.context.last_job + 1, transitions_.now, status,
                                request.group, attributes.bytes, request.payload});
  queue->activity.count(job_event::added);
  transitions_.observer.on_state(queue, added);
  return added;
}

const job* job_enqueuer::replace_job(queue_key& queue, const job& old, const job_request& request) {
  setting_values options = request.options;
  if (queue->get_setting(old, setting::ignore_parent_failure) != 0)
    options.set(setting::ignore_parent_failure, 1);
  const std::string attributes = replace_attribute(old.attributes(), job_attribute::options,
                                                   encode_persistent_options(options));
  // The token is cleared, so that a late worker cannot acknowledge a payload that it never
  // received.
  job_status status = make_initial_status(queue, request);
  status.run.is_successor = old.run().is_successor;
  const job_state before = old.state();
  if (before == job_state::blocked)
    status.state = before;
  const job& new_job =
      queue.put({old.number(), old.added(), status, request.group, attributes, request.payload});
  if (new_job.state() != before)
    transitions_.observer.on_state(queue, new_job);
  return &new_job;
}

std::expected<job_state, error>
job_enqueuer::update_job(queue_key& queue, const job& changed, const job_request& changes,
                         std::optional<std::string_view> new_payload) {
  const job_state before = changed.state();
  if (before == job_state::active || before == job_state::done)
    return make_error("a job that is {} cannot be updated", get_state_name(before));
  if (has_ended(before) && (changes.at || changes.options.has(setting::ttl)))
    return make_error("a job that is {} takes no DELAY, AT or TTL", get_state_name(before));
  if (changes.options.has(setting::ttl) && changed.run().started != store_time{})
    return error{"TTL does not apply to a job that has been delivered"};

  job_record record = queue->make_record(changed);
  job_status& status = record.status;
  if (changes.options.has(setting::priority))
    status.priority = static_cast<std::int32_t>(changes.options[setting::priority]);
  if (changes.options.has(setting::ttl))
    status.run.deadline = make_initial_status(queue, changes).run.deadline;
  if (changes.options.has(setting::keep) && has_ended(before) && before != job_state::dead)
    status.run.deadline = status.time + std::chrono::milliseconds{changes.options[setting::keep]};
  if (changes.at)
    status = transitions_.make_waiting_status(*changes.at, status);
  if (before == job_state::blocked)
    status.state = before;
  if (new_payload) {
    record.payload = *new_payload;
    record.payload_owner = {};
    status.run.is_payload_dropped = false;
    status.run.token = 0;
  }
  setting_values options = setting_values::decode(changed.get_attribute(job_attribute::options));
  options.merge(changes.options);
  const std::string attributes = replace_attribute(record.attributes, job_attribute::options,
                                                   encode_persistent_options(options));
  record.attributes = attributes;
  const job& new_job = queue.put(record);
  if (new_job.state() != before)
    transitions_.observer.on_state(queue, new_job);
  return new_job.state();
}

} // namespace troupe
