#include "store/jobs/queue_copy.hpp"

#include "store/jobs/job_history.hpp"

namespace troupe {

void copy_queue(const queue_key& source, queue_key& target) {
  std::vector<const job*> jobs;
  source->for_each_job([&](const job& item) { jobs.push_back(&item); });
  std::ranges::sort(jobs, {}, &job::number);
  const job_number first_number = target.context().last_job + 1;
  const auto find_copy = [&](job_number number) -> std::optional<job_number> {
    const auto found = std::ranges::lower_bound(jobs, number, {}, &job::number);
    if (found == jobs.end() || (*found)->number() != number)
      return std::nullopt;
    return first_number + (found - jobs.begin());
  };

  setting_values settings = source->settings();
  settings.unset(setting::renamed);
  target.configure(settings, source->events_key());
  for (job_number number = first_number; const job* original : jobs) {
    job_record record = source->make_record(*original);
    record.number = number++;
    // A parent in this queue is replaced by its copy.
    record_writer parents;
    for (job_parent parent : decode_items<job_parent>(*original)) {
      if (const auto copy = find_copy(parent.number))
        parent = {target.name(), *copy, parent.custom_id};
      parent.write(parents);
    }
    std::string attributes;
    if (!parents.bytes.empty())
      record.attributes = attributes =
          replace_attribute(record.attributes, job_attribute::parents, parents.bytes);
    target.put(record);
  }
  for (const rate_window::burst item : source->get_deliveries().bursts())
    target.add_deliveries({}, item);
  source->scheduler().groups().for_each([&](const tenant_group& group) {
    for (const rate_window::burst item : group.deliveries.bursts())
      target.add_deliveries(group.name(), item);
  });
  source->producers().for_each([&](const producer& original) {
    for (const auto [sequence, number] : original.dedup_records())
      target.add_dedup_record(original.name(), {sequence, find_copy(number).value_or(number)},
                              original.last_used);
  });
  source->cron_entries().for_each([&](const cron_entry& entry) {
    target.put_cron(entry.name(), entry.expression, entry.zone, entry.job);
    target.set_cron_progress(entry.name(), entry.progress);
  });
}

} // namespace troupe
