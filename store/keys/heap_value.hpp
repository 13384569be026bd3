#pragma once

#include "store/base/memory.hpp"
#include "store/base/store_clock.hpp"

#include <cstddef>
#include <memory>
#include <string_view>

namespace troupe {

class database;
class relocator;
class value_saver;
struct key_writer;

/// A value that is too large to be packed into its key's entry.
class heap_value : public counted {
public:
  heap_value() = default;
  heap_value(const heap_value&) = delete;
  heap_value& operator=(const heap_value&) = delete;

  /// Frees whatever `free_incrementally` has left.
  virtual ~heap_value() = default;

  /// Frees about `budget` allocations, decrements `budget`, and returns whether the destructor has
  /// little work left. After the first call, the value may only be freed.
  virtual bool free_incrementally(std::size_t& budget) noexcept = 0;

  /// A deep copy that shares no mutable state.
  virtual std::unique_ptr<heap_value> clone() const = 0;

  /// Begins to write the value, as it is now, into a snapshot.
  virtual std::unique_ptr<value_saver> start_saving(const key_writer& key) = 0;

  /// Relocates a bounded part of the value's memory, and returns the `cursor` for the next call, or
  /// 0 after the last part. The first call passes 0. `saver` must be null.
  virtual std::uint64_t relocate_parts(std::uint64_t /*cursor*/, relocator& /*mover*/) { return 0; }

  /// Prefetches the memory that a lookup of `member` will read. A batch calls this for all its
  /// commands with `step` 0, and then with `step` 1, when the memory of step 0 is in the cache.
  virtual void prefetch(std::string_view /*member*/, int /*step*/) const {}

  /// The memory that it holds, for MEMORY USAGE; 0 leaves it to be estimated from the items.
  virtual std::size_t bytes_held() const { return 0; }

  /// Estimates the memory from about `samples` items, for a type that the generic estimator cannot
  /// inspect.
  virtual std::size_t estimate_bytes(std::size_t /*samples*/) const { return 0; }

  /// See `entry::next_field_expiry`.
  virtual store_time next_field_expiry(const store_clock& /*clock*/) const {
    return store_time::max();
  }

  /// Called when its key is renamed or moved to another database.
  virtual void set_location(database& /*db*/, std::string_view /*name*/) {}

  /// Set from `start_saving` until all is saved.
  value_saver* saver = nullptr;
};

} // namespace troupe
