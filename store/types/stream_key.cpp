#include "store/types/stream_key.hpp"

#include "store/types/stream_saver.hpp"

namespace troupe {

namespace {

/// Replies, RDB dumps and the lag calculation all treat `entries_added` as signed.
constexpr std::uint64_t max_entries_added = INT64_MAX;

stream_consumer& require_consumer(stream_group& group, std::string_view name) {
  stream_consumer* found = find_by_name(group.consumers, name);
  expect(found != nullptr, "the consumer exists");
  return *found;
}

/// Counts the leading `ids` that match `pending` from `rank` on and share one owner. Consumers
/// usually acknowledge in delivery order, and such a run is erased from both trees in one
/// operation.
std::size_t count_pending_run(const id_tree<pending_entry>& pending, std::size_t rank,
                              std::span<const stream_id> ids) {
  constexpr std::size_t max_run = 64;
  std::size_t length = 0;
  bool matches = true;
  const stream_consumer* owner = nullptr;
  pending.walk(rank, std::min({ids.size(), pending.size() - rank, max_run}), false,
               [&](const pending_entry* item) {
                 matches =
                     matches && item->id == ids[length] && (length == 0 || item->owner == owner);
                 owner = item->owner;
                 length += matches ? 1 : 0;
               });
  return length;
}

} // namespace

const stream& stream_key::operator*() const {
  if (exists()) [[likely]]
    return value();
  // Excluded from `allocated_bytes`, because all threads share it.
  static const stream* const empty_stream = [] {
    const std::int64_t before = allocated_bytes;
    const stream* created = std::make_unique<stream>().release();
    allocated_bytes = before;
    return created;
  }();
  return *empty_stream;
}

stream& stream_key::get_or_create_value() {
  if (!exists())
    store_heap(kind, std::make_unique<stream>(), std::nullopt);
  return value();
}

/// Appends an entry to `last`, or to a new block if that is null or full. Returns the block used.
stream_block& stream_key::add_entry(stream_block* last, stream_id id, stream_fields fields) {
  stream& entries = value();
  ++entries.length;
  if (last != nullptr) {
    stream_saver::before_change(entries, *last);
    const packing_limits& limits = context().packing;
    if (last->try_append(id, fields, limits.stream_block_entries, limits.stream_block_bytes))
        [[likely]]
      return *last;
    last->seal();
  }
  stream_block& new_block = entries.blocks.adopt(std::make_unique<stream_block>(id, fields, last));
  new_block.snapshot_version = entries.snapshot_version;
  if (entries.tail == nullptr || entries.tail->id < id)
    entries.tail = &new_block;
  return new_block;
}

void stream_key::append(stream_id id, stream_fields fields) {
  expect(id > (*this)->history.last_id && !fields.empty() && fields.size() % 2 == 0,
         "id > last_id and fields holds name-value pairs");
  begin_change(effect::stream_append, id, fields);
  stream& entries = get_or_create_value();
  add_entry(entries.tail, id, fields);
  entries.history.last_id = id;
  entries.history.entries_added += entries.history.entries_added < max_entries_added ? 1 : 0;
}

void stream_key::restore(std::span<const stream_id> ids, std::span<const std::size_t> widths,
                         stream_fields fields) {
  expect(exists() && !ids.empty() && ids.size() == widths.size(),
         "the stream exists, ids is not empty and ids.size() == widths.size()");
  begin_change(effect::stream_restore, ids, widths, fields);
  stream_block* last = nullptr;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    const std::size_t width = widths[index];
    expect(width > 0 && width % 2 == 0 && width <= fields.size(),
           "width is positive, even and at most fields.size()");
    last = &add_entry(last, ids[index], fields.first(width));
    fields = fields.subspan(width);
  }
  last->seal();
}

void stream_key::remove_from(stream_block& block, std::size_t first, std::size_t count) {
  stream& entries = value();
  stream_saver::before_change(entries, block);
  entries.length -= count;
  if (count < block.size())
    return block.remove(first, count);
  entries.blocks.erase(&block);
  if (entries.tail == &block)
    entries.tail = entries.find_block(stream_id::max());
  delete &block;
}

bool stream_key::remove(stream_id id) {
  if (!(*this)->find(id))
    return false;
  begin_change(effect::stream_remove, id);
  stream_block& block = *value().find_block(id);
  remove_from(block, block.count_below(id), 1);
  value().history.max_deleted = std::max(value().history.max_deleted, id);
  return true;
}

void stream_key::trim(std::size_t count) {
  if (count == 0)
    return;
  expect(count <= (*this)->length, "count <= length");
  begin_change(effect::stream_trim, count);
  while (count > 0) {
    stream_block& oldest = *value().blocks.at(0);
    const std::size_t removed_count = std::min(count, oldest.size());
    remove_from(oldest, 0, removed_count);
    count -= removed_count;
  }
}

void stream_key::set_history(stream_id last_id, std::uint64_t entries_added,
                             stream_id max_deleted) {
  begin_change(effect::stream_set_history, last_id, entries_added, max_deleted);
  get_or_create_value().history = {last_id, std::min(entries_added, max_entries_added),
                                   max_deleted};
}

stream_group& stream_key::require_group(std::string_view name) const {
  stream_group* found = exists() ? find_by_name(value().groups, name) : nullptr;
  expect(found != nullptr, "the group exists");
  return *found;
}

