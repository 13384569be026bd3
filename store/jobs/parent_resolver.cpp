#include "store/jobs/parent_resolver.hpp"

namespace troupe {

namespace {

/// Null unless the key holds a queue.
const job_queue* find_queue(database& db, std::string_view name) {
  const auto found = db.queues().find(name);
  return found ? static_cast<const job_queue*>(found->heap()) : nullptr;
}

} // namespace

std::string describe_parent(const job_parent& parent) {
  return fmt::format("job '{}' of queue '{}{}", std::string_view{parent.id()},
                     parent.queue.substr(0, max_job_name_bytes), parent_description_suffix);
}

bool is_dependency_satisfied(const job* parent, bool ignore_parent_failure) {
  if (parent == nullptr)
    return ignore_parent_failure;
  return parent->state() == job_state::done ||
         (ignore_parent_failure && has_ended(parent->state()));
}

std::string parent_resolver::describe_failure(database& db, job_parent parent) const {
  const std::string subject = describe_parent(parent);
  const job* found = find_parent(db, parent);
  return found != nullptr ? fmt::format("{}is {}", subject, get_state_name(found->state()))
                          : subject + "was deleted";
}

const job* parent_resolver::find_parent(database& db, job_parent& parent) const {
  const auto find_in = [&](std::string_view name) {
    const job_queue* queue = find_queue(db, name);
    return queue != nullptr ? queue->find(parent.number) : nullptr;
  };
  if (const job* found = find_in(parent.queue))
    return found;
  for (const std::string& name : observer_.renamed_queues) {
    if (const job* found = find_in(name)) {
      parent.queue = name;
      return found;
    }
  }
  return nullptr;
}

bool parent_resolver::has_succeeded(database& db, const job_parent& parent) {
  const job_queue* queue = find_queue(db, parent.queue);
  return queue != nullptr && queue->get_succeeded().contains(parent.number);
}

std::expected<parent_attributes, error>
parent_resolver::resolve_parents(database& db, const job_request& request) const {
  if (request.after.size() > job_parent::max_items)
    return make_error("AFTER can name at most {} jobs", job_parent::max_items);
  const bool ignore_parent_failure = request.options.has(setting::ignore_parent_failure);
  parent_attributes attributes;
  for (const auto [name, id] : request.after) {
    const job_queue* queue = find_queue(db, name);
    const job* found = queue != nullptr ? queue->find(id) : nullptr;
    job_parent parent{name,
                      found != nullptr ? found->number() : job_id::parse_number(id).value_or(0)};
    if (found == nullptr && !has_succeeded(db, parent))
      return error{errc::no_job, fmt::format("{} in queue '{}'", make_no_job_error(id).message(),
                                             name.substr(0, max_job_name_bytes))};
    if (const std::size_t count =
            get_job_registry(db.context()).dependencies.count_unfinished_dependants(parent.number);
        count >= dependency_index::max_unfinished_dependants)
      return make_error("job '{}' already has {} unfinished dependants", id, count);
    if (found != nullptr)
      parent.custom_id = found->get_attribute(job_attribute::id);
    parent.write(attributes.list);
    attributes.awaited.add(found != nullptr &&
                           !is_dependency_satisfied(found, ignore_parent_failure));
    if (found != nullptr && has_failed(found->state()) && !ignore_parent_failure &&
        !attributes.failed)
      attributes.failed = parent;
  }
  return attributes;
}

parent_attributes parent_resolver::find_surviving_parents(const queue_key& queue,
                                                          const job& failed) const {
  const bool ignore_parent_failure =
      queue->get_setting(failed, setting::ignore_parent_failure) != 0;
  parent_attributes attributes;
  for (const job_parent& recorded : decode_items<job_parent>(failed)) {
    job_parent parent = recorded;
    const job* found = find_parent(queue.get_database(), parent);
    if (found == nullptr)
      continue;
    if (has_failed(found->state()) && !ignore_parent_failure) {
      attributes.failed = recorded;
      break;
    }
    parent.write(attributes.list);
    attributes.awaited.add(!is_dependency_satisfied(found, ignore_parent_failure));
  }
  return attributes;
}

} // namespace troupe
