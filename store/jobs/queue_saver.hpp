#pragma once

#include "store/jobs/job_queue.hpp"
#include "store/keys/value_saver.hpp"

#include <absl/container/flat_hash_set.h>

namespace troupe {

/// Saves a queue as it was when its generation was flipped. A record of the old generation is saved
/// and flipped when the walk reaches it, or just before it changes.
class queue_saver final : public value_saver {
public:
  queue_saver(const key_writer& key, const job_queue& queue);

  bool save_until(std::size_t size) override;

  template <class Record>
  void save_once(Record& record) {
    if (record.generation() != queue_.generation_) {
      record.set_generation(queue_.generation_);
      save(record);
    }
  }

  /// For a block of `job_queue::get_succeeded` that is about to change.
  void save_block_once(std::uint64_t block);

private:
  enum class stage : std::uint8_t { succeeded, jobs, groups, producers, cron_entries };

  bool walk(const auto& table, std::size_t size);
  bool walk_blocks(std::size_t size);
  void save(const job& item) const;
  void save(const tenant_group& group) const { save(group.name(), group.deliveries); }
  void save(std::string_view group, const rate_window& deliveries) const;
  void save(const producer& source) const;
  void save(const cron_entry& entry) const;

  const job_queue& queue_;
  stage stage_ = stage::succeeded;
  std::uint64_t next_block_ = 0;
  /// Blocks from `next_block_` on that were saved before they changed.
  absl::flat_hash_set<std::uint64_t> saved_blocks_;
  std::uint64_t next_hash_ = 0;
};

} // namespace troupe
