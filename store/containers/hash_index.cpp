#include "store/containers/hash_index.hpp"

#include "store/base/expect.hpp"
#include "store/base/relocator.hpp"

#include <algorithm>
#include <memory>

namespace troupe {

namespace {

constexpr std::uint8_t max_depth = 31;
constexpr std::uint32_t merge_below_items = 384;

using segment_ptr =
    std::unique_ptr<hash_segment,
                    decltype([](hash_segment* segment) { hash_segment::destroy(segment); })>;

/// Fills a new segment. Tracks each bucket's item count, because reloading a bucket that was just
/// written causes a store-forwarding stall.
class segment_filler {
public:
  explicit segment_filler(hash_segment& empty) : segment_(empty) {}

  void insert(std::uint16_t tag, void* item) {
    std::uint32_t index = hash_segment::get_home_index(tag, segment_.bucket_count);
    while (used_[index] == hash_bucket::slots)
      index = segment_.get_next_index(index);
    hash_bucket& bucket = segment_.buckets()[index];
    bucket.tags[used_[index]] = tag;
    bucket.set_item(used_[index]++, item);
    ++segment_.size;
  }

private:
  hash_segment& segment_;
  std::array<std::uint8_t, hash_segment::max_buckets> used_{};
};

/// Returns the hash bit that distinguishes a segment of `depth` from its sibling.
constexpr std::uint64_t get_sibling_bit(std::uint8_t depth) {
  return std::uint64_t{1} << (64 - depth);
}

/// A scan position: a segment, its depth at the time, and the first unvisited tag. It fits in 53
/// bits, because some clients store cursors as doubles.
struct scan_cursor {
  explicit scan_cursor(std::uint64_t bits)
      : hash(bits >> 21 << 32), depth(bits >> 16 & 31), tag(bits & 0xffff) {}
  std::uint64_t encode() const { return hash >> 32 << 21 | depth << 16 | tag; }

