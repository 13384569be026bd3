#pragma once

#include "store/effects/effect.hpp"

#include <memory>
#include <vector>

namespace troupe {

/// Records are numbered from 1, and the numbers never repeat within one data directory.
using log_position = std::uint64_t;

/// Complete records that were sealed together. Every replica of a log has the same batches.
struct log_batch {
  log_position last() const { return first + records - 1; }

  log_position first = 0;
  std::uint64_t records = 0;
  output_buffer payload;
};

/// The in-memory tail of the log: the records that are not yet written, and the keys that they
/// modify. One top-level command, transaction or script is one record.
///
/// Invariant: committed() <= written() <= sealed() <= last(). An open record is last() + 1.
class journal {
public:
  explicit journal(log_position last);
  ~journal();

  /// Receives the effects of the open record.
  effect_writer effects;

  /// Marks the key with this `hash` as modified by the open record, so that its readers wait for
  /// the commit.
  void touch(std::uint64_t hash) {
    if (touched_.empty() || touched_.back() != touched_key{hash, last_ + 1})
      touched_.emplace_back(hash, last_ + 1);
    last_write_ = last_ + 1;
  }
  void touch_everything() { last_write_ = last_global_write_ = last_ + 1; }

  void end_record() {
    if (!has_open_record())
      return;
    effects.end_record();
    ended_bytes_ = effects.output.size();
    ++last_;
  }
  bool has_open_record() const { return effects.output.size() != ended_bytes_; }

  log_position last() const { return last_; }
  log_position sealed() const { return sealed_; }
  log_position written() const { return written_; }
  /// Replies that depend on records up to here may be sent.
  log_position committed() const { return committed_; }
  /// Like `committed`, except that in a replica group loaded records count only after the leader
  /// has committed them.
  log_position get_quorum_commit_position() const { return std::min(committed_, limit_); }

  /// The last record with a command's change. Removing an expired key does not count.
  log_position last_write() const { return last_write_; }
  /// The position that a reader of the key must wait for; a committed one if it has no pending
  /// write.
  log_position find_last_write(std::uint64_t hash);

  std::size_t unsealed_bytes() const { return effects.output.size(); }
  /// The size of what `seal` would return.
  std::size_t sealable_bytes() const { return ended_bytes_; }
  /// Removes and returns all complete records.
  log_batch seal();
  /// Counts records that a leader has sealed, and that have been applied here.
  void adopt(std::uint64_t records) { sealed_ = last_ += records; }
  /// Records that the local disk has the log up to `through`.
  void mark_written(log_position through);
  /// In a replica group, no record after `limit` is committed, even once it is written.
  void limit_commits(log_position limit);

private:
  using touched_key = std::pair<std::uint64_t, log_position>;
  struct touch_index;

  void commit();

  std::vector<touched_key> touched_; // In order, since the last commit.
  /// Built lazily by reads, so that writes only append to `touched_`.
  std::unique_ptr<touch_index> index_;
  std::size_t indexed_count_ = 0;
  std::size_t ended_bytes_ = 0;
  log_position last_;
  log_position sealed_;
  log_position written_;
  log_position committed_;
  log_position limit_ = UINT64_MAX;
  log_position last_write_ = 0;
  log_position last_global_write_ = 0;
};

} // namespace troupe
