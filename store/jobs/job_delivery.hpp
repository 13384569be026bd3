#pragma once

#include "store/base/error.hpp"
#include "store/jobs/job_history.hpp"
#include "store/jobs/job_transitions.hpp"

namespace troupe {

/// Identifies one delivery of a job to a worker.
struct delivery {
  std::string_view id;
  delivery_token token;
};

/// The kind of delivery that JOB.TAKE requests.
enum class take_mode : std::uint8_t {
  plain,
  /// The worker isolates jobs and reports timeouts, and starts the job at once.
  managed,
  /// Like `managed`, but the worker buffers the job.
  prefetch,
};

/// The output of a successful attempt: a result, the reason why it was lost, or neither.
struct job_outcome {
  std::optional<std::string_view> result;
  std::optional<std::string_view> loss_reason;
};

/// Leases jobs to workers, and applies their reports and the expiry of leases.
class job_delivery {
public:
  explicit job_delivery(job_transitions& transitions) : transitions_(transitions) {}

  /// When `take_job` would return a job, if nothing changed until then.
  static store_time get_next_delivery_time(const queue_key& queue);
  /// The end of a lease that starts at `lease_start`, or the attempt's TIMEOUT if that is earlier.
  static store_time get_delivery_deadline(const queue_key& queue, const job& taken,
                                          const job_status::progress& run, store_time lease_start);

  /// Makes the next job active, or returns null.
  const job* take_job(queue_key& queue, take_mode mode = take_mode::plain);

  // The next four return the job's state. If it is `cancelled`, the worker must be notified.
  std::expected<job_state, error> acknowledge_job(queue_key& queue, delivery claim,
                                                  job_outcome outcome);
  /// `retry_at` overrides the backoff; `never` makes the failure fatal.
  std::expected<job_state, error> fail_job(queue_key& queue, delivery claim,
                                           std::string_view message,
                                           std::optional<store_time> retry_at);
  std::expected<job_state, error> release_job(queue_key& queue, delivery claim,
                                              store_time ready_at);
  /// Any state but `active` or `cancelled` means that the attempt has exceeded its TIMEOUT.
  std::expected<job_state, error> touch_job(queue_key& queue, delivery claim,
                                            std::optional<std::string_view> progress, bool starts);

  /// Call for an active job whose lease or TIMEOUT has expired.
  void expire_delivery(queue_key& queue, const job& overdue);

private:
  /// Returns the job, if `claim` is its latest delivery and was neither failed nor released.
  std::expected<const job*, error> validate_delivery(const queue_key& queue, delivery claim) const;
  /// The common part of JOB.FAIL and JOB.RELEASE. `apply` performs the state transition.
  std::expected<job_state, error> end_delivery_by_worker(queue_key& queue, delivery claim,
                                                         settlement_record::verb call,
                                                         const auto& apply);
  void record_failure(queue_key& queue, const job& failed, std::string_view message,
                      std::optional<store_time> retry_at);
  void fail_for_timeout(queue_key& queue, const job& overdue);

  job_transitions& transitions_;
};

} // namespace troupe