void stream_key::set_group(std::string_view name, stream_id last_delivered,
                           std::int64_t entries_read) {
  expect(exists(), "the stream exists");
  begin_unwatched_change(effect::stream_set_group, name, last_delivered, entries_read);
  stream& entries = value();
  stream_group& changed = get_or_create_by_name(entries.groups, name, entries.snapshot_version);
  stream_saver::before_change(entries, changed);
  if (last_delivered < changed.position.last_delivered)
    entries.advance_revision();
  changed.position = {last_delivered, entries_read};
}

void stream_key::remove_group(std::string_view name) {
  require_group(name);
  auto garbage_stream = std::make_unique<stream>(); // Frees the group incrementally.
  begin_unwatched_change(effect::stream_remove_group, name);
  stream& entries = value();
  auto group_node = entries.groups.extract(entries.groups.find(name));
  if (entries.saver != nullptr)
    static_cast<stream_saver*>(entries.saver)->adopt(group_node);
  garbage_stream->groups.insert(std::move(group_node));
  context().garbage.discard(std::move(garbage_stream));
  entries.advance_revision();
}

void stream_key::set_consumer(std::string_view group_name, std::string_view name,
                              std::int64_t seen_ms, std::int64_t active_ms) {
  stream_group& consumer_group = require_group(group_name);
  begin_unwatched_change(effect::stream_set_consumer, group_name, name, seen_ms, active_ms);
  stream_consumer& changed =
      get_or_create_by_name(consumer_group.consumers, name, value().snapshot_version);
  stream_saver::before_change(value(), consumer_group, changed);
  changed.seen_ms = seen_ms;
  changed.active_ms = active_ms;
}

const stream_consumer& stream_key::touch_consumer(std::string_view group_name,
                                                  std::string_view name, std::int64_t now_ms) {
  stream_group& consumer_group = require_group(group_name);
  if (stream_consumer* existing = find_by_name(consumer_group.consumers, name)) {
    stream_saver::before_change(value(), consumer_group, *existing);
    existing->seen_ms = now_ms;
    return *existing;
  }
  set_consumer(group_name, name, now_ms, stream_consumer::never);
  notify(event_class::stream, "xgroup-createconsumer");
  return require_consumer(consumer_group, name);
}

void stream_key::remove_consumer(std::string_view group_name, std::string_view name) {
  stream_group& consumer_group = require_group(group_name);
  stream_consumer& consumer = require_consumer(consumer_group, name);
  begin_unwatched_change(effect::stream_remove_consumer, group_name, name);
  const stream& entries = value();
  stream_saver::before_change(entries, consumer_group, consumer);
  consumer.pending.for_each([&](pending_entry* item) {
    stream_saver::before_change(entries, consumer_group, *item);
    consumer_group.pending.erase(item);
    delete item;
  });
  consumer_group.consumers.erase(consumer_group.consumers.find(name));
}

void stream_key::deliver(std::string_view group_name, std::string_view consumer_name,
                         std::int64_t time_ms, std::uint64_t deliveries,
                         std::span<const stream_id> ids) {
  stream_group& consumer_group = require_group(group_name);
  stream_consumer& receiver = require_consumer(consumer_group, consumer_name);
  if (ids.empty())
    return;
  begin_unwatched_change(effect::stream_deliver, group_name, consumer_name, time_ms, deliveries,
                         ids);
  const stream& entries = value();
  const bool all_new =
      consumer_group.pending.count_below(ids.front()) == consumer_group.pending.size();
  for (const stream_id id : ids) {
    pending_entry* old = all_new ? nullptr : consumer_group.pending.find(id);
    if (old != nullptr)
      stream_saver::before_change(entries, consumer_group, *old);
    pending_entry& item = consumer_group.assign(id, old, receiver);
    item.delivered_ms = time_ms;
    item.deliveries = deliveries;
    item.snapshot_version = entries.snapshot_version;
  }
}

std::size_t stream_key::acknowledge(std::string_view group_name, std::span<const stream_id> ids) {
  stream_group& consumer_group = require_group(group_name);
  id_tree<pending_entry>& pending = consumer_group.pending;
  while (!ids.empty() && pending.find(ids.front()) == nullptr)
    ids = ids.subspan(1);
  if (ids.empty())
    return 0;
  begin_unwatched_change(effect::stream_acknowledge, group_name, ids);
  const stream& entries = value();
  const std::size_t before = pending.size();
  // The lookahead shrinks when the ids do not form runs.
  for (std::size_t lookahead = ids.size(); !ids.empty();) {
    const std::size_t rank = pending.count_below(ids.front());
    const std::size_t run =
        count_pending_run(pending, rank, ids.first(std::min(lookahead, ids.size())));
    if (run > 0) {
      pending_entry* first = pending.at(rank);
      id_tree<pending_entry>& owner_pending = first->owner->pending;
      owner_pending.erase_ranks(owner_pending.get_rank(first), run, [&](pending_entry* item) {
        stream_saver::before_change(entries, consumer_group, *item);
      });
      pending.erase_ranks(rank, run, std::default_delete<pending_entry>{});
    }
    ids = ids.subspan(std::max<std::size_t>(run, 1));
    lookahead = 2 * run + 1;
  }
  return before - pending.size();
}

} // namespace troupe