  std::uint64_t hash;
  std::uint32_t depth;
  std::uint32_t tag;
};

} // namespace

hash_index::hash_index(std::uint64_t (*hash_item)(const void*)) : hash_item_(hash_item) {
  routes_.reserve(1);
  routes_.emplace_back(hash_segment::make(0, 0));
}

hash_index::~hash_index() {
  for (std::size_t index = 0; index < routes_.size();) {
    hash_segment* segment = routes_[index].segment();
    index += count_routes_to(segment);
    hash_segment::destroy(segment);
  }
}

void hash_index::install_segment(std::uint64_t hash, hash_segment* segment) noexcept {
  const std::size_t count = count_routes_to(segment);
  std::fill_n(&routes_[get_route_index(hash) & ~(count - 1)], count, route{segment});
}

void hash_index::rebuild(std::uint64_t hash, std::span<hash_segment* const> parts,
                         std::uint8_t depth) {
  std::size_t items = 0;
  for (const hash_segment* part : parts)
    items += part->size;
  hash_segment* merged = hash_segment::make(items, depth);
  segment_filler filler{*merged};
  for (hash_segment* part : parts) {
    part->for_each([&](std::uint16_t tag, void* item) { filler.insert(tag, item); });
    merged->deadline = std::min(merged->deadline, part->deadline);
    hash_segment::destroy(part);
  }
  install_segment(hash, merged);
}

void hash_index::reserve_items(std::size_t items) {
  constexpr std::size_t max_items_per_segment = 720;
  if (depth_ > 0 || items <= size_)
    return;
  const auto depth = static_cast<std::uint8_t>(std::bit_width((items - 1) / max_items_per_segment));
  std::vector<segment_ptr> segments(std::size_t{1} << depth);
  decltype(routes_) routes;
  routes.reserve(segments.size());
  for (segment_ptr& segment : segments) {
    // In the worst case, one segment receives all existing items.
    segment.reset(hash_segment::make(std::max(size_, (items >> depth) * 9 / 8), depth));
    routes.emplace_back(segment.get());
  }
  const segment_ptr old{routes_[0].segment()};
  routes_ = std::move(routes);
  depth_ = depth;
  deepest_segment_count_ = segments.size();
  for (segment_ptr& segment : segments)
    segment.release()->deadline = old->deadline;
  old->for_each(
      [&](std::uint16_t tag, void* item) { get_segment(hash_item_(item))->insert(tag, item); });
}

void hash_index::grow(std::uint64_t hash) {
  hash_segment* segment = get_segment(hash);
  if (segment->bucket_count < hash_segment::max_buckets)
    rebuild(hash, {&segment, 1}, segment->depth);
  else
    split(hash);
}

void hash_index::split(std::uint64_t hash) {
  hash_segment* original = get_segment(hash);
  expect(original->depth < max_depth, "segment depth < max_depth");
  const std::uint8_t depth = original->depth + 1;
  const std::uint64_t bit = get_sibling_bit(depth);

  std::array<std::uint64_t, std::size_t{hash_segment::max_buckets} * hash_bucket::slots> hashes;
  std::size_t visited_count = 0;
  std::size_t high_count = 0;
  const prefetched_items items{*original};
  items.for_each([&](void* item) {
    hashes[visited_count] = hash_item_(item);
    high_count += (hashes[visited_count++] & bit) != 0 ? 1 : 0;
  });
  std::array halves{segment_ptr{hash_segment::make(visited_count - high_count, depth)},
                    segment_ptr{}};
  halves[1].reset(hash_segment::make(high_count, depth));

  if (depth > depth_) {
    decltype(routes_) doubled;
    doubled.reserve(routes_.size() * 2);
    for (const route entry : routes_)
      doubled.insert(doubled.end(), {entry, entry});
    routes_ = std::move(doubled);
    depth_ = depth;
    deepest_segment_count_ = 0;
  }
  visited_count = 0;
  std::array fillers{segment_filler{*halves[0]}, segment_filler{*halves[1]}};
  items.for_each([&](void* item) {
    const std::uint64_t item_hash = hashes[visited_count++];
    fillers[(item_hash & bit) != 0 ? 1 : 0].insert(hash_segment::get_tag(item_hash), item);
  });
  halves[0]->deadline = halves[1]->deadline = original->deadline;
  install_segment(hash & ~bit, halves[0].release());
  install_segment(hash | bit, halves[1].release());
  if (depth == depth_)
    deepest_segment_count_ += 2;
  hash_segment::destroy(original);
}

void hash_index::shrink(std::uint64_t hash) {
  hash_segment* segment = get_segment(hash);
  while (segment->depth > 0) {
    const std::uint8_t depth = segment->depth;
    hash_segment* sibling = get_segment(hash ^ get_sibling_bit(depth));
    if (sibling->depth != depth || segment->size + sibling->size >= merge_below_items)
      break;
    rebuild(hash, std::array{segment, sibling}, depth - 1);
    segment = get_segment(hash);
    if (depth == depth_ && (deepest_segment_count_ -= 2) == 0) {
      --depth_;
      const std::size_t half = routes_.size() / 2;
      for (std::size_t index = 0; index < half; ++index) {
        routes_[index] = routes_[2 * index];
        deepest_segment_count_ += routes_[index].segment()->depth == depth_;
      }
      routes_.erase(routes_.begin() + static_cast<std::ptrdiff_t>(half), routes_.end());
      routes_.shrink_to_fit();
    }
  }
  if (segment->is_underloaded() && segment->bucket_count > 3)
    rebuild(hash, {&segment, 1}, segment->depth);
}

void hash_index::erase(std::uint64_t hash, position location) noexcept {
  hash_segment* segment = get_segment(hash);
  segment->remove(location.bucket, location.slot);
  --size_;
  if (segment->is_underloaded() && (segment->bucket_count > 3 || segment->depth > 0)) [[unlikely]] {
    try {
      shrink(hash);
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): shrinking is optional.
    }
  }
}

