#pragma once

#include "clock.hpp"
#include "troupe/worker.hpp"

#include <list>

namespace troupe::sdk::detail {

class delivery;
using delivery_ptr = std::shared_ptr<delivery>;

/// The last field of a job in a reply to JOB.TAKE.
enum class delivery_mode : std::uint8_t { immediate = 0, prefetched = 1, isolated = 2 };

/// The request that ends a delivery.
struct settlement {
  /// JOB.ACK, JOB.FAIL or JOB.RELEASE.
  command request;
  /// The attempt's outcome if the server accepts `request`.
  attempt_outcome outcome = attempt_outcome::stopped;
  std::string reason{};
};

/// Receives the progress that handlers report, on their threads.
class progress_sink {
public:
  virtual ~progress_sink() = default;
  virtual void send_progress(const delivery_ptr& job, std::string progress) = 0;
};

/// A job that a worker holds. The worker's lock guards the members that `job` does not declare.
class delivery final : public job, public std::enable_shared_from_this<delivery> {
public:
  /// `entry` is one element of the reply to a JOB.TAKE that was made at `requested_at`.
  delivery(progress_sink& sink, const server_limits& limits, value&& entry,
           clock::time_point requested_at, clock::time_point now);

  void report_progress(std::string progress) override;
  void set_stop_reason(stop_reason reason) { stop_reason_ = reason; }
  /// Runs the handler's stop callbacks, so the worker's lock must not be held.
  void interrupt_handler() { stop_source_.request_stop(); }

  /// Returns the JOB.ACK or JOB.FAIL for the way that the handler ended.
  settlement run_handler(const worker::handler& handler);
  settlement make_ack_without_result(std::string_view reason) const;
  command make_command(const char* name) const {
    return {name, original_.queue, original_.id, original_.token};
  }
  attempt_report make_report(attempt_outcome outcome, std::string reason) const;
  /// For a log line, with the id and queue escaped.
  std::string format_name() const;
  const std::string& get_queue() const { return original_.queue; }
  const std::string& get_id() const { return original_.id; }
  std::int64_t get_attempt() const { return original_.attempt; }
  /// Measures up to now if the handler has not ended.
  std::chrono::milliseconds get_run_time() const;

  void start_timeout(clock::time_point now);
  bool is_prefetched() const { return mode == delivery_mode::prefetched; }
  bool is_isolated() const { return mode == delivery_mode::isolated; }
  clock::time_point get_next_renewal() const { return renewed_at + renewal_interval; }
  /// Whether the lease may have expired, or may expire before its first renewal.
  bool needs_confirmation(clock::time_point now) const {
    return now - min_lease_start >= (is_confirmed ? lease : lease / 2);
  }

  delivery_mode mode;
  clock::duration lease;
  clock::duration renewal_interval;
  /// When the last call that is known to have granted or renewed the lease was made.
  clock::time_point min_lease_start;
  /// When the job was received, or its last JOB.TOUCH was sent.
  clock::time_point renewed_at;
  /// The job is released if it still waits for a slot at this time.
  clock::time_point start_deadline;
  clock::time_point timeout_at = clock::time_point::max();
  /// The server cannot have applied the TIMEOUT before this, however late the delivery arrived.
  clock::time_point earliest_timeout_at = clock::time_point::max();
  /// A handler that is asked to stop is logged if it still runs at this time.
  clock::time_point stop_deadline = clock::time_point::max();
  std::optional<clock::time_point> started_at;
  std::optional<clock::time_point> ended_at;
  std::optional<std::string> unsent_progress;
  /// Valid once `has_settlement` is set: its entry among the unanswered settlements.
  std::list<delivery_ptr>::iterator settlement_entry;
  attempt_outcome settlement_outcome = attempt_outcome::stopped;
  bool is_touch_in_flight = false;
  /// It is isolated and the worker is idle, so its JOB.TOUCH carries START until it starts.
  bool is_start_requested = false;
  /// A JOB.TOUCH has allowed it to start.
  bool is_confirmed = false;
  /// A JOB.TOUCH got CANCELLED, STALE or NOJOB.
  bool is_revoked = false;
  bool has_timed_out = false;
  bool is_stuck = false;
  bool has_logged_retry = false;
  /// Its settlement is decided, regardless of how its handler ends.
  bool has_settlement = false;
  /// Its settlement needs no further reply.
  bool is_settled = false;

private:
  progress_sink& progress_sink_;
  const server_limits limits_;
  /// Copies of the public fields, from which a handler may move.
  struct {
    std::string queue;
    std::string id;
    std::int64_t token;
    std::int64_t attempt;
    std::chrono::milliseconds timeout;
  } original_;
};

} // namespace troupe::sdk::detail
