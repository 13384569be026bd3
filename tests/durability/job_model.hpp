#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// A reference model of one queue, with no indexes: every query is a scan. A job's id is its index
/// in `jobs`. Functions that model commands return the first word of the reply.
class job_model {
public:
  static constexpr int attempts = 3;
  static constexpr int max_lost = 3;
  static constexpr int lease_ms = 500;
  static constexpr int backoff_ms = 300;
  static constexpr int rate_period_ms = 400;
  static constexpr int max_length = 25;

  struct limits {
    int concurrency = 0;
    int rate = 0;
    int group_concurrency = 0;
    int group_rate = 0;
  };

  struct job {
    bool has_ended() const;

    std::string group;
    std::string unique;
    int priority = 0;
    /// When it may run, or when its lease ends.
    std::int64_t time = 0;
    bool follows_wall_clock = false;
    std::optional<std::int64_t> expiry;
    std::vector<std::size_t> parents;
    std::vector<std::size_t> awaited_parents;
    bool ignores_parent_failure = false;
    std::string state;
    int failures = 0;
    int lost = 0;
    bool cancelling = false;
    bool is_successor = false;
    bool awaits_start = false;
    /// It is dead because of a parent.
    bool is_revivable = false;
    std::int64_t token = 0;
    /// The command and the reply of each delivery that was failed or released.
    std::map<std::int64_t, std::pair<std::string, std::string>> settlements;
  };

  std::string add(job requested, std::int64_t now);
  /// The jobs that JOB.TAKE may return: one for each group that has the highest priority.
  std::vector<std::size_t> get_candidates(std::int64_t now) const;
  /// Returns false if round robin required another tenant group.
  bool take(std::size_t id, std::int64_t token, bool is_managed, std::int64_t now);
  /// `verb` may also be START, for a JOB.TOUCH with that option.
  std::string settle_delivery(const std::string& verb, std::size_t id, std::int64_t token,
                              std::int64_t now);
  std::string cancel(std::size_t id, std::int64_t now);
  std::string erase(std::size_t id, std::int64_t now);
  /// For a job that has failed.
  std::string retry(std::size_t id, std::int64_t now);
  /// Whether the order of revivals, which the guide leaves open, could decide who gets a unique
  /// key.
  bool has_competing_revivals() const;
  /// All times are monotonic, so those that follow the wall clock move against it.
  void set_wall_offset(std::int64_t offset_ms);
  void set_group_concurrency(int count) {
    limit.group_concurrency = count;
    served_while_waiting_.clear();
  }
  void advance_time(std::int64_t now);
  void restart(std::int64_t now);
  int count_unfinished() const;

  limits limit;
  std::vector<job> jobs;

private:
  std::optional<std::size_t> get_next_job(const std::string& group, std::int64_t now) const;
  bool is_limited(const std::string* group, int concurrency, int rate, std::int64_t now) const;
  std::optional<std::size_t> find_by_key(const std::string& key, bool is_successor) const;
  bool is_failed_or_deleted(std::size_t id) const;
  void update_blocked_job(job& child, std::int64_t now);
  void update_blocked_jobs(std::int64_t now);

  std::int64_t wall_offset_ms_ = 0;
  std::vector<std::pair<std::int64_t, std::string>> deliveries_;
  /// For each group that has a candidate, the groups that were served while it had one.
  std::map<std::string, std::vector<std::string>> served_while_waiting_;
};

} // namespace troupe
