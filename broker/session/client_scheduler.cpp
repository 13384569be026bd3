#include "broker/session/client_scheduler.hpp"

#include "broker/session/client_registry.hpp"
#include "broker/session/request_dispatcher.hpp"

namespace troupe {

namespace {

/// Enough to hide the first cache misses, and few enough that their buffers stay in the cache.
constexpr std::size_t max_staged_clients = 12;

} // namespace

client_scheduler::client_scheduler(event_loop& loop, keyspace_directory& keyspace,
                                   client_registry& registry, request_dispatcher& dispatcher)
    : loop_(loop), keyspace_(keyspace), registry_(registry), dispatcher_(dispatcher) {}

void client_scheduler::clear() {
  scheduled_.clear();
  dropped_.clear();
  unblocked_.clear();
}

void client_scheduler::add_to_round(client& peer) {
  scheduled_.push_back(&peer);
  peer.is_scheduled_ = true;
  if (!std::exchange(is_round_end_posted_, true))
    loop_.post_io_task([this] { finish_round(); });
}

void client_scheduler::stage(client& sender) {
  schedule(sender);
  if (++staged_count_ == max_staged_clients)
    run_scheduled();
}

void client_scheduler::run_scheduled() {
  staged_count_ = 0;
  running_.append_range(scheduled_);
  scheduled_.clear();
  prefetcher_.clear();
  for (client* peer : std::span{running_}.subspan(next_running_index_))
    if (request_cursor& cursor = peer->cursor; cursor.batch != nullptr)
      cursor.prefetch_index =
          prefetcher_.add(keyspace_.db(peer->db), *cursor.batch, cursor.next_index);
  while (next_running_index_ < running_.size())
    run_client(*running_[next_running_index_++]);
  running_.clear();
  next_running_index_ = 0;
  prefetcher_.clear(); // A caller further up the stack must not prefetch from finished batches.
}

inline void client_scheduler::run_client(client& peer) {
  if (peer.is_dropped())
    return dropped_.push_back(&peer);
  peer.is_scheduled_ = false;
  if (peer.output.is_in_reply()) // Its own script is polling the loop.
    return;
  if (peer.cursor.batch != nullptr && !peer.is_closing())
    dispatcher_.run_requests(peer, prefetcher_);
  peer.abort_waits_if_closing();
  flush_unblocked();
  peer.end_round();
}

void client_scheduler::finish_round() {
  is_round_end_posted_ = false;
  run_scheduled();
  flush_unblocked();
  destroy_task_.run();
}

void client_scheduler::destroy_dropped() {
  flush_unblocked();
  for (client* peer : std::exchange(dropped_, {}))
    registry_.destroy(*peer);
  keyspace_.finish_work();
}

void client_scheduler::mark_unblocked(client& peer) {
  unblocked_.push_back(&peer);
  // Inside a batch, `run_client` flushes it. A timer or a CAF message is in no batch.
  if (peer.cursor.batch != nullptr || keyspace_.context().arguments_block == nullptr)
    schedule(peer);
}

void client_scheduler::flush_unblocked() {
  for (client* peer : unblocked_)
    if (!peer->output.is_in_reply())
      peer->output.flush();
  unblocked_.clear();
}

void client_scheduler::on_disk_progress() {
  std::erase_if(awaiting_commit_, [this](std::uint64_t id) {
    client* peer = registry_.find(id);
    return peer == nullptr || !peer->output.release_committed();
  });
  if (!dispatcher_.get_admission().delays_all_writes())
    release_throttled();
}

void client_scheduler::release_throttled() {
  for (const std::uint64_t id : std::exchange(throttled_, {}))
    if (client* peer = registry_.find(id))
      peer->end_throttling();
}

} // namespace troupe
