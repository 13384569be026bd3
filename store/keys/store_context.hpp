#pragma once

#include "store/base/random.hpp"
#include "store/base/shared_bytes.hpp"
#include "store/base/store_clock.hpp"
#include "store/keys/access_clock.hpp"
#include "store/keys/key_event.hpp"
#include "store/keys/reclaimer.hpp"

#include <cstdint>

namespace troupe {

class journal;
class key;
struct job_registry;
class snapshot_observer;

/// When a collection stops being one packed block. A packed block never exceeds
/// `entry::max_payload_bytes`, whatever these say.
struct packing_limits {
  std::int64_t hash_entries = 512;
  std::int64_t hash_value_bytes = 64;
  std::int64_t set_entries = 128;
  std::int64_t set_value_bytes = 64;
  std::int64_t set_integers = 512; // A set of only integers, which is kept in numeric order.
  std::int64_t zset_entries = 128;
  std::int64_t zset_value_bytes = 64;
  std::int64_t list_block = -2; // Items per block if positive; -1 to -5 are 4 KB to 64 KB.
  std::int64_t sparse_hyperloglog_bytes = 3000;
  std::int64_t stream_block_entries = 100; // 0 for no limit, here and below.
  std::int64_t stream_block_bytes = 4096;
};

/// Why the server itself removes a key, a field of a hash, or part of a queue's finished jobs.
enum class removal : std::uint8_t { expired, evicted, field_expired, job_history };

/// Receives all accesses and changes to keys. `keyspace_directory` implements it.
class key_observer {
public:
  virtual ~key_observer() = default;

  /// A key whose type is in `store_context::reported_types` was opened or given its value.
  virtual void on_access(const key& /*used*/, value_type /*type*/) {}

  /// Called before every change that a command makes. If it throws, nothing changes.
  virtual void before_change(const key& /*changing*/) {}
  /// The same for a change that WATCH does not notice.
  virtual void before_unwatched_change(const key& changing) { before_change(changing); }

  /// Called before a removal that the server initiates.
  virtual void before_removal(const key& /*changing*/, removal /*reason*/) {}

  /// A keyspace event whose class is in `store_context::published_events`.
  virtual void on_event(const key& /*subject*/, std::string_view /*event*/) {}
};

/// The bytes of this thread's stored data, and of all buffers.
inline std::int64_t get_used_memory() {
  return allocated_bytes + shared_bytes::total_bytes();
}

/// By how much `get_used_memory` exceeds `limit`; zero if it does not.
inline std::int64_t get_excess_memory(std::int64_t limit) {
  return std::max(get_used_memory(), limit) - limit;
}

/// The state shared by the databases of one keyspace. All of them belong to one thread.
struct store_context {
  store_context(key_observer& observer, std::uint64_t seed) : observer(&observer), random(seed) {}

  /// Returns a block that holds `bytes`, and points `bytes` into it. An argument that fills most of
  /// its receive buffer is shared; anything else is copied.
  shared_bytes share(std::string_view& bytes) const {
    if (arguments_block != nullptr && arguments_block->contains(bytes) &&
        bytes.size() >= arguments_block->capacity() / 8 * 7)
      return *arguments_block;
    shared_bytes copy{bytes.size()};
    bytes = {copy.data(), put(copy.data(), bytes)};
    return copy;
  }

  bool has_expired(const entry& item) const {
    return item.expires() && clock.resolve(*item.expiry()) < now;
  }
  /// Whether expiry, eviction and timers are suspended. Expired keys then read as absent.
  bool is_frozen() const { return is_replica || paused; }
  unix_ms get_wall_time() const { return clock.to_wall(now); }

  key_observer* observer;
  /// Receives every change; null if there is no log.
  journal* log = nullptr;
  /// The snapshot being taken, if any, and the generation of entries that it does not need.
  snapshot_observer* snapshot = nullptr;
  bool generation = false;
  /// Counts changes, for the rules that say when to take a snapshot.
  std::uint64_t changes = 0;
  /// The last job number and delivery token issued. They outlive every queue.
  std::uint64_t last_job = 0;
  std::uint64_t last_token = 0;
  /// A bit for each `value_type`.
  std::uint32_t reported_types = 0;
  /// The bits of `event_class` that are passed to the observer.
  std::uint16_t published_events = 0;
  /// Set on a replica.
  bool is_replica = false;
  /// Set during CLIENT PAUSE and shutdown, when no command that writes may run.
  bool paused = false;
  /// While set, opening a key does not count as an access.
  bool no_touch = false;
  access_clock access_times;
  store_clock clock;
  /// Constant during a command.
  store_time now;
  /// The block that holds the running command's arguments, if a large one may stay in it.
  const shared_bytes* arguments_block = nullptr;
  /// The earliest expiry time set since the sweep scheduler last reset this.
  store_time earliest_new_expiry = store_time::max();
  random_source random;
  packing_limits packing;
  /// The state that spans all job queues; see `get_job_registry`. It outlives `garbage`, which
  /// holds queues.
  std::shared_ptr<job_registry> jobs;
  reclaimer garbage;
};

} // namespace troupe
