#include "broker/replication/replication_waiters.hpp"

#include "broker/replication/replica_feeds.hpp"

namespace troupe {

bool replication_waiters::is_synced_locally(const goal& requested) const {
  return settings_.keep_log && persistence_.get_synced_position() >= requested.position;
}

bool replication_waiters::is_reached(const goal& requested) const {
  return (!requested.local || is_synced_locally(requested)) &&
         std::cmp_greater_equal(feeds_.count_replicas_at(requested.position, requested.synced),
                                requested.replicas);
}

void replication_waiters::write_reply(const goal& requested, reply_sink& reply) const {
  if (requested.synced) {
    reply.begin_array(2);
    reply.write_integer(is_synced_locally(requested) ? 1 : 0);
  }
  reply.write_count(feeds_.count_replicas_at(requested.position, requested.synced));
}

void replication_waiters::send_reply(const goal& requested, const pending_reply& reply) const {
  reply.send([&](reply_sink& sink) { write_reply(requested, sink); });
}

void replication_waiters::add(const goal& requested, pending_reply reply,
                              std::optional<instant> timeout) {
  wait& added = waits_.emplace_back(requested, reply,
                                    [this, requested, reply] { send_reply(requested, reply); });
  timers_.set(added.timer, timeout.value_or(instant::max()));
}

void replication_waiters::reply_to_satisfied() {
  waits_.remove_if([this](const wait& waiter) {
    if (is_reached(waiter.requested))
      send_reply(waiter.requested, waiter.reply);
    return !waiter.reply.is_awaited();
  });
}

void replication_waiters::end_disconnected() {
  for (const wait& waiter : waits_)
    if (waiter.reply.is_caller_disconnected())
      send_reply(waiter.requested, waiter.reply);
  reply_to_satisfied();
}

void replication_waiters::fail_all(const error& reason) {
  for (const wait& waiter : std::exchange(waits_, {}))
    waiter.reply.send(error{reason});
}

} // namespace troupe
