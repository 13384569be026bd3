#pragma once

#include "store/base/error.hpp"

#include <chrono>
#include <functional>
#include <vector>

namespace troupe {

struct etcd_entry {
  bool operator==(const etcd_entry&) const = default;

  std::string key;
  std::string value;
  /// The revision of the last change; zero if the key does not exist.
  std::int64_t revision = 0;
};

/// The subset of etcd's v3 API that a replica group uses. Reads are linearizable. Each call invokes
/// `on_complete` exactly once, asynchronously, on the keyspace thread and in call order. Nothing is
/// retried, and a write that has failed may still take effect. The caller must bound the number of
/// calls in flight.
class etcd_client {
public:
  template <class Result>
  using callback = std::move_only_function<void(std::expected<Result, error>)>;

  struct swap_result {
    bool succeeded = false;
    etcd_entry current;
  };

  virtual ~etcd_client() = default;

  /// Reads a consistent snapshot of all keys that start with `prefix`, which ends with a slash.
  virtual void read_all(std::string_view prefix, callback<std::vector<etcd_entry>> on_complete) = 0;
  /// Stores `entry.value` if the key's revision equals `entry.revision`.
  virtual void compare_and_swap(const etcd_entry& entry, callback<swap_result> on_complete) = 0;
  /// The key is deleted when `lease` expires, unless `lease` is 0.
  virtual void put(std::string_view key, std::string_view value, std::int64_t lease,
                   callback<void> on_complete) = 0;
  virtual void remove(std::string_view key, callback<void> on_complete) = 0;
  virtual void grant_lease(std::chrono::seconds lifetime, callback<std::int64_t> on_complete) = 0;
  /// The result is false if `lease` has already expired.
  virtual void renew_lease(std::int64_t lease, callback<bool> on_complete) = 0;
};

} // namespace troupe
