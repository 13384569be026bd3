#include "take_scheduler.hpp"

#include "hash_slot.hpp"

#include <algorithm>
#include <map>

namespace troupe::sdk::detail {
namespace {

constexpr std::chrono::milliseconds priority_timeout{20};

} // namespace

void take_scheduler::record_request(source& target, call_ptr take_call, bool is_idle,
                                    clock::time_point now) {
  target.in_flight_call = std::move(take_call);
  target.idle_request_batch_count = is_idle ? std::optional{batch_count_} : std::nullopt;
  if (sources_.size() > 1 && !target.was_empty) {
    priority_source_ = &target;
    priority_deadline_ = now + priority_timeout;
  }
}

void take_scheduler::record_reply(source& target, take_request request, const value& reply) {
  target.in_flight_call.reset();
  if (priority_source_ == &target)
    priority_deadline_ = {};
  const std::size_t job_count = reply.is_error() ? 0 : reply.items().size();
  target.was_empty = job_count < request.immediate_count;
  target.needs_free_slot = job_count < request.immediate_count + request.prefetch_count;
  batch_count_ += job_count > 0 ? 1 : 0;
  target.idle_reply_batch_count = reply.is_error() ? std::nullopt : target.idle_request_batch_count;
}

bool take_scheduler::split_by_slot() {
  std::vector<source> new_sources;
  std::map<slot_number, std::size_t> index_by_slot;
  for (const std::string& queue : sources_[0].queues) {
    const auto [entry, is_new] = index_by_slot.try_emplace(get_key_slot(queue), new_sources.size());
    (is_new ? new_sources.emplace_back() : new_sources[entry->second]).queues.push_back(queue);
  }
  if (new_sources.size() == 1)
    return false;
  sources_ = std::move(new_sources);
  return true;
}

bool take_scheduler::are_all_empty() const {
  return std::ranges::all_of(sources_, [this](const source& candidate) {
    return candidate.idle_reply_batch_count == batch_count_;
  });
}

} // namespace troupe::sdk::detail
