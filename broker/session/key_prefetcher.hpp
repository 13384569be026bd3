#pragma once

#include "broker/protocol/request_batch.hpp"
#include "store/keys/database.hpp"

#include <array>

namespace troupe {

/// Prefetches the memory of commands shortly before they run, across all the clients of a round. A
/// lookup is a chain of cache misses: bucket, entry, and for a member its bucket and node. Each is
/// prefetched some commands after the previous one, so no command stalls on its own.
class key_prefetcher {
public:
  void clear() {
    upcoming_.clear();
    reached_ = {};
  }

  /// Adds a batch's requests from `first` on, and returns the index of the first of them. The batch
  /// must be valid until they have run or been skipped.
  std::size_t add(const database& db, const request_batch& batch, std::size_t first);

  /// The request with this index is about to run.
  void advance_to(std::size_t number);

private:
  enum stage : std::uint8_t { bucket, key_entry, member_bucket, member_node };

  struct upcoming {
    const database* db;
    const std::string_view* args;
    const request_batch::request* request;
  };

  template <stage Stage>
  void advance(std::size_t number);

  std::vector<upcoming> upcoming_;
  std::array<std::size_t, 4> reached_{}; // By stage.
  bool any_member_ = false;
};

} // namespace troupe
