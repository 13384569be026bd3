#include "actors/queues/queue_actors.hpp"

#include "actors/blocking/wait_queues.hpp"
#include "actors/blocking/waiter.hpp"
#include "actors/keyspace/keyspace_directory.hpp"
#include "actors/pubsub/channel_actors.hpp"
#include "store/jobs/job_event_stream.hpp"
#include "store/jobs/job_rules.hpp"

#include <fmt/format.h>

namespace troupe {

namespace {

/// The state of a key actor whose key has held a job queue.
struct queue_actor_state final : key_behavior {
  explicit queue_actor_state(queue_actors& owner) : owner(owner) {}

  instant get_next_timer(const key_state& state) const override {
    return owner.get_next_timer(state);
  }
  void on_timer(key_state& state) override { owner.run_timers(state); }
  void before_serving_waiters(key_state& state, const key& current) override {
    queue_actors::wake_waiters_of_missing_jobs(state, current);
  }

  queue_actors& owner;
  /// The JOB.WAIT waiters, by job number.
  std::map<std::uint64_t, linked_list<wait_queue_entry>> job_waiters;
  /// Defers the timer while the disk is full.
  instant deferred_until;
  /// By client id.
  std::map<std::uint64_t, queue_worker> workers;
};

queue_actor_state& get_queue_state(const key_state& state) {
  return static_cast<queue_actor_state&>(*state.behavior);
}

store_time get_never_ready_time(const key& /*awaited*/) {
  return store_time::max();
}

store_time get_always_ready_time(const key& /*awaited*/) {
  return store_time::min();
}

store_time get_prefetch_end(const key& awaited) {
  return awaited.holds(queue_key::kind) && queue_key{awaited}->allows_prefetch()
             ? store_time::max()
             : store_time::min();
}

bool is_job_unfinished(const key& current, job_number number) {
  const job* found =
      current.holds(queue_key::kind) ? queue_key{current}.contents().find(number) : nullptr;
  return found != nullptr && !has_ended(found->state());
}

/// Moves the JOB.WAIT waiters of job `number` to the key's ready wait queue.
void wake_job_waiters(key_state& state, job_number number) {
  const auto job_waiters = get_queue_state(state).job_waiters.find(number);
  if (job_waiters == get_queue_state(state).job_waiters.end())
    return;
  auto& wait_entries = state.get_wait_queue(get_always_ready_time).wait_entries;
  wait_entries.splice(wait_entries.end(), job_waiters->second);
  get_queue_state(state).job_waiters.erase(job_waiters);
}

} // namespace

queue_actors::queue_actors(keyspace_directory& keyspace, channel_actors& channels)
    : keyspace_(keyspace), channels_(channels), next_activation_([this] {
        keyspace_.refresh_time();
        activate_next_queues();
        keyspace_.timers().yield();
        keyspace_.finish_work();
      }) {
  keyspace_.refresh_time();
  queue_lifecycle::seed_delivery_tokens(keyspace_.context());
  keyspace_.keys().set_behavior_factory(
      value_type::queue, [this] { return std::make_unique<queue_actor_state>(*this); });
}

void queue_actors::on_loaded() {
  if (!keyspace_.context().is_replica)
    resume();
}

void queue_actors::on_resumed() {
  if (!keyspace_.is_loading())
    resume_timers();
}

void queue_actors::resume() {
  job_rules{keyspace_.context(), *this}.lifecycle().resume_queues();
  resume_timers();
}

void queue_actors::resume_timers() {
  job_rules rules{keyspace_.context(), *this};
  rules.timers().invalidate_leases();
  next_database_index_ = 0;
  next_queue_hash_ = 0;
  for (queue_key& queue : activate_next_queues())
    rules.timers().renew_leases(queue);
}

std::vector<queue_key> queue_actors::activate_next_queues() {
  constexpr std::size_t min_queues_per_slice = 256;
  std::vector<queue_key> queues;
  if (keyspace_.context().is_frozen() || keyspace_.is_loading())
    return queues;
  while (next_database_index_ < keyspace_.database_count() &&
         queues.size() < min_queues_per_slice) {
    database& db = keyspace_.db(next_database_index_);
    next_queue_hash_ = db.queues().visit_segment(next_queue_hash_, [&](const entry* stored) {
      on_work(queues.emplace_back(key{db, stored->name()}));
    });
    next_database_index_ += next_queue_hash_ == 0 ? 1 : 0;
  }
  if (next_database_index_ < keyspace_.database_count())
    keyspace_.timers().set(next_activation_, keyspace_.get_batch_time());
  return queues;
}

instant queue_actors::get_next_timer(const key_state& state) const {
  const auto found = keyspace_.db(state.db).queues().find(state.name(), state.hash);
  if (!found || state.suspended() || keyspace_.context().is_frozen())
    return instant::max();
  const store_time due = static_cast<const job_queue*>(found->heap())->get_next_work_time();
  return due >= never ? instant::max()
                      : std::max(keyspace_.context().clock.to_instant(due),
                                 get_queue_state(state).deferred_until);
}

void queue_actors::run_timers(key_state& state) {
  const instant now = keyspace_.time().now();
  if (get_next_timer(state) > now)
    return;
  if (!keyspace_.limits().check_write(job_transitions::log_bytes_per_call, write_kind::drains)) {
    get_queue_state(state).deferred_until = now + job_disk_retry_interval;
    return;
  }
  keyspace_.executor().run_timer_callback(&state, [&] {
    queue_key queue{key{keyspace_.db(state.db), state.name(), state.hash}};
    pause_cron_if_full(queue);
    if (!job_rules{keyspace_.context(), *this}.timers().run_expired_timers(queue))
      keyspace_.timers().yield();
  });
}

void queue_actors::pause_cron_if_full(const queue_key& queue) {
  cron_runner::pause_if_full(queue, [this] {
    return keyspace_.limits().check_memory() &&
           keyspace_.limits().check_write(0, write_kind::grows);
  });
}

bool queue_actors::block_on_settings(command_context& context, const key& queue,
                                     std::optional<instant> timeout) {
  const std::string_view name = queue.name();
  return context.block({&name, 1}, timeout, get_prefetch_end);
}

void queue_actors::on_configure(const key& queue) {
  if (key_state* state = keyspace_.keys().find(queue); state != nullptr && state->waiters > 0) {
    auto& wait_entries = state->get_wait_queue(get_always_ready_time).wait_entries;
    wait_entries.splice(wait_entries.end(), state->get_wait_queue(get_prefetch_end).wait_entries);
  }
}

bool queue_actors::block_on_job(command_context& context, const key& queue, std::uint64_t number,
                                std::optional<instant> timeout) {
  const std::string_view name = queue.name();
  auto& job_waiters = get_queue_state(*keyspace_.keys().find(queue)).job_waiters[number];
  if (!context.block({&name, 1}, timeout, get_never_ready_time))
    return false;
  wait_queue_entry& wait_entry = wait_queues::get_wait_entry(context.caller);
  wait_entry.owner->awaited_job = number;
  wait_entry.unlink();
  job_waiters.push_back(wait_entry);
  return true;
}

void queue_actors::wake_waiters_of_missing_jobs(key_state& state, const key& current) {
  auto& job_waiters = get_queue_state(state).job_waiters;
  for (auto next = job_waiters.begin(); next != job_waiters.end();) {
    const job_number number = (next++)->first;
    if (!is_job_unfinished(current, number))
      wake_job_waiters(state, number);
    else if (!current.context().is_replica)
      break;
  }
  for (auto& woken = state.get_wait_queue(get_always_ready_time).wait_entries;
       !woken.empty() && is_job_unfinished(current, woken.front().owner->awaited_job);) {
    wait_queue_entry& wait_entry = woken.front();
    wait_entry.unlink();
    job_waiters[wait_entry.owner->awaited_job].push_back(wait_entry);
  }
}

void queue_actors::record_take(const key& queue, const session& caller, std::size_t taken) {
  key_state* state = keyspace_.keys().find(queue);
  if (state == nullptr || !state->behavior)
    return;
  auto& workers = get_queue_state(*state).workers;
  if (workers.size() == max_workers && !workers.contains(caller.client_id))
    workers.clear();
  queue_worker& worker = workers[caller.client_id];
  worker.taken += taken;
  worker.last_take_at = queue.context().now;
}

std::map<std::uint64_t, queue_worker> queue_actors::get_workers(const key& queue) const {
  std::map<std::uint64_t, queue_worker> workers;
  const key_state* state = keyspace_.keys().find(queue);
  if (state == nullptr)
    return workers;
  if (state->behavior)
    workers.insert(get_queue_state(*state).workers.begin(), get_queue_state(*state).workers.end());
  std::size_t seen = 0;
  for (const key_state::wait_queue& line : state->queues)
    for (auto wait_entry = line.wait_entries.begin();
         wait_entry != line.wait_entries.end() && seen++ < max_workers; ++wait_entry)
      if (wait_entry->owner->request.spec().is(flag::takes_jobs))
        workers[wait_entry->owner->caller->client_id].waiting = true;
  return workers;
}

void queue_actors::on_state(const queue_key& queue, const job& changed) {
  if (has_ended(changed.state()))
    wake_waiters(queue, changed);
  publish_event(queue, changed, get_state_name(changed.state()));
}

void queue_actors::on_delete(const queue_key& queue, const job& target) {
  wake_waiters(queue, target);
  publish_event(queue, target, "deleted");
}

void queue_actors::on_work(const queue_key& queue) {
  keyspace_.keys().mark_dirty(keyspace_.keys().activate(queue));
}

void queue_actors::on_renamed(const queue_key& queue) {
  renamed_queues.emplace(queue.name());
  if (renamed_queues.size() <= 2 * renamed_count_after_pruning_)
    return;
  std::erase_if(renamed_queues, [this](const std::string& name) {
    for (std::uint32_t index = 0; index < keyspace_.database_count(); ++index)
      if (keyspace_.db(index).queues().find(name))
        return false;
    return true;
  });
  renamed_count_after_pruning_ = renamed_queues.size();
}

void queue_actors::wake_waiters(const queue_key& queue, const job& ended) {
  if (key_state* state = keyspace_.keys().find(queue))
    wake_job_waiters(*state, ended.number());
}

void queue_actors::publish_event(const queue_key& queue, const job& changed,
                                 std::string_view event) {
  if (!queue->events_key().empty())
    append_job_event(queue, job_id{changed}, event, keyspace_.limits().get_memory_limit());
  if (channels_.get_active_channels(actor_kind::channel).empty() &&
      channels_.get_active_channels(actor_kind::pattern).empty() && !channels_.relays_events)
    return;
  fmt::memory_buffer channel;
  channel.append(channel_prefix);
  channel.append(queue.name());
  const std::string_view name{channel.data(), channel.size()};
  if (!channels_.may_reach(name))
    return;
  const journal* log = queue.context().log;
  channels_.publish(log != nullptr ? log->last_write() : 0, actor_kind::channel, name,
                    fmt::format("{} {}", event, std::string_view{job_id{changed}}));
}

} // namespace troupe
