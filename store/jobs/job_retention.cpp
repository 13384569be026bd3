#include "store/jobs/job_retention.hpp"

namespace troupe {

bool job_retention::is_keep_applicable(const job_queue& queue, const job& ended,
                                       const job_status& status) {
  const setting_values& settings = queue.settings();
  return settings[setting::keeps_all] != 0 || settings[setting::keep] != default_keep_ms ||
         status.run.is_result_lost ||
         (!ended.attributes().empty() &&
          (ended.find_attribute(job_attribute::id) || ended.find_attribute(job_attribute::result) ||
           setting_values::decode(ended.get_attribute(job_attribute::options)).has(setting::keep)));
}

void job_retention::keep_only_result(queue_key& queue, const job& done) {
  job_status status = done.status();
  status.run.is_deleted = true;
  status.run.deadline = never;
  const std::string attributes =
      replace_attribute({}, job_attribute::result, done.find_attribute(job_attribute::result));
  queue.put(
      {.number = done.number(), .added = done.added(), .status = status, .attributes = attributes});
}

void job_retention::evict_finished_job(queue_key& queue, const job& ended) const {
  const job_number number = ended.number();
  job_status status = ended.status();
  const bool has_dependants = dependencies_.has_dependants(number);
  if (has_dependants && dependencies_.count_unfinished_dependants(number) > 0) [[unlikely]] {
    status.run.deadline = never;
    return queue.set_status(ended, status);
  }
  const bool is_done = status.state == job_state::done;
  const bool is_retired =
      is_done && !status.run.is_deleted &&
      (!ended.has_deadline() || !is_keep_applicable(queue.contents(), ended, status));
  if (!has_dependants || !is_done) [[likely]]
    return is_retired ? queue.retire(ended) : queue.remove(ended);
  if (const std::uint64_t block = number / job_number_set::block_size; is_retired)
    queue.set_succeeded(block, queue->get_succeeded().get_mask(block) |
                                   std::uint64_t{1} << number % job_number_set::block_size);
  keep_only_result(queue, ended);
}

void job_retention::trim_history(queue_key& queue) const {
  const job_number_set& succeeded = queue->get_succeeded();
  const job* oldest = queue->find_oldest_recent();
  if (oldest != nullptr &&
      std::cmp_less(2 * succeeded.get_size_bytes(), queue->get_history_record_bytes()))
    evict_finished_job(queue, *oldest);
  else
    queue.set_succeeded(succeeded.get_blocks().begin()->first, 0);
}

} // namespace troupe
