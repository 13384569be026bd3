#include "broker/session/key_tracking.hpp"

#include "broker/access/key_access.hpp"

namespace troupe {

namespace {

constexpr std::string_view redirect_channel = "__redis__:invalidate";
/// What a tracked key takes besides its name, which counts as memory in use.
constexpr std::size_t key_overhead_bytes = 80;

std::expected<void, error> check_overlap(const tracking_options& existing,
                                         const tracking_options& requested) {
  const auto overlap = [](std::string_view one, std::string_view other) {
    return one != other && (one.starts_with(other) || other.starts_with(one));
  };
  for (const std::string& prefix : requested.prefixes) {
    for (const auto* source : {&existing, &requested})
      for (const std::string& other : source->prefixes)
        if (overlap(prefix, other))
          return make_error(
              "Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client "
              "must not overlap.",
              prefix, source == &existing ? "an existing" : "another provided", other);
  }
  return {};
}

} // namespace

std::expected<void, error> key_tracking::start(client& reader, tracking_options choices) {
  const tracking_options existing = reader.tracking ? *reader.tracking : tracking_options{};
  if (existing.prefixes.size() + choices.prefixes.size() > max_prefixes)
    return make_error("a client may track at most {} prefixes", max_prefixes);
  TRY(check_overlap(existing, choices));
  if (choices.broadcast && choices.prefixes.empty())
    choices.prefixes.emplace();
  for (const std::string& prefix : choices.prefixes) {
    const auto [found, is_new] = prefixes_.try_emplace(prefix);
    found->second.readers.insert(reader.id);
    prefix_lengths_[prefix.size()] += is_new ? 1 : 0;
  }
  choices.prefixes.insert(existing.prefixes.begin(), existing.prefixes.end());
  reader.tracks_reads = !choices.broadcast && !choices.opt_in;
  reader.tracking = std::make_unique<tracking_options>(std::move(choices));
  clients_[reader.id] = &reader;
  keyspace_.changes().set_listener(this);
  return {};
}

void key_tracking::stop(client& reader) {
  if (!reader.tracking)
    return;
  for (const std::string& prefix : reader.tracking->prefixes) {
    const auto found = prefixes_.find(prefix);
    found->second.readers.erase(reader.id);
    if (!found->second.readers.empty())
      continue;
    prefixes_.erase(found);
    if (--prefix_lengths_[prefix.size()] == 0)
      prefix_lengths_.erase(prefix.size());
  }
  reader.tracking.reset();
  reader.tracks_reads = false;
  clients_.erase(reader.id);
  if (clients_.empty()) {
    clear_keys();
    keyspace_.changes().set_listener(nullptr);
  }
}

void key_tracking::on_read(std::uint64_t client_id, std::string_view name) {
  const std::uint64_t hash = hash_name(name);
  const auto found = keys_->find(name, hash);
  tracked_key* read = found ? found.get() : nullptr;
  if (read == nullptr) {
    keys_->reserve(hash);
    keys_->insert(hash, read = new tracked_key{std::string{name}});
    name_bytes_ += name.size();
    allocated_bytes += static_cast<std::int64_t>(name.size() + key_overhead_bytes);
  }
  auto& readers = read->readers;
  if (std::ranges::binary_search(readers, client_id))
    return;
  reader_count_ -= readers.size();
  if (readers.size() == readers.capacity()) // Removes the ids of disconnected clients.
    readers.erase(
        std::ranges::remove_if(readers, [&](auto id) { return !clients_.contains(id); }).begin(),
        readers.end());
  readers.insert(std::ranges::lower_bound(readers, client_id), client_id);
  reader_count_ += readers.size();
  enforce_limit();
}

void key_tracking::enforce_limit() {
  constexpr int max_keys_per_call = 1000;
  const std::int64_t limit = settings_.tracking_table_max_keys;
  for (int left = max_keys_per_call; left > 0; --left) {
    if ((limit == 0 || std::cmp_less_equal(keys(), limit)) && name_bytes_ <= max_name_bytes)
      return;
    invalidate(0, keys_->random_item(keyspace_.context().random)->name());
  }
}

void key_tracking::on_change(std::uint64_t client_id, std::string_view name) {
  record_prefix_change(client_id, name);
  if (!keys_->empty())
    invalidate(client_id, name);
}

void key_tracking::invalidate(std::uint64_t writer_id, std::string_view name) {
  const std::uint64_t hash = hash_name(name);
  const auto found = keys_->find(name, hash);
  if (!found)
    return;
  tracked_key* changed = found.get();
  for (const std::uint64_t id : changed->readers) {
    const auto reader = clients_.find(id);
    if (reader == clients_.end())
      continue;
    const tracking_options& choices = *reader->second->tracking;
    if (!choices.broadcast && (!choices.no_loop || id != writer_id))
      send_invalidation(*reader->second, {&name, 1});
  }
  keys_->erase(hash, found);
  release(changed);
}

void key_tracking::record_prefix_change(std::uint64_t writer_id, std::string_view name) {
  for (const auto& [length, count] : prefix_lengths_) {
    if (length > name.size())
      return;
    const auto prefix = prefixes_.find(name.substr(0, length));
    if (prefix == prefixes_.end())
      continue;
    auto& changed = prefix->second.changed;
    if (changed_prefixes_.empty())
      loop_.post([this] { broadcast(); });
    if (changed.empty())
      changed_prefixes_.push_back(prefix->first);
    if (std::uint64_t& by = changed.emplace(name, writer_id).first->second; by != writer_id)
      by = 0;
  }
}

void key_tracking::broadcast() {
  for (const std::string& text : std::exchange(changed_prefixes_, {})) {
    const auto prefix = prefixes_.find(text);
    if (prefix == prefixes_.end())
      continue;
    const auto changed = std::exchange(prefix->second.changed, {});
    for (const std::uint64_t id : prefix->second.readers) {
      client& reader = *clients_.at(id);
      std::vector<std::string_view> names;
      for (const auto& [name, writer_id] : changed)
        if ((!reader.tracking->no_loop || writer_id != id) && has_any_key_permission(reader, name))
          names.push_back(name);
      if (!names.empty())
        send_invalidation(reader, names);
    }
  }
}

void key_tracking::on_flush() {
  for (const auto& [id, reader] : clients_)
    send_invalidation(*reader, {});
  clear_keys();
}

void key_tracking::send_invalidation(client& reader, std::span<const std::string_view> names) {
  const std::uint64_t redirect = reader.tracking->redirect;
  client* target = redirect != 0 ? registry_.find(redirect) : &reader;
  if (target == nullptr) {
    reader.tracking->redirect_broken = true;
    if (reader.uses_resp3())
      reader.push([&](reply_sink& out) {
        out.begin_push(2);
        out.write_label("tracking-redir-broken");
        out.write_count(redirect);
      });
    return;
  }
  // RESP2 has no pushes, so only a subscriber can be notified.
  const bool as_message = !target->uses_resp3();
  if (as_message && (redirect == 0 || !target->is_subscribed()))
    return;
  target->push([&](reply_sink& out) {
    out.begin_push(as_message ? 3 : 2);
    out.write_label(as_message ? "message" : "invalidate");
    if (as_message)
      out.write_label(redirect_channel);
    names.empty() ? out.write_null() : out.begin_array(names.size());
    for (const std::string_view name : names)
      out.write_bulk(name);
  });
}

void key_tracking::release(tracked_key* removed) {
  reader_count_ -= removed->readers.size();
  name_bytes_ -= removed->text.size();
  allocated_bytes -= static_cast<std::int64_t>(removed->text.size() + key_overhead_bytes);
  delete removed;
}

void key_tracking::clear_keys() {
  std::size_t budget = SIZE_MAX;
  keys_->free_incrementally(budget, [this](tracked_key* removed) { release(removed); });
  keys_ = std::make_unique<hash_table<tracked_key>>();
}

} // namespace troupe
