#pragma once

#include "store/containers/hash_table.hpp"
#include "store/keys/entry.hpp"

namespace troupe {

/// The database's interface to a running snapshot, which receives old data before it changes.
class snapshot_observer {
public:
  virtual ~snapshot_observer() = default;

  /// Saves an entry of the old generation. `db` is the index that its database had at the start.
  virtual void save(entry& item, std::uint32_t db) = 0;
  /// Takes a flushed table if it has unsaved entries, and otherwise leaves it.
  virtual void adopt(std::unique_ptr<hash_table<entry>>& table) = 0;
};

} // namespace troupe
