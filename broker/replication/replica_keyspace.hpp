#pragma once

#include "actors/pubsub/channel_actors.hpp"
#include "broker/replication/frames.hpp"
#include "broker/session/script_runner.hpp"
#include "store/disk/snapshot_file.hpp"
#include "store/replay/replay.hpp"

namespace troupe {

/// Applies a leader's changes to a keyspace that clients are reading, watching and blocked on.
///
/// Invariant: a batch is applied before it is logged, and so before it is acknowledged. The reply
/// to a read of a key that it changed is held until the batch is committed, as on the leader.
class replica_keyspace final : private replay_observer {
public:
  /// `before_replacement` is called just before the data is dropped for a leader's snapshot, and
  /// `reload` must then start loading that.
  replica_keyspace(keyspace_directory& keyspace, channel_actors& channels, persistence& storage,
                   script_runner& scripts, task before_replacement, task reload);

  /// After a failure the batch is half applied.
  std::expected<void, error> apply(const frame& batch, const shared_bytes& block);
  std::expected<void, error> publish(std::string_view messages);
  /// Replaces the data with `snapshot`, which must be complete on disk.
  void replace_with(std::shared_ptr<snapshot_file> snapshot);

private:
  void before_change(const key& changing) override;
  void before_unwatched_change(const key& changing) override;
  void flush(database& emptied, bool keep_queues) override;
  void swap(database& first, database& second) override;
  void on_library_change() override;
  void on_term(const term& next) override;
  void after_records(reclaimer& /*garbage*/) override {}

  void clear_data();

  keyspace_directory& keyspace_;
  channel_actors& channels_;
  persistence& persistence_;
  script_runner& scripts_;
  task before_replacement_;
  task reload_;
  key_observer& directory_;
  replayer replayer_;
  journal* log_ = nullptr; // While a batch is being applied.
};

} // namespace troupe
