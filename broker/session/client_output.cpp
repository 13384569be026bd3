#include "broker/session/client_output.hpp"

#include "broker/session/client_registry.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

client_output::client_output(client& owner, client_environment& environment, connection& link)
    : owner_(owner), environment_(environment), link_(link),
      awaited_position_(owner.awaited_position) {}

reply_writer& client_output::begin_push(log_position position) {
  awaited_position_ = std::max(awaited_position_, position);
  if (!is_in_reply_)
    update_commit_barrier(writer_.size());
  environment_.scheduler.schedule(owner_);
  if (over_soft_limit_since_ && size() == 0)
    over_soft_limit_since_.reset();
  deferred_pushes_.set_format(writer_.format());
  return is_in_reply_ ? deferred_pushes_ : writer_;
}

void client_output::advance_commit_barrier(std::size_t start) {
  const journal& log = *environment_.keyspace.context().log;
  // Earlier output need not wait this long, unless it waits for the same log batch anyway.
  if (start > 0 && barrier_position_ <= log.sealed() && awaited_position_ > log.committed())
    send_when_committed(writer_.output().take_front(start));
  barrier_position_ = awaited_position_;
}

void client_output::send_when_committed(output_buffer output) {
  if (output.empty())
    return;
  if (output.has_overflowed()) [[unlikely]]
    return environment_.eviction.evict(owner_, output.size());
  const journal* log = environment_.keyspace.context().log;
  if (log == nullptr || (uncommitted_.empty() && barrier_position_ <= log->committed()))
    return link_.send(std::move(output));
  if (uncommitted_.empty())
    environment_.scheduler.await_commit(owner_);
  uncommitted_.add(std::move(output), barrier_position_, log->sealed());
}

bool client_output::release_committed() {
  output_buffer committed = uncommitted_.release(environment_.keyspace.context().log->committed());
  if (!committed.empty())
    link_.send(std::move(committed));
  if (is_backpressured_ || owner_.is_closing())
    await_drain();
  return !uncommitted_.empty();
}

void client_output::await_drain() {
  if (uncommitted_.empty())
    link_.report_when_drained();
}

void client_output::apply_backpressure() {
  const std::size_t max_bytes = owner_.is_authenticated()
                                    ? connection::max_unsent_bytes
                                    : connection::max_unsent_bytes_before_auth;
  if (!is_backpressured_ && get_unsent_bytes() >= max_bytes) {
    is_backpressured_ = true;
    await_drain();
  }
}

void client_output::enforce_limit() {
  const auto& limits = environment_.settings.output_limits;
  const output_limit& limit =
      owner_.is_subscribed() || owner_.monitoring ? limits.pubsub : limits.normal;
  const auto bytes = static_cast<std::int64_t>(size() + deferred_pushes_.size());
  const instant now = environment_.keyspace.get_batch_time();
  if (limit.soft_bytes == 0 || bytes < limit.soft_bytes)
    over_soft_limit_since_.reset();
  else if (!over_soft_limit_since_)
    over_soft_limit_since_ = now;
  const bool is_soft_limit_expired =
      over_soft_limit_since_ && now - *over_soft_limit_since_ > limit.soft_time;
  if (is_soft_limit_expired || (limit.hard_bytes != 0 && bytes >= limit.hard_bytes)) [[unlikely]] {
    spdlog::warn("closing client {} at {}: {} unread bytes exceed client-output-buffer-limit",
                 owner_.id, owner_.socket.address, bytes);
    ++environment_.registry.counts.output_limit_disconnections;
    owner_.drop();
  }
}

} // namespace troupe
