#include "store/keys/key.hpp"

#include "store/base/expect.hpp"
#include "store/keys/snapshot_observer.hpp"

namespace troupe {

void key::repeat_lookup() const {
  locate();
  if (context().is_frozen() && entry_ != nullptr && context().has_expired(*entry_))
    entry_ = nullptr;
}

void key::save_to_snapshot() const {
  if (exists() && entry_->generation() != context().generation)
    context().snapshot->save(*entry_, database_->contents_.saved_as);
}

void key::prepare_removal(removal reason) const {
  context().observer->before_removal(*this, reason);
  if (context().snapshot != nullptr)
    save_to_snapshot();
  // An expired key is still expired after a crash, but an eviction could be lost.
  if (context().log != nullptr && reason == removal::evicted)
    context().log->touch(hash_);
}

void key::expire() {
  if (context().is_frozen()) {
    entry_ = nullptr;
    return;
  }
  begin_removal(removal::expired, effect::erase);
  drop();
  notify(event_class::expired, "expired");
}

void key::evict() {
  begin_removal(removal::evicted, effect::erase);
  drop();
  notify(event_class::evicted, "evicted");
}

void key::set_idle_time(std::chrono::seconds idle) const {
  const store_time now = context().now;
  const auto max_idle = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch());
  if (!context().access_times.is_lfu_mode())
    context().access_times.set_last_access(*current(), now - std::min(idle, max_idle));
}

void key::set_frequency(std::uint8_t counter) const {
  if (context().access_times.is_lfu_mode())
    context().access_times.set_frequency(*current(), counter);
}

void key::record_field_expiry(store_time before) const {
  database_->remove_field_expiry(before);
  database_->add_field_expiry(hash_, current()->next_field_expiry(context().clock));
}

bool key::erase() {
  if (!exists())
    return false;
  begin_change(effect::erase);
  drop();
  return true;
}

void key::drop() noexcept {
  heap_value* value = current()->heap();
  unlink();
  if (value != nullptr)
    context().garbage.discard(std::unique_ptr<heap_value>{value});
}

void key::unlink() noexcept {
  if (const auto time = current()->expiry())
    database_->remove_expiry(*time);
  database_->remove_field_expiry(entry_->next_field_expiry(context().clock));
  if (is_pinned(entry_->type())) [[unlikely]]
    database_->contents_.queues->erase(hash_, database_->queues().find(name_, hash_));
  database_->contents_.entries->erase(hash_, found_);
  entry::destroy(std::exchange(entry_, nullptr));
  version_ = ++database_->version_;
}

void key::replace_entry(entry* replacement) noexcept {
  replacement->set_access_bits(entry_->access_bits());
  found_.replace(replacement);
  entry::destroy(std::exchange(entry_, replacement));
  version_ = ++database_->version_;
}

/// Gives the key an entry of this form, with the payload left to fill. Throws before any change.
char* key::reshape(entry::shape form, std::optional<due_time> expiry) {
  if (current() == nullptr) {
    database_->contents_.entries->reserve(hash_);
    ++database_->version_;
    database_->contents_.entries->insert(hash_, entry::make(name_, form));
    database_->mark_evictable(hash_);
    locate();
    entry_->set_access_bits(context().access_times.get_initial_bits());
    notify(event_class::new_key, "new");
  } else {
    const auto old_expiry = entry_->expiry();
    heap_value* old_value = entry_->heap();
    expect(!is_pinned(entry_->type()), "a pinned key is not overwritten");
    const store_time old_field_expiry = entry_->next_field_expiry(context().clock);
    if (entry_->fits(form))
      entry_->reshape(form);
    else
      replace_entry(entry::make(name_, form));
    if (old_expiry)
      database_->remove_expiry(*old_expiry);
    database_->remove_field_expiry(old_field_expiry);
    if (old_value != nullptr)
      context().garbage.discard(std::unique_ptr<heap_value>{old_value});
  }
  if (is_pinned(form.type)) [[unlikely]]
    database_->contents_.queues->insert(hash_, entry_);
  if (expiry) {
    entry_->set_expiry(*expiry);
    database_->add_expiry(hash_, *expiry);
  }
  return entry_->payload_data();
}

char* key::store_packed(value_type type, std::size_t size, std::optional<due_time> expiry) {
  expect(size <= entry::max_payload_bytes, "a packed value fits its entry");
  report_access(type);
  return reshape({type, false, expiry.has_value(), size, context().generation}, expiry);
}

void key::store_heap(value_type type, std::unique_ptr<heap_value> value,
                     std::optional<due_time> expiry) {
  report_access(type);
  char* payload =
      reshape({type, true, expiry.has_value(), sizeof(void*), context().generation}, expiry);
  store(payload, value.release());
  record_field_expiry(store_time::max());
}

char* key::splice_packed(value_type type, std::size_t offset, std::size_t removed,
                         std::size_t added) {
  if (current() == nullptr)
    return store_packed(type, added, std::nullopt);
  const std::string_view old = entry_->payload();
  const std::string_view tail = old.substr(offset + removed);
  const entry::shape form{type, false, entry_->expires(), offset + added + tail.size(),
                          context().generation};
  expect(form.payload_bytes <= entry::max_payload_bytes, "a packed value fits its entry");
  if (entry_->fits(form)) {
    if (added != removed && !tail.empty())
      std::memmove(entry_->payload_data() + offset + added, tail.data(), tail.size());
    entry_->reshape(form);
  } else {
    entry* replacement = entry::make(name_, form);
    if (const auto time = entry_->expiry())
      replacement->set_expiry(*time);
    put(put(replacement->payload_data(), old.substr(0, offset)) + added, tail);
    replace_entry(replacement);
  }
  return entry_->payload_data() + offset;
}

void key::set_expiry(std::optional<due_time> time) {
  const auto old = current()->expiry();
  begin_change(effect::set_expiry, time);
  if (old.has_value() != time.has_value()) {
    entry::shape form = entry_->get_shape();
    form.expires = time.has_value();
    entry* replacement = entry::make(name_, form);
    put(replacement->payload_data(), entry_->payload());
    replace_entry(replacement);
  }
  if (old)
    database_->remove_expiry(*old);
  if (time) {
    entry_->set_expiry(*time);
    database_->add_expiry(hash_, *time);
  }
}

void key::copy_to(key& target) const {
  std::unique_ptr<heap_value> copy = on_heap() ? entry_->heap()->clone() : nullptr;
  const entry* source = current();
  target.notify_before_change();
  record(effect::copy, target.database_->index(), target.name_);
  if (copy) {
    copy->set_location(*target.database_, target.name_);
    return target.store_heap(source->type(), std::move(copy), source->expiry());
  }
  put(target.store_packed(source->type(), source->payload().size(), source->expiry()),
      source->payload());
  target.record_field_expiry(store_time::max());
}

void key::move_to(key& target) {
  const entry* source = current();
  notify_before_change();
  target.notify_before_change();
  record(effect::move, target.database_->index(), target.name_);
  target.report_access(source->type());
  put(target.reshape(source->get_shape(), source->expiry()), source->payload());
  target.record_field_expiry(store_time::max());
  if (heap_value* value = source->heap())
    value->set_location(*target.database_, target.name_);
  target.entry_->set_access_bits(source->access_bits());
  context().access_times.rebase(*target.entry_); // It may now precede the rebase cursor.
  unlink();
}

} // namespace troupe
