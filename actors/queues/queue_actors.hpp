#pragma once

#include "actors/keyspace/key_state.hpp"
#include "actors/keyspace/keyspace_module.hpp"
#include "store/jobs/job_observer.hpp"
#include <map>

namespace troupe {

class channel_actors;

/// A connection that takes a queue's jobs.
struct queue_worker {
  std::uint64_t taken = 0;
  store_time last_take_at;
  bool waiting = false;
};

/// The behavior that queue actors add to key actors: they run the queue's timers, publish its
/// events, and wake JOB.WAIT waiters.
///
/// Invariant: a queue with pending timed work has an active actor, whose timer expires no later.
class queue_actors final : public job_observer, public keyspace_module {
public:
  /// Followed by the queue's name.
  static constexpr std::string_view channel_prefix = "__queue__:";

  /// The number of workers tracked per queue. One more clears the table.
  static constexpr std::size_t max_workers = 1024;

  queue_actors(keyspace_directory& keyspace, channel_actors& channels);

  /// Call after loading or a promotion. This and `resume_timers` take bounded time, and leave the
  /// remainder to later slices.
  void resume();
  /// Renews all leases and restarts the queues' timers, after a time in which no worker could
  /// report.
  void resume_timers();

  /// Unless `reason` is empty, `check_accepts_jobs` fails with it.
  void reject_new_jobs(std::string reason) { rejection_reason_ = std::move(reason); }
  std::expected<void, error> check_accepts_jobs() const {
    return rejection_reason_.empty() ? std::expected<void, error>{} : error{rejection_reason_};
  }

  /// When the actor's timer must next expire, or `instant::max()`.
  instant get_next_timer(const key_state& state) const;
  void run_timers(key_state& state);

  /// Pauses a queue's cron entries if one is due and memory or the disk is full.
  void pause_cron_if_full(const queue_key& queue);

  /// Like `command_context::block`, until the queue's settings change or it allows no prefetch.
  static bool block_on_settings(command_context& context, const key& queue,
                                std::optional<instant> timeout);
  void on_configure(const key& queue);

  /// Like `command_context::block`, until job `number` has ended or is deleted. The waiter is in
  /// none of the key's wait queues meanwhile, so it does not slow down other commands.
  bool block_on_job(command_context& context, const key& queue, std::uint64_t number,
                    std::optional<instant> timeout);
  /// Wakes the waiters of jobs that were deleted with their queue. On a replica, where no rules
  /// run, it also wakes the waiters of finished jobs. Waiters of jobs that were retried meanwhile
  /// keep waiting.
  static void wake_waiters_of_missing_jobs(key_state& state, const key& current);

  /// Records that a JOB.TAKE of `caller` returned `taken` jobs from `queue`.
  void record_take(const key& queue, const session& caller, std::size_t taken);
  /// By client id: the blocked workers, and those that have called JOB.TAKE since the actor was
  /// activated.
  std::map<std::uint64_t, queue_worker> get_workers(const key& queue) const;

private:
  void on_loaded() override;
  void on_resumed() override;

  void on_state(const queue_key& queue, const job& changed) override;
  void on_delete(const queue_key& queue, const job& target) override;
  void on_work(const queue_key& queue) override;
  void on_renamed(const queue_key& queue) override;

  /// Activates the next queues of the walk that `resume_timers` starts, and returns their keys.
  std::vector<queue_key> activate_next_queues();
  void wake_waiters(const queue_key& queue, const job& ended);
  void publish_event(const queue_key& queue, const job& changed, std::string_view event);

  keyspace_directory& keyspace_;
  channel_actors& channels_;
  std::size_t renamed_count_after_pruning_ = 0;
  std::string rejection_reason_;
  std::uint32_t next_database_index_ = 0;
  std::uint64_t next_queue_hash_ = 0;
  callback_timer next_activation_;
};

} // namespace troupe
