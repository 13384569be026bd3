#include "store/jobs/job_delivery.hpp"

#include "store/jobs/job_dependencies.hpp"
#include "store/jobs/job_request.hpp"

namespace troupe {

namespace {

error make_stale_token_error(delivery claim) {
  return {errc::stale, fmt::format("token {} no longer holds this job", claim.token)};
}

std::optional<settlement_record> find_settlement(const job& taken, delivery_token token) {
  for (record_reader in{taken.get_attribute(settlement_record::attribute)}; !in.done();)
    if (const settlement_record answer = settlement_record::read(in); answer.token == token)
      return answer;
  return std::nullopt;
}

/// Exponential backoff with jitter: uniform in the upper half of the interval, and at least `base`.
std::int64_t compute_backoff_ms(std::int64_t base, std::int64_t max_ms, std::uint32_t failures,
                                random_source& random) {
  const auto ceiling_ms = static_cast<std::int64_t>(
      std::min<__int128_t>(__int128_t{base} << std::min(failures, 62U), max_ms));
  const std::int64_t min_ms = std::max(base, ceiling_ms / 2);
  return min_ms + static_cast<std::int64_t>(random.next_below(ceiling_ms - min_ms + 1));
}

/// A prefetched job spends up to 500 ms of its TIMEOUT in the worker's buffer.
constexpr std::int64_t min_prefetched_timeout_ms = 10'000;

/// A worker crash counts as a lost lease for each prefetched job, so MAX-LOST must allow for one.
bool may_prefetch(const job_queue& queue, const job& next) {
  const std::int64_t timeout_ms = queue.get_setting(next, setting::timeout);
  return next.run().lost == 0 && queue.get_setting(next, setting::max_lost) > 1 &&
         (timeout_ms == 0 || timeout_ms >= min_prefetched_timeout_ms) && queue.allows_prefetch();
}

/// One lost lease is an ordinary restart. After two, the job may be what crashes its workers.
bool needs_isolation(const job_queue& queue, const job& next) {
  const std::uint32_t lost = next.run().lost;
  return lost > 1 || (lost == 1 && queue.get_setting(next, setting::max_lost) <= 2);
}

} // namespace

store_time job_delivery::get_next_delivery_time(const queue_key& queue) {
  const store_time time = std::max(queue.context().now, queue->get_rate_limit_end());
  const job* next = queue->scheduler().get_next_job();
  if (next == nullptr || queue->get_throttle_reason(time) != throttle_reason::none ||
      (next->has_deadline() && next->run().deadline <= time))
    return store_time::max();
  return time;
}

store_time job_delivery::get_delivery_deadline(const queue_key& queue, const job& taken,
                                               const job_status::progress& run,
                                               store_time lease_start) {
  const store_time lease_end =
      lease_start + std::chrono::milliseconds{queue->get_setting(taken, setting::lease)};
  const std::chrono::milliseconds timeout{queue->get_setting(taken, setting::timeout)};
  return timeout.count() > 0 && !run.is_managed ? std::min(lease_end, run.started + timeout)
                                                : lease_end;
}

const job* job_delivery::take_job(queue_key& queue, take_mode mode) {
  const job* next = queue->scheduler().get_next_job();
  for (; next != nullptr && transitions_.is_overdue(*next);
       next = queue->scheduler().get_next_job()) {
    if (--transitions_.remaining_steps < 0)
      return nullptr;
    transitions_.finish_job(queue, *next, job_state::expired);
  }
  if (next == nullptr || queue->get_throttle_reason(transitions_.now) != throttle_reason::none ||
      (mode == take_mode::prefetch && !may_prefetch(queue.contents(), *next)))
    return nullptr;

  queue->activity.measure(&job_timings::wait, transitions_.now - next->time());
  queue->activity.count(job_event::delivered);
  job_status status = next->status();
  status.state = job_state::active;
  status.run.deadline = {};
  status.run.started = transitions_.now;
  status.run.token = transitions_.context.last_token + 1;
  status.run.is_managed = mode != take_mode::plain;
  status.run.awaits_start = status.run.is_managed && needs_isolation(queue.contents(), *next);
  status.time = get_delivery_deadline(queue, *next, status.run, transitions_.now);
  transitions_.set_job_status(queue, *next, status);
  if (queue->rate().count > 0)
    queue.add_deliveries({}, {transitions_.now, 1});
  if (next->group() != 0 && queue->scheduler().limits().rate.count > 0)
    queue.add_deliveries(queue->scheduler().get_group(*next).name(), {transitions_.now, 1});
  return next;
}

std::expected<const job*, error> job_delivery::validate_delivery(const queue_key& queue,
                                                                 delivery claim) const {
  const job* taken = queue->find(claim.id);
  if (taken == nullptr)
    return make_no_job_error(claim.id);
  if (claim.token == 0 || taken->run().token != claim.token ||
      (taken->state() != job_state::active && find_settlement(*taken, claim.token)))
    return make_stale_token_error(claim);
  return taken;
}

std::expected<job_state, error> job_delivery::acknowledge_job(queue_key& queue, delivery claim,
                                                              job_outcome outcome) {
  const job& taken = *TRY(validate_delivery(queue, claim));
  if (taken.state() == job_state::done || taken.state() == job_state::cancelled)
    return taken.state();
  if (has_ended(taken.state()))
    return make_stale_token_error(claim);
  const job_state state = taken.run().cancelling ? job_state::cancelled : job_state::done;
  job_status status = taken.status();
  if (outcome.result && state == job_state::done)
    queue.set_attribute(taken, job_attribute::result, outcome.result);
  if (outcome.loss_reason && state == job_state::done) {
    transitions_.record_error(queue, taken, *outcome.loss_reason);
    status.run.is_result_lost = true;
    ++all_jobs.lost_results;
  }
  queue->activity.measure(&job_timings::run, transitions_.now - taken.run().started);
  transitions_.finish_job(queue, taken, state, status);
  job_dependencies{transitions_}.run_scheduled_checks();
  return state;
}

std::expected<job_state, error> job_delivery::touch_job(queue_key& queue, delivery claim,
                                                        std::optional<std::string_view> progress,
                                                        bool starts) {
  const job& taken = *TRY(validate_delivery(queue, claim));
  if (taken.state() == job_state::cancelled)
    return job_state::cancelled;
  if (taken.state() != job_state::active)
    return make_stale_token_error(claim);
  if (progress)
    queue.set_attribute(taken, job_attribute::progress, progress);
  if (taken.run().cancelling) {
    transitions_.finish_job(queue, taken, job_state::cancelled);
    job_dependencies{transitions_}.run_scheduled_checks();
    return job_state::cancelled;
  }
  job_status status = taken.status();
  job_status::progress& run = status.run;
  if (starts && run.awaits_start) {
    run.awaits_start = false;
    run.started = transitions_.now;
  }
  // The handler is still running, so the retry of a unique job must keep waiting.
  if (const std::chrono::milliseconds timeout{queue->get_setting(taken, setting::timeout)};
      run.is_managed && !run.awaits_start && timeout.count() > 0 &&
      run.started + timeout <= transitions_.now && !taken.find_attribute(job_attribute::unique)) {
    fail_for_timeout(queue, taken);
    const job_state state = taken.state();
    job_dependencies{transitions_}.run_scheduled_checks();
    return state;
  }
  status.time = get_delivery_deadline(queue, taken, run, transitions_.now);
  transitions_.set_job_status(queue, taken, status);
  return job_state::active;
}

std::expected<job_state, error> job_delivery::end_delivery_by_worker(queue_key& queue,
                                                                     delivery claim,
                                                                     settlement_record::verb call,
                                                                     const auto& apply) {
  if (const job* known = queue->find(claim.id))
    if (const auto first = find_settlement(*known, claim.token); first && first->call == call)
      return first->state;
  const job& taken = *TRY(validate_delivery(queue, claim));
  if (taken.state() == job_state::cancelled)
    return job_state::cancelled;
  if (taken.state() != job_state::active)
    return make_stale_token_error(claim);
  if (taken.run().cancelling) {
    transitions_.finish_job(queue, taken, job_state::cancelled);
  } else {
    apply(taken);
    queue.set_attribute(taken, settlement_record::attribute,
                        append_item(taken, settlement_record{claim.token, call, taken.state()}));
  }
  const job_state state = taken.state();
  job_dependencies{transitions_}.run_scheduled_checks();
  return state;
}

std::expected<job_state, error> job_delivery::fail_job(queue_key& queue, delivery claim,
                                                       std::string_view message,
                                                       std::optional<store_time> retry_at) {
  return end_delivery_by_worker(queue, claim, settlement_record::verb::fail, [&](const job& taken) {
    record_failure(queue, taken, message, retry_at);
  });
}

std::expected<job_state, error> job_delivery::release_job(queue_key& queue, delivery claim,
                                                          store_time ready_at) {
  return end_delivery_by_worker(
      queue, claim, settlement_record::verb::release, [&](const job& taken) {
        transitions_.set_job_status(queue, taken,
                                    transitions_.make_waiting_status(ready_at, taken.status()));
      });
}

void job_delivery::record_failure(queue_key& queue, const job& failed, std::string_view message,
                                  std::optional<store_time> retry_at) {
  transitions_.record_error(queue, failed, message);
  queue->activity.measure(&job_timings::run, transitions_.now - failed.run().started);
  queue->activity.count(job_event::failed);
  job_status status = failed.status();
  if (++status.run.failures >= queue->get_setting(failed, setting::attempts) || retry_at == never)
    return transitions_.finish_job(queue, failed, job_state::dead, status);
  if (!retry_at)
    retry_at = transitions_.now + std::chrono::milliseconds{compute_backoff_ms(
                                      queue->get_setting(failed, setting::backoff_base),
                                      queue->get_setting(failed, setting::backoff_max),
                                      status.run.failures, transitions_.context.random)};
  transitions_.set_job_status(queue, failed, transitions_.make_waiting_status(*retry_at, status));
}

void job_delivery::fail_for_timeout(queue_key& queue, const job& overdue) {
  record_failure(queue, overdue,
                 fmt::format("the attempt ran past its TIMEOUT of {} ms",
                             queue->get_setting(overdue, setting::timeout)),
                 std::nullopt);
}

void job_delivery::expire_delivery(queue_key& queue, const job& overdue) {
  job_status status = overdue.status();
  if (status.run.cancelling)
    return transitions_.finish_job(queue, overdue, job_state::cancelled);
  if (const std::chrono::milliseconds timeout{queue->get_setting(overdue, setting::timeout)};
      !status.run.is_managed && timeout.count() > 0 && status.run.started + timeout <= status.time)
    return fail_for_timeout(queue, overdue);
  queue->activity.count(job_event::lost);
  const std::uint32_t lost = ++status.run.lost;
  // A job that had not started is not at fault, unless merely receiving it crashes the worker.
  const std::int64_t max_lost = queue->get_setting(overdue, setting::max_lost);
  if (lost < (status.run.awaits_start ? 2 * max_lost : max_lost))
    return transitions_.set_job_status(queue, overdue,
                                       transitions_.make_waiting_status(transitions_.now, status));
  transitions_.record_error(queue, overdue,
                            fmt::format("lost leases reached MAX-LOST of {}", max_lost));
  transitions_.finish_job(queue, overdue, job_state::dead, status);
}

} // namespace troupe
