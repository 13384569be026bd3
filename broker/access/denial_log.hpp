#pragma once

#include "broker/access/selector.hpp"
#include "store/base/clock.hpp"

#include <array>
#include <deque>

namespace troupe {

/// The entries of ACL LOG: the latest denials, newest first. Duplicates share an entry.
class denial_log {
public:
  /// The limit on an entry's key or channel name, and on its client description.
  static constexpr std::size_t max_text_bytes = 1024;

  struct entry {
    denial::kind reason;
    /// "toplevel", "multi" or "lua".
    std::string_view context;
    std::string object;
    std::string user_name;
    std::string client_info;
    store_time created;
    store_time updated = created;
    std::uint64_t count = 1;
    std::uint64_t id = 0;
  };

  void add(entry new_entry, std::size_t max_entries);
  void clear() { entries_.clear(); }
  const std::deque<entry>& entries() const { return entries_; }

  /// The number of denials, indexed by `denial::kind`.
  std::array<std::uint64_t, 4> counts{};

private:
  std::deque<entry> entries_;
  std::uint64_t next_id_ = 0;
};

} // namespace troupe
