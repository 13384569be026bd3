#include "store/types/stream_saver.hpp"

namespace troupe {

namespace {

/// Bounds the duration of a slice that mostly skips parts that are already saved.
constexpr std::size_t max_stream_steps_per_slice = 2048;

} // namespace

stream_saver::stream_saver(const key_writer& key, stream& saved) : value_saver(key), saved_(saved) {
  scratch = std::make_unique<stream>();
  write(effect::stream_set_history, saved.history.last_id, saved.history.entries_added,
        saved.history.max_deleted);
}

void stream_saver::adopt(name_map<stream_group>::node_type& group) {
  group = std::move(get_removed_groups().insert(std::move(group)).node);
}

void stream_saver::save(stream_block& block) {
  if (!try_mark_saved(block.snapshot_version))
    return;
  std::vector<stream_id> ids;
  std::vector<std::size_t> widths;
  std::vector<std::string_view> fields;
  for (std::size_t index = 0; index < block.size(); ++index) {
    const stream_entry item = block.at(index);
    ids.push_back(item.id);
    widths.push_back(item.width());
    item.for_each_string([&](std::string_view text) { fields.push_back(text); });
  }
  write(effect::stream_restore, std::span<const stream_id>{ids},
        std::span<const std::size_t>{widths}, stream_fields{fields});
}

void stream_saver::save(stream_group& group) {
  if (try_mark_saved(group.snapshot_version))
    write(effect::stream_set_group, group.name, group.position.last_delivered,
          group.position.entries_read);
}

void stream_saver::save(stream_group& group, stream_consumer& consumer) {
  save(group);
  if (try_mark_saved(consumer.snapshot_version))
    write(effect::stream_set_consumer, group.name, consumer.name, consumer.seen_ms,
          consumer.active_ms);
}

void stream_saver::save(stream_group& group, pending_entry& item) {
  if (!try_mark_saved(item.snapshot_version))
    return;
  save(group, *item.owner);
  write(effect::stream_deliver, group.name, item.owner->name, item.delivered_ms, item.deliveries,
        std::span<const stream_id>{&item.id, 1});
}

bool stream_saver::try_consume_step() {
  if (remaining_steps_ == 0 || write.out.output.size() >= target_bytes_)
    return false;
  --remaining_steps_;
  return true;
}

template <class Item, class... Owner>
bool stream_saver::walk(const id_tree<Item>& items, Owner&... owner) {
  for (std::size_t rank = items.count_below(next_.id); rank < items.size(); ++rank) {
    Item& item = *items.at(rank);
    next_.id = item.id;
    if (!try_consume_step())
      return false;
    save(owner..., item);
  }
  return true;
}

bool stream_saver::walk(name_map<stream_group>& groups) {
  for (auto position = groups.lower_bound(std::string_view{next_.group}); position != groups.end();
       ++position) {
    stream_group& group = position->second;
    if (group.name != next_.group)
      next_ = {.group = std::string{group.name}};
    if (!try_consume_step())
      return false;
    save(group);
    for (auto consumer = group.consumers.lower_bound(std::string_view{next_.consumer});
         !next_.consumers_done && consumer != group.consumers.end(); ++consumer) {
      next_.consumer = consumer->second.name;
      if (!try_consume_step())
        return false;
      save(group, consumer->second);
    }
    next_.consumers_done = true;
    if (!walk(group.pending, group))
      return false;
  }
  return true;
}

bool stream_saver::save_until(std::size_t size) {
  target_bytes_ = size;
  remaining_steps_ = max_stream_steps_per_slice;
  const auto enter_stage = [&](stage next_stage) {
    stage_ = next_stage;
    next_ = {};
  };
  if (stage_ == stage::blocks && walk(saved_.blocks))
    enter_stage(stage::groups);
  if (stage_ == stage::groups && walk(saved_.groups))
    enter_stage(stage::removed_groups);
  if (stage_ == stage::removed_groups && walk(get_removed_groups()))
    enter_stage(stage::done);
  return stage_ == stage::done;
}

} // namespace troupe
