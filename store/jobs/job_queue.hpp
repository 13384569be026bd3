#pragma once

#include "store/jobs/cron_index.hpp"
#include "store/jobs/job_activity.hpp"
#include "store/jobs/job_number_set.hpp"
#include "store/jobs/job_registry.hpp"
#include "store/jobs/job_state_index.hpp"
#include "store/jobs/producer.hpp"
#include "store/jobs/settings.hpp"
#include "store/keys/database.hpp"
#include "store/keys/heap_value.hpp"

namespace troupe {

inline sort_key deadline_order(const job& member) {
  return make_time_position(member.run().deadline, member.number());
}
template <job_attribute Attribute>
std::string_view get_attribute_key(const job& member) {
  return member.get_attribute(Attribute);
}

/// Why a queue delivers nothing although it has ready jobs.
enum class throttle_reason : std::uint8_t { none, paused, concurrency, rate, groups };

/// The value of a queue's key: records, and indexes that are independent of the records' arrival
/// order. It contains no policy: `job_rules` decides and `queue_key` logs.
///
/// Invariant: each job that is not deleted is in the state index exactly once, under its state.
class job_queue final : public heap_value {
public:
  /// When each kind of timed work is next due, or `never`.
  struct next_deadlines {
    store_time earliest() const { return std::min({deadline, lease, delay, cron, group}); }

    store_time deadline;
    store_time lease;
    store_time delay;
    store_time cron;
    store_time group;
  };

  /// The queue that an absent key reads as.
  job_queue() = default;
  job_queue(database& db, std::string_view name);
  ~job_queue() override;

  const setting_values& settings() const { return settings_; }
  /// The key of the stream that receives its events; empty for none.
  std::string_view events_key() const { return events_key_; }
  /// A job's own value for a setting, or else the queue's.
  std::int64_t get_setting(const job& member, setting which) const {
    const auto own = member.find_attribute(job_attribute::options);
    return own ? setting_values::decode(*own).value_or(which, settings_) : settings_[which];
  }
  rate_limit rate() const;
  /// Whether its limits are still enforced if workers prefetch jobs.
  bool allows_prefetch() const;

  /// The current or last location of its key; see `queue_key::locate`.
  database& get_database() const { return *database_; }
  std::string_view get_name() const { return name_; }

  // These return null if there is no such job.
  /// Only this one finds a job that `is_deleted`.
  const job* find(job_number number) const { return jobs_.find(number); }
  const job* find(std::string_view id) const;
  const job* find_unique_key_holder(std::string_view unique_key) const {
    return unique_keys_.find(unique_key);
  }
  const job* find_successor(std::string_view unique_key) const {
    return successors_.find(unique_key);
  }
  /// The first in a state by `get_position`, the first after `position`, and the last before it.
  const job* find_first(job_state state) const { return states_.find_first(state, get_clock()); }
  const job* find_after(job_state state, sort_key position) const {
    return states_.find_after(state, position, get_clock());
  }
  const job* find_before(job_state state, sort_key position) const {
    return states_.find_before(state, position, get_clock());
  }
  const job* find_first_deadline() const { return timers_.front(); }
  /// Among the finished jobs that have no KEEP deadline.
  const job* find_oldest_recent() const { return states_.find_oldest_recent(get_clock()); }
  std::size_t recent_count() const { return states_.count_recent(); }
  /// A job with a payload for which `is_history` holds: the oldest that is done, if any is.
  const job* find_oldest_payload() const;
  /// The successful jobs that were evicted to bound the history.
  const job_number_set& get_succeeded() const { return succeeded_; }
  std::uint64_t get_history_record_bytes() const { return history_records_.bytes; }

  sort_key get_position(const job& member) const {
    return job_state_index::get_position(member, get_clock());
  }
  sort_key get_position(const cron_entry& entry) const {
    return cron_index::get_position(entry, get_clock());
  }

  std::size_t count(job_state state) const { return states_.count(state); }
  std::size_t count_unfinished() const;
  job_record make_record(const job& member) const;
  std::size_t get_record_count() const { return jobs_.size(); }
  /// Whether a job may have a `job_attribute::successor`.
  bool has_successor_attributes() const { return has_successor_attributes_; }
  void for_each_job(const auto& visit) const { jobs_.for_each(visit); }

  const group_scheduler& scheduler() const { return scheduler_; }
  /// Prefetches the memory that the next `count` deliveries will read.
  void prefetch_deliveries(std::size_t count) const;
  throttle_reason get_throttle_reason(store_time now) const;
  const rate_window& get_deliveries() const { return deliveries_; }
  /// When the queue's rate allows a delivery.
  store_time get_rate_limit_end() const;
  next_deadlines get_next_deadlines() const;
  /// The time of the queue's next timed work, or `never`.
  store_time get_next_work_time() const {
    return has_unchecked_cron() || has_unrenewed_leases() ? store_time{}
                                                          : get_next_deadlines().earliest();
  }
  /// Whether an active job may have a lease from before `job_registry::resumed_at`.
  bool has_unrenewed_leases() const {
    return registry_ != nullptr && lease_renewal.resume_count != registry_->resume_count &&
           count(job_state::active) > 0;
  }
  /// Whether the next runs may have been computed before a step of the wall clock.
  bool has_unchecked_cron() const {
    return cron_entries_.size() > 0 && cron_check.step_count != get_clock().get_step_count();
  }

