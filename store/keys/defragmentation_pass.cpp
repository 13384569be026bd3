#include "store/keys/defragmentation_pass.hpp"

#include "store/base/relocator.hpp"

namespace troupe {

bool defragmentation_pass::run_step() {
  database& db = data_.db(database_index_);
  if (!pending_names_.empty()) {
    if (const auto found = db.entries().find(pending_names_.back());
        !found || relocate_value(*found.get())) {
      pending_names_.pop_back();
      value_cursor_ = 0;
    }
  } else if (next_hash_) {
    relocate_entries(db);
  } else if (database_index_ + 1 < data_.database_count()) {
    ++database_index_;
    next_hash_ = 0;
  } else {
    return false;
  }
  return true;
}

void defragmentation_pass::relocate_entries(database& db) {
  ++db.version_;
  next_hash_ = db.contents_.entries->relocate_segment(*next_hash_, mover_, [this](entry* stored) {
    if (stored->on_heap())
      pending_names_.emplace_back(stored->name());
    // A pinned entry is also in a second table.
    return is_pinned(stored->type()) ? stored : mover_.relocate(stored, stored->get_size_bytes());
  });
  if (next_hash_ == 0)
    next_hash_.reset();
}

bool defragmentation_pass::relocate_value(entry& stored) {
  heap_value* value = stored.heap();
  if (value == nullptr || value->saver != nullptr)
    return true;
  const bool is_first_part = value_cursor_ == 0;
  value_cursor_ = value->relocate_parts(value_cursor_, mover_);
  // The object itself matters only in a small value. A queue or stream is never cheap to clone.
  if (is_first_part && value_cursor_ == 0 && !is_pinned(stored.type()) &&
      stored.type() != value_type::stream && mover_.should_move(value)) {
    store(stored.payload_data(), value->clone().release());
    delete value;
  }
  return value_cursor_ == 0;
}

} // namespace troupe
