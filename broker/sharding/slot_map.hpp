#pragma once

#include "broker/sharding/key_slot.hpp"
#include "store/base/error.hpp"

#include <span>
#include <vector>

namespace troupe {

/// Which shard owns each slot. In etcd it is the value of PREFIX/slots:
///
///   {"version": 1, "ranges": [{"first": 0, "last": 8191, "shard": "a"}, ...]}
///
/// Invariant: it is empty, with version 0, or its ranges cover all slots once, in order.
class slot_map {
public:
  struct owned_range {
    bool operator==(const owned_range&) const = default;

    slot_range slots;
    std::string shard;
  };

  /// Returns version 1, with an equal range for each shard.
  static std::expected<slot_map, error> divide(std::span<const std::string> shards);
  static std::expected<slot_map, error> parse(std::string_view text);
  std::string encode() const;

  bool operator==(const slot_map&) const = default;

  bool empty() const { return ranges_.empty(); }
  std::int64_t version() const { return version_; }
  const std::vector<owned_range>& ranges() const { return ranges_; }
  std::vector<slot_range> get_ranges(std::string_view shard) const;
  /// The map must not be empty.
  const std::string& get_owner(slot_number slot) const;

private:
  std::int64_t version_ = 0;
  std::vector<owned_range> ranges_;
};

} // namespace troupe
