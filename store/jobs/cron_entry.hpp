#pragma once

#include "store/jobs/group_scheduler.hpp"

namespace troupe {

/// Why a run added no job. The numbers are on disk.
enum class skip_reason : std::uint8_t { none, missed, full, unique };

constexpr auto skip_reason_names =
    std::to_array<std::string_view>({"", "missed", "full", "unique"});

/// The part of a cron entry that changes as it fires.
struct cron_progress {
  /// On the store clock for an interval, and otherwise on the wall clock.
  due_time next = never;
  /// Zero before the first run.
  unix_ms last;
  /// The runs up to this time have been executed or skipped.
  unix_ms handled_through;
  std::uint64_t skipped_count = 0;
  skip_reason last_skip_reason = skip_reason::none;
};

/// A job that is added on a schedule. The schedule is stored as text together with its next run
/// time, so loading needs no time zone.
struct cron_entry : named_record {
  static constexpr std::size_t max_per_queue = 100'000;

  using named_record::named_record;

  /// Among the entries that follow the same clock.
  static sort_key firing_order(const cron_entry& entry) {
    return make_sort_key(entry.progress.next.get_duration().count(), entry.serial);
  }

  stored_string expression;
  stored_string zone;
  /// An encoded `job_template`.
  stored_string job;
  cron_progress progress;
  /// Orders entries that are due together.
  std::uint64_t serial = 0;
};

} // namespace troupe
