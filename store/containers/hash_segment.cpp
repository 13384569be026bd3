#include "store/containers/hash_segment.hpp"

#include "store/base/memory.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::size_t get_segment_bytes(std::size_t bucket_count) {
  return sizeof(hash_segment) + bucket_count * sizeof(hash_bucket);
}

} // namespace

hash_segment* hash_segment::make(std::size_t items, std::uint8_t depth) {
  // Growing by one size class at a time keeps the load factor near 75%.
  const std::size_t min_bucket_count = std::min<std::size_t>(items * 5 / 32 + 1, max_buckets);
  const std::size_t bytes = allocation_size(get_segment_bytes(min_bucket_count));
  const auto count = static_cast<std::uint32_t>(bytes / sizeof(hash_bucket) - 1);
  auto* segment = new (allocate(bytes)) hash_segment{.bucket_count = count, .depth = depth};
  std::memset(segment->buckets(), 0, count * sizeof(hash_bucket));
  return segment;
}

void hash_segment::destroy(hash_segment* segment) noexcept {
  deallocate(segment, segment->get_size_bytes());
}

void hash_segment::insert(std::uint16_t tag, void* item) {
  for (std::uint32_t index = get_home_index(tag, bucket_count);; index = get_next_index(index)) {
    hash_bucket& bucket = buckets()[index];
    if (const auto empty_slots = bucket.match(0)) {
      const unsigned slot = hash_bucket::get_first_slot(empty_slots);
      bucket.tags[slot] = tag;
      bucket.set_item(slot, item);
      ++size;
      return;
    }
  }
}

void hash_segment::remove(hash_bucket* bucket, unsigned slot) {
  --size;
  const auto distance = [this](std::uint32_t from, std::uint32_t to) {
    return to >= from ? to - from : to + bucket_count - from;
  };
  // Backward-shift deletion: while the empty slot interrupts a run of full buckets, move back an
  // item whose probe sequence passed it.
  auto empty_index = static_cast<std::uint32_t>(bucket - buckets());
  bool in_run = bucket->match(0) == 0;
  bucket->tags[slot] = 0;
  for (std::uint32_t index = get_next_index(empty_index); in_run && index != empty_index;
       index = get_next_index(index)) {
    hash_bucket& next_bucket = buckets()[index];
    in_run = next_bucket.match(0) == 0;
    for (unsigned candidate = 0; candidate < hash_bucket::slots; ++candidate) {
      const std::uint16_t tag = next_bucket.tags[candidate];
      if (tag != 0 &&
          distance(get_home_index(tag, bucket_count), index) >= distance(empty_index, index)) {
        buckets()[empty_index].tags[slot] = tag;
        buckets()[empty_index].set_item(slot, next_bucket.item(candidate));
        next_bucket.tags[candidate] = 0;
        empty_index = index;
        slot = candidate;
        break;
      }
    }
  }
}

} // namespace troupe
