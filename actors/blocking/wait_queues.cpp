#include "actors/blocking/wait_queues.hpp"

#include "actors/blocking/stream_readers.hpp"
#include "actors/blocking/waiter.hpp"
#include "actors/keyspace/keyspace_directory.hpp"

#include <algorithm>

namespace troupe {

namespace {

stream_readers& get_readers(const key_state& state) {
  return static_cast<stream_readers&>(*state.readers);
}

} // namespace

wait_queues::wait_queues(keyspace_directory& keyspace)
    : keyspace_(keyspace), keys_(keyspace.keys()) {
  keys_.waiters = this;
}

template <class QueueGetter>
void wait_queues::enqueue_waiter(session& caller, const command_entry& spec, arguments args,
                                 arguments keys, std::optional<instant> deadline,
                                 const QueueGetter& get_queue) {
  auto created = std::make_unique<waiter>(*this, caller, spec, args, ++last_sequence_number_);
  created->wait_entries = std::vector<wait_queue_entry>(keys.size());

  // All that can throw comes first, so that a waiter is in all its wait queues or in none.
  std::size_t registered_bytes = created->request.memory_bytes();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    registered_bytes += estimate_registration_bytes(keys[i]);
    key_state& state = keys_.activate(key{keyspace_.db(caller.db), keys[i]});
    state.last_used = keyspace_.context().now;
    created->wait_entries[i].actor = &state;
    get_queue(i, created->wait_entries[i]);
    keys_.mark_dirty(state);
  }
  keys_.reserve_changed_keys(keys.size());
  created->memory.set_bytes(registered_bytes);

  for (std::size_t i = 0; i < keys.size(); ++i) {
    wait_queue_entry& wait_entry = created->wait_entries[i];
    linked_list<wait_queue_entry>& wait_entries = get_queue(i, wait_entry);
    if (!wait_entries.empty() && wait_entries.back().owner == created.get())
      continue; // The key was named twice.
    wait_entry.owner = created.get();
    wait_entries.push_back(wait_entry);
    ++wait_entry.actor->waiters;
    keys_.mark_dirty(*wait_entry.actor);
  }
  keyspace_.timers().set(*created, deadline.value_or(instant::max()));
  caller.waiting_ = std::move(created);
  ++blocked_count_;
}

void wait_queues::block(session& caller, const command_entry& spec, arguments args, arguments keys,
                        std::optional<instant> deadline, readiness ready) {
  enqueue_waiter(caller, spec, args, keys, deadline,
                 [ready](std::size_t, wait_queue_entry& wait_entry) -> auto& {
                   return wait_entry.actor->get_wait_queue(ready).wait_entries;
                 });
}

void wait_queues::block_reader(session& caller, const command_entry& spec, arguments args,
                               arguments keys, std::span<const stream_interest> interests,
                               std::optional<instant> deadline) {
  enqueue_waiter(caller, spec, args, keys, deadline,
                 [&](std::size_t index, wait_queue_entry& wait_entry) -> auto& {
                   if (!wait_entry.actor->readers)
                     wait_entry.actor->readers = std::make_unique<stream_readers>();
                   if (wait_entry.stream_queue == nullptr)
                     wait_entry.stream_queue =
                         &get_readers(*wait_entry.actor).get_wait_queue(interests[index]);
                   return wait_entry.stream_queue->wait_entries;
                 });
}

wait_queue_entry& wait_queues::get_wait_entry(session& caller) {
  return static_cast<waiter&>(*caller.waiting_).wait_entries.front();
}

std::unique_ptr<waiter> wait_queues::dequeue_waiter(session& caller) {
  std::unique_ptr<waiter> dequeued{static_cast<waiter*>(caller.waiting_.release())};
  if (!dequeued)
    return nullptr;
  --blocked_count_;
  for (wait_queue_entry& wait_entry : dequeued->wait_entries) {
    if (wait_entry.is_linked()) {
      wait_entry.unlink();
      if (wait_entry.stream_queue != nullptr)
        get_readers(*wait_entry.actor).drop_if_empty(*wait_entry.stream_queue);
      --wait_entry.actor->waiters;
      keys_.mark_dirty(*wait_entry.actor);
    }
  }
  return dequeued;
}

void wait_queues::transfer_waiter(session& from, session& to) noexcept {
  to.waiting_ = std::move(from.waiting_);
  if (to.waiting_)
    static_cast<waiter&>(*to.waiting_).caller = &to;
}

void wait_queues::remove_session(session& caller) {
  dequeue_waiter(caller);
}

void wait_queues::unblock(session& caller, const error* reason) {
  const std::unique_ptr<waiter> dequeued = dequeue_waiter(caller);
  if (!dequeued)
    return;
  if (reason != nullptr)
    keyspace_.executor().reply_error(caller.reply(), *reason);
  else if (dequeued->request.spec().is(flag::empty_at_timeout))
    caller.reply().begin_array(0);
  else
    caller.reply().write_null_array();
  caller.on_unblocked();
}

void waiter::on_expired() {
  keyspace_directory& keyspace = owner_.keyspace_;
  keyspace.refresh_time();
  owner_.unblock(*caller, nullptr); // Destroys this waiter.
  keyspace.finish_work();
}

/// The oldest waiter that the key can serve now. Also records when it might next serve one.
waiter* wait_queues::find_ready_waiter(key_state& state) {
  state.ready_at_ = store_time::max();
  if (state.waiters == 0 || state.suspended())
    return nullptr;
  const key awaited = keys_.open(state);
  if (state.behavior)
    state.behavior->before_serving_waiters(state, awaited);
  waiter* first = state.readers ? get_readers(state).find_ready_reader(awaited) : nullptr;
  for (key_state::wait_queue& queue : state.queues) {
    if (queue.wait_entries.empty())
      continue;
    waiter* candidate = queue.wait_entries.front().owner;
    if (awaited.context().paused && candidate->request.spec().is(flag::write))
      continue;
    if (const store_time time = queue.ready(awaited); time > awaited.context().now)
      state.ready_at_ = std::min(state.ready_at_, time);
    else if (first == nullptr || candidate->sequence_number < first->sequence_number)
      first = candidate;
  }
  return first;
}

void wait_queues::serve_waiter(waiter& ready_waiter) {
  session& caller = *ready_waiter.caller;
  const std::unique_ptr<waiter> served = dequeue_waiter(caller);
  if (caller.is_disconnected())
    return;
  keyspace_.executor().execute_unblocked(served->request.spec(), served->request.args(), caller);
  caller.on_unblocked();
}

void wait_queues::serve_ready_waiters() {
  for (;;) {
    while (key_state* state = keys_.pop_changed_key())
      if (const waiter* next = find_ready_waiter(*state);
          next && next->sequence_number != state->ready_sequence_number_)
        ready_.emplace(state->ready_sequence_number_ = next->sequence_number, state);
    if (ready_.empty())
      break;
    const auto [sequence_number, state] = ready_.top();
    ready_.pop();
    if (sequence_number != state->ready_sequence_number_)
      continue;
    state->ready_sequence_number_ = 0;
    if (waiter* next = find_ready_waiter(*state);
        next != nullptr && next->sequence_number == sequence_number)
      serve_waiter(*next);
    keys_.mark_dirty(*state);
  }
}

} // namespace troupe
