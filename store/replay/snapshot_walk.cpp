#include "store/replay/snapshot_walk.hpp"

#include "store/types/hash_key.hpp"
#include "store/types/list_key.hpp"
#include "store/types/set_key.hpp"
#include "store/types/zset_key.hpp"

namespace troupe {

namespace {

/// Bounds a slice in which there is little left to save.
constexpr int max_steps_per_slice = 16;

} // namespace

snapshot_walk::snapshot_walk(dataset& data, const term_history& history)
    : context_(data.context()) {
  for (const term& past_term : history.terms())
    past_term.write_to(out_);
  for (const auto& [name, source] : data.libraries())
    out_.write_global(effect::library_set, std::string_view{name}, std::string_view{source});
  for (std::uint32_t index = 0; index < data.database_count(); ++index) {
    database& db = data.db(index);
    db.begin_snapshot();
    if (!db.entries().empty())
      tables_.push_back({index, &db.entries()});
  }
  if (context_.last_job > 0)
    out_.write_global(effect::job_counters, context_.last_job, context_.last_token);
  // A tool such as `repair` has no clock, and saves the reading that it has loaded.
  if (context_.now != store_time{})
    out_.write_clock_reading({context_.now, context_.clock.get_wall_offset()});
  else if (context_.clock.logged)
    out_.write_clock_reading(*context_.clock.logged);
  context_.generation = !context_.generation;
  context_.snapshot = this;
}

snapshot_walk::~snapshot_walk() {
  context_.snapshot = nullptr;
  while (!values_.empty())
    finish_value();
  for (unsaved_table& table : tables_)
    if (table.owned)
      context_.garbage.discard(std::move(table.owned));
}

void snapshot_walk::save(entry& item, std::uint32_t db) {
  const key_writer write{out_, {db, item.name(), hash_name(item.name())}};
  item.set_generation(context_.generation);
  if (heap_value* value = item.heap()) {
    value->saver =
        values_.emplace_back(value, value->start_saving(write), item.expiry()).saver.get();
    return;
  }
  switch (item.type()) {
  case value_type::string:
    return write(effect::string_assign, item.payload(), item.expiry());
  case value_type::list:
    list_key::save_packed(item.payload(), write);
    break;
  case value_type::hash:
    hash_key::save_packed(item.payload(), write);
    break;
  case value_type::set:
    set_key::save_packed(item.payload(), write);
    break;
  case value_type::zset:
    zset_key::save_packed(item.payload(), write);
    break;
  case value_type::stream:
  case value_type::queue: // Never packed.
    break;
  }
  if (item.expires())
    write(effect::set_expiry, item.expiry());
}

void snapshot_walk::adopt(std::unique_ptr<hash_table<entry>>& table) {
  if (const auto found = std::ranges::find(tables_, table.get(), &unsaved_table::entries);
      found != tables_.end())
    found->owned = std::move(table);
}

bool snapshot_walk::advance(std::size_t bytes) {
  const std::size_t byte_limit = saved_bytes() + bytes;
  for (int steps = 0; steps < max_steps_per_slice && saved_bytes() < byte_limit;) {
    if (values_.empty() && tables_.empty())
      break;
    if (values_.empty()) {
      walk_segment(byte_limit);
      ++steps;
    } else if (const unsaved_value& next = values_.front(); next.saver->save_until(byte_limit)) {
      if (next.expiry)
        next.saver->write(effect::set_expiry, next.expiry);
      finish_value();
    } else {
      ++steps;
    }
  }
  return values_.empty() && tables_.empty();
}

void snapshot_walk::walk_segment(std::size_t byte_limit) {
  unsaved_table& table = tables_.front();
  bool complete = true;
  const std::uint64_t next = table.entries->visit_segment(next_hash_, [&](entry* item) {
    if (item->generation() == context_.generation)
      return;
    complete &= saved_bytes() < byte_limit;
    if (complete)
      save(*item, table.db);
  });
  if (!complete || (next_hash_ = next) != 0)
    return;
  if (table.owned)
    context_.garbage.discard(std::move(table.owned));
  tables_.pop_front();
}

void snapshot_walk::finish_value() {
  auto [value, saver, expiry] = std::move(values_.front());
  values_.pop_front();
  value->saver = nullptr;
  std::array garbage{std::move(saver->orphan), std::move(saver->scratch)};
  saver.reset();
  for (std::unique_ptr<heap_value>& removed : garbage)
    if (removed)
      context_.garbage.discard(std::move(removed));
}

output_buffer snapshot_walk::take() {
  out_.end_record();
  return std::move(out_.output);
}

} // namespace troupe
