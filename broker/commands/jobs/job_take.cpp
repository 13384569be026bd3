#include "broker/commands/jobs/job_take.hpp"

#include "broker/commands/jobs/job_replies.hpp"

#include <boost/container/small_vector.hpp>

namespace troupe {

namespace {

/// Prefetching stops at this size, to bound the worker's memory.
constexpr std::size_t max_prefetched_bytes = std::size_t{16} << 20;

store_time get_delivery_ready_time(const key& awaited) {
  return awaited.holds(queue_key::kind) ? job_delivery::get_next_delivery_time(queue_key{awaited})
                                        : store_time::max();
}

struct take_request {
  std::size_t count = 1;
  std::optional<std::size_t> prefetch_count;
  bool blocks = false;
  std::optional<instant> deadline;
  arguments names;
};

std::expected<take_request, error> parse_take(const command_context& context, arguments rest) {
  take_request request;
  option_reader options{rest};
  std::optional<std::string_view> count;
  while (!options.take_option("QUEUES", 1)) {
    if (options.is_done())
      return error{"QUEUES and at least one queue must follow the options"};
    if (!count && options.take_option("COUNT", 1)) {
      count = options.take_argument();
    } else if (!request.prefetch_count && options.take_option("PREFETCH", 1)) {
      request.prefetch_count =
          TRY(parse_in_range("PREFETCH", options.take_argument(), 0, INT64_MAX));
    } else if (!request.blocks && options.take_option("BLOCK", 1)) {
      request.deadline = TRY(parse_wait(context, "BLOCK", options.take_argument()));
      request.blocks = true;
    } else {
      return make_option_error(context.spec.name, options,
                               {{"COUNT", 1}, {"PREFETCH", 1}, {"BLOCK", 1}, {"QUEUES", 1}});
    }
  }
  if (count)
    request.count =
        TRY(parse_in_range("COUNT", *count, request.prefetch_count > 0U ? 0 : 1, INT64_MAX));
  request.names = options.rest();
  return request;
}

/// The last element of a managed delivery. The numbers are in the protocol.
enum class start_mode : std::uint8_t { now, prefetched, isolated };

struct taken_job {
  const queue_key* queue;
  const job* delivered;
  start_mode mode;
};

/// The jobs of one reply.
class job_batch {
public:
  job_batch(command_context& context, queue_actors& actors, const take_request& request)
      : context_(context), actors_(actors), request_(request) {}

  bool empty() const { return jobs_.empty(); }

  void take_from(queue_key& queue) {
    actors_.pause_cron_if_full(queue);
    rules_.timers().run_expired_timers(queue);
    const std::size_t size_before = jobs_.size();
    const std::size_t max_size = request_.count + request_.prefetch_count.value_or(0);
    while (!is_closed_ && jobs_.size() < max_size) {
      if (jobs_.size() % group_scheduler::batch_size == 0 && max_size > 1)
        queue->prefetch_deliveries(max_size - jobs_.size());
      if (!take_next(queue))
        break;
    }
    actors_.record_take(queue, context_.caller, jobs_.size() - size_before);
  }

  void reply() const {
    reply_sink& out = context_.reply;
    out.begin_array(jobs_.size());
    for (const auto& [queue, delivered, mode] : jobs_) {
      out.begin_array(request_.prefetch_count ? 8 : 6);
      out.write_bulk(queue->name());
      out.write_bulk(job_id{*delivered});
      out.write_count(delivered->run().token);
      out.write_count(delivered->run().failures + 1);
      reply_shared(out, delivered->payload(), delivered->get_payload_owner());
      out.write_integer((delivered->time() - context_.now()).count());
      if (request_.prefetch_count) {
        out.write_integer((*queue)->get_setting(*delivered, setting::timeout));
        out.write_integer(std::to_underlying(mode));
      }
    }
  }

private:
  bool take_next(queue_key& queue) {
    const bool prefetches = jobs_.size() >= request_.count;
    const job* next =
        rules_.delivery().take_job(queue, prefetches                ? take_mode::prefetch
                                          : request_.prefetch_count ? take_mode::managed
                                                                    : take_mode::plain);
    if (next == nullptr) {
      // Jobs of a later queue must not fill the worker's buffer ahead of one that waits here.
      is_closed_ = prefetches && job_delivery::get_next_delivery_time(queue) <= context_.now();
      return false;
    }
    const bool is_isolated = next->run().awaits_start;
    jobs_.push_back({&queue, next,
                     is_isolated  ? start_mode::isolated
                     : prefetches ? start_mode::prefetched
                                  : start_mode::now});
    prefetched_bytes_ += prefetches ? next->payload().size() : 0;
    is_closed_ = is_isolated || prefetched_bytes_ >= max_prefetched_bytes;
    return true;
  }

  command_context& context_;
  queue_actors& actors_;
  const take_request& request_;
  job_rules rules_ = make_job_rules(context_, actors_);
  boost::container::small_vector<taken_job, 64> jobs_;
  std::size_t prefetched_bytes_ = 0;
  bool is_closed_ = false;
};

} // namespace

std::expected<void, error> take_jobs(command_context& context, queue_actors& actors,
                                     arguments rest) {
  const take_request request = TRY(parse_take(context, rest));
  boost::container::small_vector<queue_key, 4> queues;
  for (const std::string_view name : request.names)
    queues.push_back(TRY(context.open<queue_key>(name)));
  job_batch taken{context, actors, request};
  for (queue_key& queue : queues)
    taken.take_from(queue);
  if (!taken.empty() || !request.blocks || request.count == 0 ||
      !context.block(request.names, request.deadline, get_delivery_ready_time))
    taken.reply();
  return {};
}

} // namespace troupe
