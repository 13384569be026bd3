#pragma once

#include "store/disk/persistence_context.hpp"

#include <functional>

namespace troupe {

/// The log operations of replication: terms, the commit limit and a leader's batches. They also
/// work without an on-disk log. None may be used while the data is loading.
class replicated_log {
public:
  replicated_log(persistence_context& context, std::function<void()> schedule_flush)
      : context_(context), schedule_flush_(std::move(schedule_flush)) {}

  /// Without an on-disk log, creates a journal whose records count as written once they are sealed.
  journal& get_or_create_journal();
  term_history& get_terms() { return context_.recovered.terms; }
  const term_history& get_terms() const { return context_.recovered.terms; }

  /// Starts a term in which this server is the leader. See `term` for the parameters.
  void begin_term(std::uint64_t epoch, std::uint64_t state_version = 0);
  /// See `journal::limit_commits`.
  void limit_commits(log_position limit);
  /// Logs a leader's batch, which has already been applied.
  void append(log_batch batch);
  /// Seals the complete records of the in-memory journal, if there is one, and marks them written.
  void flush_memory_journal();

  /// Called for every batch when it is sealed or appended.
  std::function<void(const log_batch&)> on_batch = [](const log_batch&) {};
  /// Returns the position up to which every replica has been sent the log. The rest is retained.
  std::function<log_position()> get_sent_position = [] { return UINT64_MAX; };

private:
  persistence_context& context_;
  std::function<void()> schedule_flush_;
};

} // namespace troupe
