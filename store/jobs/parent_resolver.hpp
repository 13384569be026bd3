#pragma once

#include "store/base/error.hpp"
#include "store/jobs/job_history.hpp"
#include "store/jobs/job_observer.hpp"
#include "store/jobs/job_request.hpp"
#include "store/jobs/queue_key.hpp"

namespace troupe {

/// The prefix of every message about a parent's failure. The parent's state follows it.
std::string describe_parent(const job_parent& parent);
/// The text with which `describe_parent` ends.
constexpr std::string_view parent_description_suffix = "', which it waits for, ";
/// Replaces the parent's state for a client that may not read the parent's queue.
constexpr std::string_view hidden_parent_state = "did not succeed";

/// Whether a dependant need not wait for `parent`, which is null if it no longer exists.
bool is_dependency_satisfied(const job* parent, bool ignore_parent_failure);

/// The attributes `parents` and `awaited_parents` of a job.
struct parent_attributes {
  record_writer list;
  awaited_parents_writer awaited;
  /// The first failed parent, unless the job has REGARDLESS.
  std::optional<job_parent> failed;
};

/// Looks up the parents of jobs across the queues of a database. It modifies no queue.
class parent_resolver {
public:
  explicit parent_resolver(const job_observer& observer) : observer_(observer) {}

  /// Returns null if the job no longer exists. Updates `parent.queue` if that queue was renamed.
  /// Job numbers are unique across queues, so each renamed queue is searched for the number.
  const job* find_parent(database& db, job_parent& parent) const;
  /// Whether an evicted parent is known to have succeeded.
  static bool has_succeeded(database& db, const job_parent& parent);
  std::string describe_failure(database& db, job_parent parent) const;

  /// Resolves the AFTER options of `request`.
  std::expected<parent_attributes, error> resolve_parents(database& db,
                                                          const job_request& request) const;
  /// The parents of a job that is to be retried, without those that no longer exist.
  parent_attributes find_surviving_parents(const queue_key& queue, const job& failed) const;

private:
  const job_observer& observer_;
};

} // namespace troupe
