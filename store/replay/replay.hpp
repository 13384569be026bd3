#pragma once

#include "store/base/error.hpp"
#include "store/effects/term_history.hpp"
#include "store/keys/dataset.hpp"

#include <map>
#include <string>

namespace troupe {

/// Replaces the dataset's observer during replay. This base class sends no notifications.
class replay_observer : public key_observer {
public:
  virtual void flush(database& db, bool keep_queues) {
    keep_queues ? db.clear_unpinned() : db.clear();
  }
  virtual void swap(database& first, database& second) { first.swap_contents(second); }
  virtual void on_library_change() {}
  virtual void on_term(const term& /*next*/) {}
  virtual void after_records(reclaimer& garbage) { garbage.free_all(); }
};

/// Applies stored effects to a dataset. It never reads the clock, and no key expires meanwhile.
class replayer {
public:
  explicit replayer(dataset& data) : replayer(data, null_observer) {}
  replayer(dataset& data, replay_observer& observer) : data_(data), observer_(observer) {}

  /// Applies complete `records`, which point into `block`, and returns their count.
  std::expected<std::uint64_t, error> apply(std::string_view records, const shared_bytes& block);

  /// The blocks of a long list, which a snapshot may hold out of order.
  struct list_parts {
    std::uint64_t next = 0;
    std::map<std::uint64_t, std::vector<std::string>> pending_parts;
  };
  using partial_lists = std::map<std::pair<std::uint32_t, std::string>, list_parts>;

private:
  static inline replay_observer null_observer;

  dataset& data_;
  replay_observer& observer_;
  partial_lists lists_;
};

} // namespace troupe
