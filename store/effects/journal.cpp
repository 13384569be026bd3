#include "store/effects/journal.hpp"

#include <absl/container/flat_hash_map.h>

namespace troupe {

struct journal::touch_index : absl::flat_hash_map<std::uint64_t, log_position> {};

journal::journal(log_position last)
    : index_(std::make_unique<touch_index>()), last_(last), sealed_(last), written_(last),
      committed_(last) {}

journal::~journal() = default;

log_position journal::find_last_write(std::uint64_t hash) {
  if (indexed_count_ == 0)
    index_->reserve(touched_.size());
  for (; indexed_count_ < touched_.size(); ++indexed_count_)
    (*index_)[touched_[indexed_count_].first] = touched_[indexed_count_].second;
  const auto found = index_->find(hash);
  return std::max(last_global_write_, found != index_->end() ? found->second : 0);
}

log_batch journal::seal() {
  const log_position before = std::exchange(sealed_, last_);
  return {before + 1, last_ - before, effects.output.take_front(std::exchange(ended_bytes_, 0))};
}

void journal::mark_written(log_position through) {
  written_ = through;
  commit();
}

void journal::limit_commits(log_position limit) {
  limit_ = limit;
  commit();
}

void journal::commit() {
  const log_position through = std::min(written_, limit_);
  if (through <= committed_)
    return;
  committed_ = through;
  touched_.erase(touched_.begin(),
                 std::ranges::upper_bound(touched_, through, {}, &touched_key::second));
  if (std::exchange(indexed_count_, 0) > 0)
    index_->clear();
}

} // namespace troupe
