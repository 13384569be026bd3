#pragma once

#include "store/base/memory.hpp"
#include "store/base/random.hpp"
#include "store/containers/hash_segment.hpp"

#include <absl/functional/function_ref.h>

#include <vector>

namespace troupe {

class relocator;

/// The untyped core of `hash_table`: extendible hashing. The first bits of a hash choose a
/// segment, and segments grow, split, shrink and merge one at a time, so no change moves more than
/// a thousand items.
class hash_index {
public:
  /// The location of an item. Valid until the next insertion or removal.
  struct position {
    hash_bucket* bucket = nullptr;
    unsigned slot = 0;
  };
  using visitor = absl::FunctionRef<void(void*)>;

  explicit hash_index(std::uint64_t (*hash_item)(const void* item));
  hash_index(const hash_index&) = delete;
  hash_index& operator=(const hash_index&) = delete;
  ~hash_index();

  std::size_t size() const { return size_; }

  template <class Matches>
  [[gnu::always_inline]] position find(std::uint64_t hash, Matches&& matches) const {
    const route entry = routes_[get_route_index(hash)];
    const std::uint16_t tag = hash_segment::get_tag(hash);
    for (std::uint32_t index = hash_segment::get_home_index(tag, entry.bucket_count());;) {
      hash_bucket* bucket = entry.segment()->buckets() + index;
      for (auto found = bucket->match(tag); found != 0; found &= found - 1) {
        const unsigned slot = hash_bucket::get_first_slot(found);
        if (matches(bucket->item(slot))) [[likely]]
          return {bucket, slot};
      }
      if (bucket->match(0) != 0)
        return {};
      index = index + 1 == entry.bucket_count() ? 0 : index + 1;
    }
  }

  void prefetch(std::uint64_t hash) const {
    const route entry = routes_[get_route_index(hash)];
    const hash_bucket* home_bucket =
        entry.segment()->buckets() +
        hash_segment::get_home_index(hash_segment::get_tag(hash), entry.bucket_count());
    prefetch_address(home_bucket);
    prefetch_address(home_bucket + 1);
  }

  /// Reserves capacity, so that the next insertion with `hash` cannot throw.
  void reserve(std::uint64_t hash) {
    while (get_segment(hash)->is_overloaded()) [[unlikely]]
      grow(hash);
  }
  void reserve_items(std::size_t items);
  void insert(std::uint64_t hash, void* item) {
    reserve(hash);
    get_segment(hash)->insert(hash_segment::get_tag(hash), item);
    ++size_;
  }
  void erase(std::uint64_t hash, position location) noexcept;

  std::uint64_t scan(std::uint64_t cursor, std::size_t count, visitor visit) const;
  void* random_item(random_source& random) const;
  bool free_incrementally(std::size_t& budget, visitor release) noexcept;
  std::uint64_t relocate_segment(std::uint64_t hash, relocator& mover,
                                 absl::FunctionRef<void*(void*)> relocate_item);

  /// Calls `visit(segment)` on the segment that holds `hash`, which must not change the table, and
  /// returns the first hash of the next segment, or 0 after the last.
  template <class Visit>
  std::uint64_t visit_segment(std::uint64_t hash, Visit&& visit) const {
    hash_segment* segment = get_segment(hash);
    visit(*segment);
    return (hash | ~std::uint64_t{0} >> segment->depth) + 1;
  }

  hash_segment* get_segment(std::uint64_t hash) const {
    return routes_[get_route_index(hash)].segment();
  }

private:
  /// A segment pointer and its bucket count in 64 bits, so that a lookup skips the segment's
  /// header.
  class route {
  public:
    explicit route(hash_segment* to)
        : bits_(std::bit_cast<std::uint64_t>(to) << 8 | to->bucket_count) {}
    hash_segment* segment() const { return std::bit_cast<hash_segment*>(bits_ >> 8); }
    std::uint32_t bucket_count() const { return bits_ & 0xff; }

  private:
    std::uint64_t bits_;
  };

  std::size_t get_route_index(std::uint64_t hash) const { return hash >> 32 >> (32 - depth_); }
  std::size_t count_routes_to(const hash_segment* segment) const {
    return std::size_t{1} << (depth_ - segment->depth);
  }
  void install_segment(std::uint64_t hash, hash_segment* segment) noexcept;
  void rebuild(std::uint64_t hash, std::span<hash_segment* const> parts, std::uint8_t depth);
  void grow(std::uint64_t hash);
  void split(std::uint64_t hash);
  void shrink(std::uint64_t hash);

  std::vector<route, counted_allocator<route>> routes_; // One per prefix of `depth_` bits.
  std::size_t size_ = 0;
  std::uint64_t (*hash_item_)(const void*);
  std::uint32_t deepest_segment_count_ = 1; // Segments whose depth is `depth_`.
  std::uint8_t depth_ = 0;
};

} // namespace troupe
