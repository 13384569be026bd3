#include "broker/access/denial_log.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::ptrdiff_t duplicate_search_depth = 10;
constexpr std::chrono::seconds duplicate_window{60};

} // namespace

void denial_log::add(entry new_entry, std::size_t max_entries) {
  ++counts[static_cast<std::size_t>(new_entry.reason)];
  const auto end = entries_.begin() + std::min(std::ssize(entries_), duplicate_search_depth);
  const auto duplicate = std::find_if(entries_.begin(), end, [&](const entry& existing) {
    return existing.reason == new_entry.reason && existing.context == new_entry.context &&
           existing.object == new_entry.object && existing.user_name == new_entry.user_name &&
           new_entry.created - existing.updated <= duplicate_window;
  });
  if (duplicate == end) {
    new_entry.id = next_id_++;
  } else {
    new_entry.id = duplicate->id;
    new_entry.created = duplicate->created;
    new_entry.count += duplicate->count;
    entries_.erase(duplicate);
  }
  entries_.push_front(std::move(new_entry));
  while (entries_.size() > max_entries)
    entries_.pop_back();
}

} // namespace troupe
