#include "job_fetcher.hpp"

#include "call_errors.hpp"
#include "error_codes.hpp"

#include <algorithm>
#include <format>

namespace troupe::sdk::detail {
namespace {

using namespace std::chrono_literals;

constexpr clock::duration error_backoff = 500ms;
constexpr clock::duration empty_queue_backoff = 50ms;
constexpr clock::duration backlog_poll_interval = 5ms;
/// Backpressure: no job is taken while either of these limits is reached.
constexpr std::size_t max_settlement_retries = 256;
constexpr std::size_t max_callback_backlog = 1024;

std::size_t subtract_saturating(std::size_t minuend, std::size_t subtrahend) {
  return minuend - std::min(minuend, subtrahend);
}

} // namespace

bool job_fetcher::has_takes_in_flight() const {
  return std::ranges::any_of(scheduler_.get_sources(),
                             [](const auto& source) { return bool{source.in_flight_call}; });
}

void job_fetcher::fetch_jobs_if_due(clock::time_point now) {
  if (dispatcher_.is_stopping() || reporter_.get_retry_count() >= max_settlement_retries)
    return;
  if (dispatcher_.is_isolating())
    return dispatcher_.start_isolated_job_if_idle();
  while (take_scheduler::source* source = scheduler_.select_source(now)) {
    const take_request request = compute_request();
    if (request.immediate_count == 0 && (request.prefetch_count == 0 || source->needs_free_slot))
      return;
    if (log_.get_backlog_size() >= max_callback_backlog)
      return wakeup_.wake_by(now + backlog_poll_interval);
    send_take(*source, request, now);
  }
  if (scheduler_.get_priority_deadline() > now)
    wakeup_.wake_by(scheduler_.get_priority_deadline());
}

take_request job_fetcher::compute_request() const {
  const std::size_t held_count = dispatcher_.count_held_jobs();
  const std::size_t buffered_count = subtract_saturating(held_count, options_.concurrency);
  const std::size_t target_count =
      watches_.is_prefetch_allowed() ? prefetch_.get_target_count() : 0;
  const std::size_t remaining_count = dispatcher_.count_remaining_jobs();
  take_request request;
  request.immediate_count =
      std::min(subtract_saturating(options_.concurrency, held_count), remaining_count);
  // Refilling only below half of the target keeps the batches large.
  if (buffered_count < (target_count + 1) / 2)
    request.prefetch_count =
        std::min(target_count - buffered_count, remaining_count - request.immediate_count);
  return request;
}

void job_fetcher::send_take(take_scheduler::source& source, take_request request,
                            clock::time_point now) {
  command take{"JOB.TAKE", "COUNT", request.immediate_count, "PREFETCH", request.prefetch_count};
  if (!options_.stop_when_empty && request.immediate_count > 0)
    take.add("BLOCK", 0);
  take.add("QUEUES", source.queues);
  const auto on_reply = [this, &source, request, requested_at = now,
                         version = watches_.get_version()](value&& reply, call&) {
    const auto received_at = clock::now();
    scheduler_.record_reply(source, request, reply);
    if (reply.is_error()) {
      handle_error(source, reply);
    } else if (!reply.items().empty()) {
      prefetch_.record_batch(reply.items().size(),
                             request.immediate_count + request.prefetch_count);
      const server_limits& limits = channel_.get_limits();
      for (value& entry : std::move(reply).items())
        dispatcher_.accept_job(std::make_shared<delivery>(progress_sink_, limits, std::move(entry),
                                                          requested_at, received_at),
                               version);
      dispatcher_.wake_handler_threads();
      if (dispatcher_.is_isolating())
        cancel_takes();
    } else if (request.immediate_count > 0) {
      source.backoff_until = received_at + empty_queue_backoff;
      wakeup_.wake_by(source.backoff_until);
      if (options_.stop_when_empty && scheduler_.are_all_empty())
        events_.on_queues_empty();
    }
    events_.on_state_changed();
  };
  scheduler_.record_request(source, channel_.enqueue_call(std::move(take), on_reply),
                            dispatcher_.count_held_jobs() == 0, now);
  channel_.flush();
}

void job_fetcher::handle_error(take_scheduler::source& source, const value& error) {
  if (dispatcher_.is_stopping() || error.error_code() == "ABORTED" ||
      (error.error_code() == "CROSSSLOT" && scheduler_.split_by_slot()))
    return;
  source.backoff_until = clock::now() + error_backoff;
  if (is_permanent_error(error))
    events_.on_permanent_error(to_exception(error));
  else
    log_.write_line(std::format("cannot take jobs: {:?}", format_error(error)));
}

void job_fetcher::cancel_takes() {
  for (const take_scheduler::source& source : scheduler_.get_sources())
    if (source.in_flight_call)
      channel_.cancel_call(source.in_flight_call);
}

} // namespace troupe::sdk::detail
