#pragma once

#include "store/effects/effect.hpp"
#include "store/jobs/cron_entry.hpp"

namespace troupe {

constexpr std::int64_t to_stored_time(store_time time) {
  return time.time_since_epoch().count();
}

/// The bits of a stored status's last number.
struct status_flag {
  enum : std::uint8_t {
    cancelling = 1,
    follows_wall_clock = 2,
    managed = 4,
    awaits_start = 8,
    successor = 16,
    deleted = 32,
    payload_dropped = 64,
    result_lost = 128
  };
};

constexpr unsigned get_status_flags(const job_status& status) {
  const job_status::progress& run = status.run;
  return run.cancelling * status_flag::cancelling |
         status.follows_wall_clock * status_flag::follows_wall_clock |
         run.is_managed * status_flag::managed | run.awaits_start * status_flag::awaits_start |
         run.is_successor * status_flag::successor | run.is_deleted * status_flag::deleted |
         run.is_payload_dropped * status_flag::payload_dropped |
         run.is_result_lost * status_flag::result_lost;
}

/// Calls `write(what, first..., the fields of status)`.
template <class Write, class... First>
void write_with_status(const Write& write, effect what, const job_status& status,
                       const First&... first) {
  const job_status::progress& run = status.run;
  write(what, first..., status.state, static_cast<std::uint32_t>(status.priority),
        to_stored_time(status.time), to_stored_time(run.deadline), to_stored_time(run.started),
        delivery_token{run.token}, run.failures, run.lost, get_status_flags(status));
}

template <class Write>
void write_job(const Write& write, const job_record& record) {
  const auto write_with = [&](const auto& payload) {
    write_with_status(write, effect::job_put, record.status, record.number,
                      to_stored_time(record.added), record.group, record.attributes, payload);
  };
  if (record.payload_owner) [[unlikely]]
    write_with(shared_text{record.payload, record.payload_owner});
  else
    write_with(record.payload);
}

template <class Write>
void write_cron_progress(const Write& write, std::string_view name, const cron_progress& progress) {
  write(effect::cron_progress, name, progress.next.get_bits(),
        progress.last.time_since_epoch().count(),
        progress.handled_through.time_since_epoch().count(), progress.skipped_count,
        progress.last_skip_reason);
}

} // namespace troupe
