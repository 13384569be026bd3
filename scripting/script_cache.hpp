#pragma once

#include "scripting/sandbox.hpp"

#include <absl/container/flat_hash_map.h>

#include <list>

namespace troupe {

std::string sha1_hex(std::string_view bytes);

/// Compiled scripts, indexed by SHA-1 and by source. Scripts from SCRIPT LOAD are pinned until
/// `clear`. Scripts added only by EVAL are evicted in LRU order.
class script_cache {
public:
  static constexpr std::size_t max_evictable_scripts = 500;
  static constexpr std::size_t max_evictable_bytes = std::size_t{32} << 20;

  enum class retention : bool { evictable, pinned };

  explicit script_cache(sandbox& lua) : lua_(lua) {}

  /// The script with this source, compiled now if it is new. Valid until the next `add`.
  std::expected<const callable*, error> add(std::string_view source, retention policy);
  /// Finds a script by SHA-1, ignoring case. Returns null if there is none.
  const callable* find(std::string_view sha1);
  void clear();

  std::size_t size() const { return by_sha1_.size(); }
  std::uint64_t evictions() const { return evictions_; }

private:
  struct cache_entry {
    std::string source;
    callable script;
    bool evictable = true;
  };
  using entry_iterator = std::list<cache_entry>::iterator;
  using index = absl::flat_hash_map<std::string_view, entry_iterator>;

  std::expected<entry_iterator, error> compile(std::string_view source);
  const callable* mark_used(entry_iterator found);
  void evict_oldest();

  sandbox& lua_;
  std::list<cache_entry> evictable_; // The most recently used last.
  std::list<cache_entry> pinned_;
  index by_sha1_;
  index by_source_;
  std::size_t evictable_bytes_ = 0;
  std::uint64_t evictions_ = 0;
};

} // namespace troupe
