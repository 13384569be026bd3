#include "actors/keyspace/maintenance_scheduler.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "store/keys/evictor.hpp"
#include "store/types/hash_key.hpp"
#include "store/types/key_size.hpp"

namespace troupe {

namespace {

constexpr std::size_t rebased_keys_per_slice = 4096;

} // namespace

maintenance_scheduler::maintenance_scheduler(keyspace_directory& keyspace, event_loop& loop)
    : keyspace_(keyspace), loop_(loop),
      evictor_(std::make_unique<evictor>(keyspace.data(), estimate_bytes)), next_sweep_([this] {
        sweeping_ = true;
        post_slice();
      }) {}

maintenance_scheduler::~maintenance_scheduler() = default;

void maintenance_scheduler::configure(const cache_settings& settings) {
  evictor_->configure(settings);
  keyspace_.context().access_times.configure(settings);
  keyspace_.refresh_time();
  rebase_access_times(); // So that in a small dataset the next command finds it done.
  schedule();
}

void maintenance_scheduler::evict() {
  if (keyspace_.is_loading() || keyspace_.context().is_frozen())
    return;
  const latency_monitor::scoped_timer timed{keyspace_.latency(), "eviction-cycle"};
  while (keyspace_.release_module_memory(
      get_excess_memory(keyspace_.limits().get_eviction_threshold()))) {
  }
  evictor_->evict_down_to(keyspace_.limits().get_eviction_threshold());
}

bool maintenance_scheduler::will_reclaim_memory(std::size_t bytes) const {
  return evictor_->will_reclaim_memory(bytes, keyspace_.limits().get_memory_limit());
}

bool maintenance_scheduler::should_evict() const {
  const store_context& context = keyspace_.context();
  return get_used_memory() > keyspace_.limits().get_memory_limit() &&
         get_used_memory() > keyspace_.limits().get_eviction_threshold() && !context.is_frozen() &&
         context.snapshot == nullptr && evictor_->may_find_victims();
}

bool maintenance_scheduler::has_work() const {
  const store_context& context = keyspace_.context();
  return sweeping_ || context.garbage.pending() > 0 || context.access_times.is_rebasing() ||
         should_evict();
}

void maintenance_scheduler::schedule() {
  if (keyspace_.is_loading())
    return;
  store_context& context = keyspace_.context();
  if (context.earliest_new_expiry != store_time::max()) {
    const instant due =
        context.clock.to_instant(std::exchange(context.earliest_new_expiry, store_time::max()));
    if (due < next_sweep_.due())
      keyspace_.timers().set(next_sweep_, due);
  }
  if (has_work())
    post_slice();
}

bool maintenance_scheduler::catch_up() {
  const bool had_work = has_work();
  while (has_work())
    run_slice();
  return had_work;
}

void maintenance_scheduler::post_slice() {
  if (std::exchange(slice_posted_, true))
    return;
  loop_.post([this] {
    slice_posted_ = false;
    run_slice();
  });
}

void maintenance_scheduler::run_slice() {
  keyspace_.refresh_time();
  if (sweeping_)
    sweep();
  if (reclaimer& garbage = keyspace_.context().garbage; garbage.pending() > 0)
    garbage.run_slice();
  if (should_evict())
    evict();
  rebase_access_times();
  keyspace_.finish_work();
}

void maintenance_scheduler::rebase_access_times() {
  access_clock& uses = keyspace_.context().access_times;
  if (!uses.is_rebasing())
    return;
  std::size_t budget = rebased_keys_per_slice;
  for (std::uint32_t index = 0; index < keyspace_.database_count(); ++index)
    if (budget == 0 || !keyspace_.db(index).rebase_access_times(budget))
      return;
  uses.finish_rebase();
}

/// Runs one slice for the next database that is due, in round-robin order.
void maintenance_scheduler::sweep() {
  const latency_monitor::scoped_timer timed{keyspace_.latency(), "expire-cycle"};
  store_time next = store_time::max();
  for (std::uint32_t tried = 0; tried < keyspace_.database_count(); ++tried) {
    swept_database_ = (swept_database_ + 1) % keyspace_.database_count();
    database& db = keyspace_.db(swept_database_);
    if (db.get_next_sweep_time() <= keyspace_.context().now)
      return db.sweep(expire_hash_fields);
    next = std::min(next, db.get_next_sweep_time());
  }
  sweeping_ = false;
  keyspace_.timers().set(next_sweep_, keyspace_.context().clock.to_instant(next));
}

} // namespace troupe
