#pragma once

#include "store/base/bytes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace troupe {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8);

/// One cache line: eight 48-bit addresses, each with 16 bits of its item's hash. Tag 0 marks an
/// empty slot.
struct hash_bucket {
  static constexpr unsigned slots = 8;
  static constexpr std::size_t address_bytes = 6;

  /// A set of slots, one bit each, which `get_first_slot` decodes.
  using matches = std::uint64_t;
  static constexpr matches all_slots = 0x0011'0011'0011'0011;

  matches match(std::uint16_t tag) const {
    constexpr std::uint64_t lanes = 0x0001'0001'0001'0001;
    constexpr std::uint64_t low = lanes * 0x7fff;
    const auto equal = [&](std::size_t first) {
      const std::uint64_t differing = load<std::uint64_t>(&tags[first]) ^ (lanes * tag);
      return ~(((differing & low) + low) | differing | low);
    };
    return equal(0) >> 15 | equal(4) >> 11;
  }

  static unsigned get_first_slot(matches found) {
    const auto bit = static_cast<unsigned>(std::countr_zero(found));
    return bit >> 4 | (bit & 4);
  }

  void* item(unsigned slot) const {
    // One load that ends with the address and starts two bytes before it.
    const char* end =
        reinterpret_cast<const char*>(this) + sizeof(tags) + (slot + 1) * address_bytes;
    return std::bit_cast<void*>(load<std::uint64_t>(end - 8) >> 16);
  }

  void set_item(unsigned slot, void* item) {
    std::memcpy(&addresses[slot * address_bytes], static_cast<void*>(&item), address_bytes);
  }

  std::array<std::uint16_t, slots> tags;
  std::array<char, slots * address_bytes> addresses;
};

/// The items whose hashes share their first `depth` bits: this header, then the buckets.
///
/// Invariant: every bucket from an item's home bucket up to its actual one is full, so a lookup
/// ends at the first bucket with an empty slot. The tag determines the home bucket, so resizing
/// never reads an item.
struct hash_segment {
  static constexpr std::uint32_t max_buckets = 127;
  static constexpr std::int64_t no_deadline = std::numeric_limits<std::int64_t>::max();

  static std::uint16_t get_tag(std::uint64_t hash) {
    const auto tag = static_cast<std::uint16_t>(hash);
    return tag != 0 ? tag : 1;
  }
  static std::uint32_t get_home_index(std::uint16_t tag, std::uint32_t bucket_count) {
    return tag * bucket_count >> 16;
  }

  /// Allocates an empty segment with spare capacity for `items`, up to `max_buckets`.
  static hash_segment* make(std::size_t items, std::uint8_t depth);
  static void destroy(hash_segment* segment) noexcept;

  std::size_t get_size_bytes() const { return sizeof(*this) + bucket_count * sizeof(hash_bucket); }
  hash_bucket* buckets() { return reinterpret_cast<hash_bucket*>(this + 1); }
  std::span<hash_bucket> all_buckets() { return {buckets(), bucket_count}; }
  std::uint32_t get_next_index(std::uint32_t bucket) const {
    return bucket + 1 == bucket_count ? 0 : bucket + 1;
  }
  bool is_overloaded() const { return size * 20 >= bucket_count * hash_bucket::slots * 17; }
  bool is_underloaded() const { return size * 4 < bucket_count * hash_bucket::slots; }

  void insert(std::uint16_t tag, void* item);
  void remove(hash_bucket* bucket, unsigned slot);

  /// Calls `visit(tag, item)` for each item.
  template <class Visit>
  void for_each(Visit&& visit) {
    for (const hash_bucket& bucket : all_buckets()) {
      for (auto used = bucket.match(0) ^ hash_bucket::all_slots; used != 0; used &= used - 1) {
        const unsigned slot = hash_bucket::get_first_slot(used);
        visit(bucket.tags[slot], bucket.item(slot));
      }
    }
  }

  std::uint32_t bucket_count;
  std::uint32_t size = 0;
  /// A lower bound on the items' deadlines. See `hash_table::record_deadline`.
  std::int64_t deadline = no_deadline;
  /// The id of the last scan that matched no item here. See `hash_table::search_segment`.
  std::uint32_t empty_scan_id = 0;
  std::uint8_t depth;
  std::array<char, 43> padding{};
};

/// Visits items of one segment with prefetching. They are collected without branches, because empty
/// slots are unpredictable.
class prefetched_items {
public:
  prefetched_items() = default;
  explicit prefetched_items(hash_segment& segment) {
    for (const hash_bucket& bucket : segment.all_buckets())
      add(bucket, 1, 0x10000);
  }

  /// Adds the items with tags in [first_tag, end_tag). `first_tag` must not be 0.
  void add(const hash_bucket& bucket, std::uint32_t first_tag, std::uint32_t end_tag) {
    std::size_t size = size_;
#pragma GCC unroll 8
    for (unsigned slot = 0; slot < hash_bucket::slots; ++slot) {
      items_[size] = bucket.item(slot);
      size += bucket.tags[slot] - first_tag < end_tag - first_tag ? 1 : 0;
    }
    size_ = size;
  }

  std::size_t size() const { return size_; }

  template <class Visit>
  void for_each(Visit&& visit) const {
    constexpr std::size_t prefetch_distance = 24;
    for (std::size_t index = 0; index < std::min(prefetch_distance, size_); ++index)
      prefetch_address(items_[index]);
    for (std::size_t index = 0; index < size_; ++index) {
      prefetch_address(items_[std::min(index + prefetch_distance, size_ - 1)]);
      visit(items_[index]);
    }
  }

private:
  std::array<void*, std::size_t{hash_segment::max_buckets} * hash_bucket::slots + 1> items_;
  std::size_t size_ = 0;
};

static_assert(sizeof(hash_bucket) == 64 && sizeof(hash_segment) == 64);

} // namespace troupe
