#pragma once

#include "store/jobs/job_queue.hpp"
#include "store/keys/key.hpp"

namespace troupe {

/// A job queue's key. Each mutator logs the state that it stores and applies no rule. An absent key
/// reads as an empty queue, any mutator creates it, and an empty queue stays.
class queue_key : public key {
public:
  static constexpr value_type kind = value_type::queue;

  explicit queue_key(const key& opened) : key(opened) {}

  /// The key that holds `queue`, unless it has been deleted and only waits to be freed.
  static std::optional<queue_key> locate(const job_queue& queue);

  const job_queue& contents() const { return exists() ? heap<job_queue>() : get_empty_queue(); }
  const job_queue* operator->() const { return &contents(); }

  // See the members of `job_queue` that have the same names.
  void configure(const setting_values& settings, std::string_view events_key);
  const job& put(const job_record& record);
  void set_status(const job& changed, const job_status& status);
  void set_attribute(const job& changed, job_attribute attribute,
                     std::optional<std::string_view> bytes);
  void mark_parent_ended(const job& child, std::size_t parent_index);
  void remove(const job& removed);
  void retire(const job& done);
  void set_succeeded(std::uint64_t block, std::uint64_t mask);
  void add_deliveries(std::string_view group, rate_window::burst item);
  void add_dedup_record(std::string_view name, producer::dedup_record item, store_time time);
  void remove_producer(std::string_view name);
  void put_cron(std::string_view name, std::string_view expression, std::string_view zone,
                std::string_view job);
  void set_cron_progress(std::string_view name, const cron_progress& progress);
  void remove_cron(std::string_view name);

  /// Counts as an eviction and not as a command's change, so any invocation may call it.
  void drop_payload(const job& ended);

  /// Not logged: it only drops deliveries that no longer count.
  void wake_group() { heap<job_queue>().wake_group(context().now); }

private:
  static const job_queue& get_empty_queue();

  /// Logs an effect, and returns the queue to apply it to.
  template <class... Arguments>
  job_queue& change(effect what, const Arguments&... arguments);
  void record_token(const job_status& status) const;
};

} // namespace troupe