std::uint64_t hash_index::scan(std::uint64_t cursor, std::size_t count, visitor visit) const {
  scan_cursor state{cursor};
  for (std::size_t visited_count = 0; visited_count < count;) {
    const std::uint64_t next = visit_segment(state.hash, [&](hash_segment& segment) {
      // A merge adds items below the current tag, so the segment is restarted. After a split, both
      // halves are scanned from that tag or earlier. Both cases may repeat items but never skip
      // one.
      if (segment.depth < state.depth)
        state.tag = 0;
      state.depth = segment.depth;
      state.hash &= ~(~std::uint64_t{0} >> segment.depth);
      const std::uint32_t buckets = segment.bucket_count;
      std::uint32_t home_index = hash_segment::get_home_index(state.tag, buckets);
      prefetched_items found;
      for (; home_index < buckets && visited_count + found.size() < count; ++home_index) {
        const std::uint32_t end_tag = ((home_index + 1) * 0x10000 + buckets - 1) / buckets;
        for (std::uint32_t probe = home_index;; probe = segment.get_next_index(probe)) {
          const hash_bucket& bucket = segment.buckets()[probe];
          found.add(bucket, std::max(state.tag, 1U), end_tag);
          if (bucket.match(0) != 0)
            break;
        }
        state.tag = end_tag;
      }
      found.for_each(visit);
      visited_count += found.size();
    });
    if (state.tag > 0xffff) {
      if (next == 0)
        return 0;
      state = scan_cursor{next >> 32 << 21};
    }
  }
  return state.encode();
}

void* hash_index::random_item(random_source& random) const {
  // Rejection sampling: pick a slot uniformly from all segments, and retry if it is empty.
  const std::uint64_t buckets = depth_ == 0 ? routes_[0].bucket_count() : hash_segment::max_buckets;
  const std::uint64_t slots = buckets * hash_bucket::slots;
  for (;;) {
    const std::uint64_t sample = random.next_below(routes_.size() * slots);
    const std::size_t route_index = sample & (routes_.size() - 1);
    const std::size_t bucket = (sample >> depth_) / hash_bucket::slots;
    const unsigned slot = (sample >> depth_) % hash_bucket::slots;
    hash_segment* segment = routes_[route_index].segment();
    if (bucket < segment->bucket_count && (route_index & (count_routes_to(segment) - 1)) == 0 &&
        segment->buckets()[bucket].tags[slot] != 0)
      return segment->buckets()[bucket].item(slot);
  }
}

std::uint64_t hash_index::relocate_segment(std::uint64_t hash, relocator& mover,
                                           absl::FunctionRef<void*(void*)> relocate_item) {
  if (mover.should_move(routes_.data()))
    routes_ = decltype(routes_){routes_};
  hash_segment* old_segment = get_segment(hash);
  install_segment(hash, mover.relocate(old_segment, old_segment->get_size_bytes()));
  return visit_segment(hash, [&](hash_segment& segment) {
    segment.for_each([](std::uint16_t /*tag*/, void* item) { prefetch_address(item); });
    for (hash_bucket& bucket : segment.all_buckets())
      for (unsigned slot = 0; slot < hash_bucket::slots; ++slot)
        if (bucket.tags[slot] != 0)
          bucket.set_item(slot, relocate_item(bucket.item(slot)));
  });
}

bool hash_index::free_incrementally(std::size_t& budget, visitor release) noexcept {
  while (!routes_.empty() && budget > 0) {
    hash_segment* segment = routes_.back().segment();
    prefetched_items{*segment}.for_each(release);
    budget -= std::min<std::size_t>(budget, segment->size + 1);
    size_ -= segment->size;
    routes_.erase(routes_.end() - static_cast<std::ptrdiff_t>(count_routes_to(segment)),
                  routes_.end());
    hash_segment::destroy(segment);
  }
  return routes_.empty();
}

} // namespace troupe
