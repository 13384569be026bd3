#pragma once

#include "broker/web/command_link.hpp"

namespace troupe {

struct queue_ranking {
  struct row {
    std::string name;
    /// The value that the queues are sorted by.
    std::int64_t rank_value;
    /// The reply to QUEUE.STATS with FULL, which may be an error.
    reply_value statistics;
  };

  std::vector<row> rows;
  /// The number of matching queues, including those in `rows`.
  std::int64_t total = 0;
};

/// Finds the top `limit` queues of the link's database, by QUEUE.SCAN with `options`. It scans
/// incrementally, so other clients' commands run between its steps.
void rank_queues(const command_link::pointer& link, command_words options, std::size_t limit,
                 std::move_only_function<void(std::expected<queue_ranking, error>)> callback);

} // namespace troupe
