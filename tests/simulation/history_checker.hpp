#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace troupe {

/// Checks what clients observe against the group's guarantees.
class history_checker {
public:
  /// Read it before sending a command, as a lower bound for the reply.
  std::int64_t get_counter() const { return counter_; }
  void on_incremented(std::int64_t value, std::int64_t counter_at_send);
  void on_counter_read(std::int64_t value, std::int64_t counter_at_send);

  void on_job_added(const std::string& payload);
  /// Read it before sending JOB.TAKE.
  std::size_t get_done_count() const { return done_order_.size(); }
  void on_job_delivered(const std::string& payload, std::size_t done_count_at_send);
  void on_job_acknowledged(const std::string& payload);
  /// A JOB.ACK got no reply, so it may have taken effect.
  void on_job_maybe_acknowledged(const std::string& payload);

  /// One line for each violated guarantee.
  const std::string& get_violations() const { return violations_; }
  /// Jobs whose add was acknowledged, and which must still be delivered.
  std::size_t count_pending_jobs() const { return pending_jobs_.size(); }
  std::size_t count_acknowledged_writes() const {
    return increments_.size() + 2 * get_done_count();
  }

private:
  std::string violations_;
  /// The highest value that any client has seen.
  std::int64_t counter_ = 0;
  std::set<std::int64_t> increments_;
  std::set<std::string> pending_jobs_;
  std::set<std::string> maybe_done_jobs_;
  /// For each job that is done, how many were done before it.
  std::map<std::string, std::size_t> done_order_;
};

} // namespace troupe
