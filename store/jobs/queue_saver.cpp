#include "store/jobs/queue_saver.hpp"

#include "store/jobs/queue_effects.hpp"

namespace troupe {

queue_saver::queue_saver(const key_writer& key, const job_queue& queue)
    : value_saver(key), queue_(queue) {
  const std::string settings = queue.settings().encode();
  write(effect::queue_configure, std::string_view{settings}, queue.events_key());
  save("", queue.deliveries_);
}

/// Saves records from one segment, and returns whether the table is complete.
bool queue_saver::walk(const auto& table, std::size_t size) {
  bool is_complete = true;
  const std::uint64_t next = table.visit_segment(next_hash_, [&](auto& record) {
    if (write.out.output.size() < size)
      save_once(record);
    is_complete &= record.generation() == queue_.generation_;
  });
  return is_complete && (next_hash_ = next) == 0;
}

void queue_saver::save_block_once(std::uint64_t block) {
  if (stage_ != stage::succeeded || block < next_block_ || !saved_blocks_.insert(block).second)
    return;
  if (const std::uint64_t mask = queue_.get_succeeded().get_mask(block); mask != 0)
    write(effect::jobs_succeeded, block, mask);
}

bool queue_saver::walk_blocks(std::size_t size) {
  const auto& blocks = queue_.get_succeeded().get_blocks();
  for (auto next = blocks.lower_bound(next_block_); next != blocks.end(); ++next) {
    next_block_ = next->first;
    if (write.out.output.size() >= size)
      return false;
    if (!saved_blocks_.contains(next->first))
      write(effect::jobs_succeeded, next->first, next->second);
  }
  return true;
}

bool queue_saver::save_until(std::size_t size) {
  if (stage_ == stage::succeeded && walk_blocks(size))
    stage_ = stage::jobs;
  if (stage_ == stage::jobs && walk(queue_.jobs_, size))
    stage_ = stage::groups;
  if (stage_ == stage::groups && walk(queue_.scheduler().groups(), size))
    stage_ = stage::producers;
  if (stage_ == stage::producers && walk(queue_.producers(), size))
    stage_ = stage::cron_entries;
  return stage_ == stage::cron_entries && walk(queue_.cron_entries(), size);
}

void queue_saver::save(const job& item) const {
  write_job(write, queue_.make_record(item));
}

void queue_saver::save(std::string_view group, const rate_window& deliveries) const {
  for (const auto [time, count] : deliveries.bursts())
    write(effect::queue_deliveries, group, to_stored_time(time), count);
}

void queue_saver::save(const producer& source) const {
  for (const auto [sequence, job] : source.dedup_records())
    write(effect::producer_receipt, source.name(), sequence, job, to_stored_time(source.last_used));
}

void queue_saver::save(const cron_entry& entry) const {
  write(effect::cron_put, entry.name(), std::string_view{entry.expression},
        std::string_view{entry.zone}, std::string_view{entry.job});
  write_cron_progress(write, entry.name(), entry.progress);
}

} // namespace troupe