  const named_table<producer>& producers() const { return producers_; }
  const producer* get_lru_producer() const { return producers_by_last_use_.front(); }
  const named_table<cron_entry>& cron_entries() const { return cron_entries_; }
  const cron_entry* find_next_cron_entry() const { return find_cron_entry_after(0); }
  const cron_entry* find_cron_entry_after(sort_key position) const {
    return cron_index_.find_after(position, get_clock());
  }

  void configure(const setting_values& settings, std::string_view events_key);
  /// Adds a job, or replaces the one of that number. The record may point into that one.
  const job& put(const job_record& record);
  void set_status(const job& changed, const job_status& status);
  /// Accepts any attribute except the id and the unique key.
  void set_attribute(const job& changed, job_attribute attribute,
                     std::optional<std::string_view> bytes);
  void mark_parent_ended(const job& child, std::size_t parent_index);
  void drop_payload(const job& ended);
  void remove(const job& removed);
  /// Removes a job that is done, and adds it to `get_succeeded`.
  void retire(const job& done);
  void set_succeeded(std::uint64_t block, std::uint64_t mask);
  /// Counts against the rate of a group, or of the queue if `group` is empty.
  void add_deliveries(std::string_view group, rate_window::burst item);
  void wake_group(store_time now) { scheduler_.wake_next_group(now); }
  void add_dedup_record(std::string_view name, producer::dedup_record item, store_time time);
  void remove_producer(std::string_view name);
  void put_cron(std::string_view name, std::string_view expression, std::string_view zone,
                std::string_view job);
  void set_cron_progress(std::string_view name, const cron_progress& progress);
  void remove_cron(std::string_view name);

  bool free_incrementally(std::size_t& budget) noexcept override;
  std::unique_ptr<heap_value> clone() const override;
  std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
  std::size_t estimate_bytes(std::size_t samples) const override;
  std::uint64_t relocate_parts(std::uint64_t cursor, relocator& mover) override;
  void prefetch(std::string_view id, int step) const override;
  void set_location(database& db, std::string_view name) override;
  /// Removes a deleted queue from the server's totals and rankings.
  void remove_from_totals() const noexcept;

  /// The progress of rescheduling the cron entries after a wall clock step.
  mutable struct {
    std::uint32_t step_count = 0; // Of the last complete check.
    std::uint32_t running_step_count = 0;
    std::uint64_t cursor = 0;
  } cron_check;
  /// The progress of lease renewal after a restart, promotion or pause.
  mutable struct {
    std::uint32_t resume_count = 0; // Of the last complete renewal.
    std::uint32_t running_resume_count = 0;
    sort_key cursor = 0;
  } lease_renewal;
  /// No entry fires before this time, because memory or the disk was full.
  mutable store_time cron_paused_until;
  mutable queue_activity activity;

private:
  friend class queue_saver;

  /// The clock of the empty queue that an absent key reads as.
  static const store_clock& get_default_clock();
  const store_clock& get_clock() const {
    return database_ != nullptr ? database_->context().clock : get_default_clock();
  }
  void mark_successor_attribute();
  void count_history(const job& member, std::int64_t sign);
  void update_edges(const job& member, std::optional<job_state> before,
                    std::optional<job_state> after);
  void change_succeeded(std::uint64_t block, const auto& change);
  void remove_record(const job& removed);
  void release(job* removed) noexcept;
  void index(job& member);
  void unindex(job& member);
  /// Lets a running snapshot save a record first.
  template <class Record>
  Record& prepare_change(const Record& record);
  template <class Record>
  Record& open(named_table<Record>& table, std::string_view name);
  void remove_from_order(producer& source) { producers_by_last_use_.erase(source); }
  void remove_from_order(cron_entry& entry) { cron_index_.erase(entry); }
  template <class Record>
  void remove(named_table<Record>& table, std::string_view name);

  database* database_ = nullptr;
  job_registry* registry_ = nullptr;
  stored_string name_;
  setting_values settings_ = setting_values::defaults();
  stored_string events_key_;
  bool generation_ = false;
  bool has_successor_attributes_ = false;
  mutable bool in_totals_ = true;

  record_table<job, get_job_number> jobs_; // Owns the jobs.
  record_table<job, get_attribute_key<job_attribute::id>> custom_ids_;
  record_table<job, get_attribute_key<job_attribute::unique>> unique_keys_; // Of unfinished jobs.
  record_table<job, get_attribute_key<job_attribute::unique>> successors_;
  job_state_index states_;
  ordered_set<job, deadline_order> timers_;
  group_scheduler scheduler_;
  rate_window deliveries_;

  job_number_set succeeded_;
  mutable size_ranking::item history_payloads_{*this};
  mutable size_ranking::item history_records_{*this};
  /// By state, from `done`: no job at or before this position has a payload.
  mutable std::array<sort_key, 4> payload_cursors_{};

  named_table<producer> producers_;
  ordered_set<producer, producer::lru_order> producers_by_last_use_;
  named_table<cron_entry> cron_entries_;
  cron_index cron_index_;
  std::uint64_t last_serial_ = 0;
};

} // namespace troupe
