#pragma once

#include "actors/keyspace/key_listener.hpp"
#include "broker/session/client_registry.hpp"
#include "store/base/error.hpp"
#include "store/containers/hash_table.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <map>
#include <set>
#include <span>

namespace troupe {

/// Client-side caching: records which clients may have cached which keys, and sends invalidations.
///
/// Invariant: a key is removed only after its readers have been notified.
class key_tracking final : public key_listener {
public:
  static constexpr std::size_t max_name_bytes = std::size_t{256} << 20;
  static constexpr std::size_t max_prefixes = 1024;

  key_tracking(const options& settings, event_loop& loop, keyspace_directory& keyspace,
               client_registry& registry)
      : settings_(settings), loop_(loop), keyspace_(keyspace), registry_(registry) {}
  ~key_tracking() override { clear_keys(); }

  /// Turns tracking on for a client, or adds to what it has.
  std::expected<void, error> start(client& reader, tracking_options choices);
  void stop(client& reader);

  std::size_t clients() const { return clients_.size(); }
  std::size_t keys() const { return keys_->size(); }
  std::size_t get_reader_count() const { return reader_count_; }
  std::size_t prefixes() const { return prefixes_.size(); }

  /// Invalidates and removes keys while the table exceeds its limits.
  void enforce_limit();

private:
  struct tracked_key {
    std::string_view name() const { return text; }

    std::string text;
    /// Sorted client ids. Some may have disconnected.
    absl::InlinedVector<std::uint64_t, 2> readers;
  };
  struct tracked_prefix {
    std::set<std::uint64_t> readers;
    /// The keys changed in this round, each with the one client that did it, or 0.
    std::map<std::string, std::uint64_t, std::less<>> changed;
  };

  void on_read(std::uint64_t client_id, std::string_view name) override;
  void on_change(std::uint64_t client_id, std::string_view name) override;
  void on_flush() override;

  void invalidate(std::uint64_t writer_id, std::string_view name);
  void record_prefix_change(std::uint64_t writer_id, std::string_view name);
  void broadcast();
  /// No names means all keys.
  void send_invalidation(client& reader, std::span<const std::string_view> names);
  void release(tracked_key* removed);
  void clear_keys();

  const options& settings_;
  event_loop& loop_;
  keyspace_directory& keyspace_;
  client_registry& registry_;
  absl::flat_hash_map<std::uint64_t, client*> clients_;
  std::unique_ptr<hash_table<tracked_key>> keys_ = std::make_unique<hash_table<tracked_key>>();
  std::size_t reader_count_ = 0;
  std::size_t name_bytes_ = 0;
  std::map<std::string, tracked_prefix, std::less<>> prefixes_;
  /// How many prefixes have each length, so that a change looks up few of them.
  std::map<std::size_t, std::size_t> prefix_lengths_;
  std::vector<std::string> changed_prefixes_;
};

} // namespace troupe
