#include "store/jobs/cron_runner.hpp"

#include "store/jobs/cron_schedule.hpp"
#include "store/jobs/job_enqueuer.hpp"

namespace troupe {

namespace {

/// The retry interval of a cron entry whose time zone is missing from the system.
constexpr std::chrono::minutes missing_zone_retry_interval{1};

/// A run within this delay of its scheduled time is not a catch-up run.
constexpr std::chrono::minutes max_run_lateness{1};

/// As in cron(8), a longer step back is a correction, and a shorter one repeats no fixed time.
constexpr std::chrono::hours min_correction{3};

unix_ms get_next_run(const cron_schedule& schedule, unix_ms after) {
  constexpr unix_ms last{never.time_since_epoch()};
  return std::min(last, schedule.find_next_run(after).value_or(last));
}

/// The first unhandled run. If the wall clock has stepped back, that is the next run by the new
/// time, unless it would repeat a fixed time that has already run.
unix_ms find_unhandled_run(const cron_schedule& schedule, const cron_progress& progress,
                           unix_ms now) {
  const unix_ms next = get_next_run(schedule, std::min(now, progress.handled_through));
  const bool would_repeat =
      schedule.has_fixed_time() && next <= progress.last && progress.last - next < min_correction &&
      get_next_run(schedule, progress.last - max_run_lateness) <= progress.last;
  return would_repeat ? get_next_run(schedule, progress.last) : next;
}

std::expected<cron_schedule, error> parse_stored_schedule(const cron_entry& entry) {
  return cron_schedule::parse(entry.expression, entry.zone, cron_source::stored);
}

} // namespace

std::expected<void, error> cron_runner::set_entry(queue_key& queue, std::string_view name,
                                                  std::string_view expression,
                                                  std::string_view zone,
                                                  const job_template& job_spec) {
  const cron_schedule schedule = TRY(cron_schedule::parse(expression, zone));
  const cron_entry* old = queue->cron_entries().find(name);
  if (old == nullptr && queue->cron_entries().size() >= cron_entry::max_per_queue)
    return make_error("a queue can have at most {} cron entries", cron_entry::max_per_queue);
  cron_progress progress = old != nullptr ? old->progress : cron_progress{};
  // An application that declares its schedules at every start neither skips nor repeats a run.
  if (old == nullptr || old->expression != expression || old->zone != zone) {
    progress.handled_through = transitions_.context.get_wall_time();
    const auto interval = schedule.get_interval();
    progress.next = interval ? due_time{transitions_.now + *interval}
                             : find_unhandled_run(schedule, progress, progress.handled_through);
  }
  const bool is_first = queue->cron_entries().size() == 0;
  queue.put_cron(name, expression, zone, job_spec.encode());
  queue.set_cron_progress(name, progress);
  if (is_first)
    queue->cron_check.step_count = transitions_.context.clock.get_step_count();
  return {};
}

void cron_runner::run_entry(queue_key& queue, const cron_entry& entry) {
  cron_progress progress = entry.progress;
  auto parsed = parse_stored_schedule(entry);
  if (!parsed) {
    progress.next = transitions_.now + missing_zone_retry_interval;
    return queue.set_cron_progress(entry.name(), progress);
  }
  const cron_schedule& schedule = parsed.value();
  const unix_ms wall_now = transitions_.context.get_wall_time();
  std::uint64_t due_count = 0;
  if (const auto interval = schedule.get_interval()) {
    const store_time due = transitions_.context.clock.resolve(progress.next);
    const std::int64_t elapsed_intervals = (transitions_.now - due) / *interval + 1;
    due_count = elapsed_intervals;
    progress.next = due + elapsed_intervals * *interval;
  } else {
    // A step forward that only undoes a step back passes runs that have been handled.
    const unix_ms from =
        progress.handled_through <= wall_now
            ? progress.handled_through
            : transitions_.context.clock.to_wall(progress.next) - std::chrono::milliseconds{1};
    due_count = schedule.count_runs(from, wall_now);
    progress.next = get_next_run(schedule, wall_now);
  }
  progress.handled_through = wall_now;

  const auto skip = [&](std::uint64_t count, skip_reason reason) {
    progress.skipped_count += count;
    progress.last_skip_reason = reason;
    queue->activity.count(job_event::skipped, count);
  };
  if (due_count > 1)
    skip(due_count - 1, skip_reason::missed);
  if (due_count > 0) {
    const job_request request{job_template::decode(entry.job)};
    const job_number last_job = transitions_.context.last_job;
    if (!job_enqueuer{transitions_}.add_or_merge(queue,
                                                 request)) // It fails only if the queue is full.
      skip(1, skip_reason::full);
    else if (transitions_.context.last_job == last_job && !request.options.has(setting::replace))
      skip(1, skip_reason::unique);
    else
      progress.last = wall_now;
  }
  queue.set_cron_progress(entry.name(), progress);
}

void cron_runner::reschedule_entries(queue_key& queue) {
  constexpr std::size_t entries_per_step = 16;
  auto& check = queue->cron_check;
  if (const std::uint32_t step_count = transitions_.context.clock.get_step_count();
      std::exchange(check.running_step_count, step_count) != step_count)
    check.cursor = 0;
  std::vector<const cron_entry*> entries;
  const std::uint64_t cursor = queue->cron_entries().scan(
      check.cursor, entries_per_step, [&](const cron_entry& entry) { entries.push_back(&entry); });
  const unix_ms wall_now = transitions_.context.get_wall_time();
  for (const cron_entry* entry : entries) {
    --transitions_.remaining_steps;
    cron_progress progress = entry->progress;
    if (progress.handled_through <= wall_now || !progress.next.follows_wall_clock())
      continue;
    if (auto schedule = parse_stored_schedule(*entry)) {
      const unix_ms next = find_unhandled_run(schedule.value(), progress, wall_now);
      if (next < transitions_.context.clock.to_wall(std::exchange(progress.next, next)))
        queue.set_cron_progress(entry->name(), progress);
    }
  }
  check.cursor = cursor;
  if (cursor == 0)
    check.step_count = check.running_step_count;
}

} // namespace troupe
