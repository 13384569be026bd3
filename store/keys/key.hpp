#pragma once

#include "store/effects/journal.hpp"
#include "store/keys/database.hpp"

#include <memory>
#include <optional>
#include <string_view>

namespace troupe {

/// Records a change that is not to any one key, such as a flush.
template <class... Arguments>
void record_global(store_context& context, effect what, const Arguments&... arguments) {
  ++context.changes;
  if (context.log != nullptr) {
    context.log->effects.write_global(what, arguments...);
    context.log->touch_everything();
  }
}

/// A handle to a name in a database and its value, if any, valid for one command. The classes in
/// `store/types` derive from it, and their members are the only way to change a value.
///
/// Several handles may be open at once, even for one name, and each sees the others' changes. Views
/// into a value are valid only until it next changes, so never pass one to a mutator of the same
/// key.
class key {
public:
  /// Removes the key if it has expired. `name` must outlive this object.
  key(database& db, std::string_view name, std::uint64_t hash)
      : database_(&db), name_(name), hash_(hash) {
    locate();
    if (entry_ != nullptr) {
      if (context().has_expired(*entry_)) [[unlikely]]
        expire();
      else
        report_access(entry_->type());
    }
  }
  key(database& db, std::string_view name) : key(db, name, hash_name(name)) {}

  database& get_database() const { return *database_; }
  store_context& context() const { return database_->context_; }
  std::string_view name() const { return name_; }
  std::uint64_t hash() const { return hash_; }

  bool exists() const { return current() != nullptr; }
  /// The key must exist.
  value_type type() const { return current()->type(); }
  bool holds(value_type requested) const { return exists() && type() == requested; }
  std::optional<due_time> expiry() const { return exists() ? entry_->expiry() : std::nullopt; }

  /// The key as it is stored, for reports on it. It must exist.
  const entry& get_entry() const { return *current(); }

  /// Publishes a keyspace event if its class is enabled. Call it after the change.
  void notify(event_class kind, std::string_view event) const {
    if ((context().published_events & static_cast<std::uint16_t>(kind)) != 0) [[unlikely]]
      context().observer->on_event(*this, event);
  }
  /// Like `notify`, after items were removed. Also publishes `del` if the key was removed.
  void notify_removal(event_class kind, std::string_view event) const {
    if (context().published_events != 0) [[unlikely]] {
      notify(kind, event);
      if (!exists())
        notify(event_class::generic, "del");
    }
  }

  /// The same after a command has replaced the key with its result, which may have been empty.
  void notify_stored(event_class kind, std::string_view event, bool existed) const {
    if (exists())
      notify(kind, event);
    else if (existed)
      notify(event_class::generic, "del");
  }

  /// Records an access to an existing key, for eviction.
  void touch() const {
    if (!context().no_touch)
      context().access_times.touch(*current());
  }
  /// For a key that exists. Each does nothing unless the eviction policy tracks what it sets.
  void set_idle_time(std::chrono::seconds idle) const;
  void set_frequency(std::uint8_t counter) const;

  /// Removes a key that exists, to free memory.
  void evict();
  /// Returns whether there was a value.
  bool erase();
  /// Sets or clears the expiry time of a key that exists.
  void set_expiry(std::optional<due_time> time);
  /// Replaces another key with the value and expiry time of this one, which must exist.
  void copy_to(key& target) const;
  void move_to(key& target);

protected:
  bool on_heap() const { return exists() && entry_->on_heap(); }
  /// The value of a key that is not `on_heap()`; empty if there is none.
  std::string_view packed() const { return exists() ? entry_->payload() : std::string_view{}; }
  /// The value of a key that is `on_heap()`.
  template <class Value>
  Value& heap() const {
    return *static_cast<Value*>(current()->heap());
  }

  /// Every mutator calls this with its effect and arguments before it changes anything, so that
  /// watchers, waiters, the snapshot and the log see every change. The storage functions below
  /// leave this call to their caller.
  template <class... Arguments>
  void begin_change(effect what, const Arguments&... arguments) const {
    notify_before_change();
    record(what, arguments...);
  }
  /// The same for a change that WATCH does not notice.
  template <class... Arguments>
  void begin_unwatched_change(effect what, const Arguments&... arguments) const {
    context().observer->before_unwatched_change(*this);
    prepare_change();
    record(what, arguments...);
  }

  /// The same for a removal that the server initiates.
  template <class... Arguments>
  void begin_removal(removal reason, effect what, const Arguments&... arguments) const {
    prepare_removal(reason);
    record(what, arguments...);
  }
  /// Call after a field's expiry time changes. `before` is the previous `next_field_expiry`.
  void record_field_expiry(store_time before) const;

  /// Replaces `removed` bytes at `offset` of the packed value with `added` bytes for the caller to
  /// fill, and returns their address. Creates the key if it is absent. The rest of the value may
  /// move.
  char* splice_packed(value_type type, std::size_t offset, std::size_t removed, std::size_t added);
  /// Replaces any value with `size` bytes for the caller to fill.
  char* store_packed(value_type type, std::size_t size, std::optional<due_time> expiry);
  /// Replaces any value.
  void store_heap(value_type type, std::unique_ptr<heap_value> value,
                  std::optional<due_time> expiry);
  /// Removes a key that exists, such as a collection that has lost its last item.
  void drop() noexcept;

private:
  void locate() const {
    found_ = database_->entries().find(name_, hash_);
    entry_ = found_ ? found_.get() : nullptr;
    version_ = database_->version_;
  }
  entry* current() const {
    if (version_ != database_->version_) [[unlikely]]
      repeat_lookup();
    return entry_;
  }
  void report_access(value_type type) const {
    if ((context().reported_types >> static_cast<unsigned>(type) & 1) != 0)
      context().observer->on_access(*this, type);
  }
  void notify_before_change() const {
    context().observer->before_change(*this);
    prepare_change();
  }
  void prepare_change() const {
    store_context& shared = context();
    ++shared.changes;
    if (shared.snapshot != nullptr) [[unlikely]]
      save_to_snapshot();
    if (shared.log != nullptr)
      shared.log->touch(hash_);
  }
  template <class... Arguments>
  void record(effect what, const Arguments&... arguments) const {
    if (journal* log = context().log)
      log->effects.write(what, {database_->index(), name_, hash_}, arguments...);
  }
  void prepare_removal(removal reason) const;
  void save_to_snapshot() const;
  void repeat_lookup() const;
  void expire();
  void replace_entry(entry* replacement) noexcept;
  char* reshape(entry::shape form, std::optional<due_time> expiry);
  void unlink() noexcept;

  database* database_;
  std::string_view name_;
  std::uint64_t hash_;
  mutable hash_table<entry>::cursor found_;
  mutable entry* entry_ = nullptr;
  mutable std::uint64_t version_ = 0;
};

} // namespace troupe
