#include "store/containers/block_deque.hpp"

#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <deque>
#include <random>

namespace troupe::block_deque_test {

namespace {

using model = std::deque<std::string>;

model read_items(const block_deque& items, side from, std::size_t skipped = 0,
                 std::size_t limit = SIZE_MAX) {
  model result;
  const auto collect = [&](std::string_view item) {
    result.emplace_back(item);
    return result.size() < limit;
  };
  items.walk(from, skipped, collect);
  return result;
}

/// Makes the same random changes to a `block_deque` and a `std::deque`.
struct deque_pair {
  std::size_t random_below(std::size_t bound) { return random() % bound; }

  std::string make_random_item() {
    constexpr std::size_t sizes[] = {0, 1, 1, 1, 1, 1, 7, 7, 40, 127, 128, 300};
    const std::size_t size =
        random_below(200) == 0 ? 16383 + random_below(2) : sizes[random_below(std::size(sizes))];
    std::string item(size, "a\xff"[random_below(2)]);
    return item;
  }

  void apply_random_change() {
    const std::string item = make_random_item();
    const std::size_t size = expected.size();
    const std::ptrdiff_t index = random_below(size + 1);
    const std::size_t choice = random_below(20);
    if (choice < 5) {
      actual.push(side::front, item);
      expected.push_front(item);
    } else if (choice < 10) {
      actual.push(side::back, item);
      expected.push_back(item);
    } else if (choice < 13) {
      actual.insert(index, item);
      expected.insert(expected.begin() + index, item);
    } else if (choice < 16) {
      const side end = random_below(2) == 0 ? side::front : side::back;
      const std::size_t count = random_below(40) == 0 ? index : std::min(size, random_below(3));
      actual.pop(end, count);
      const auto first = end == side::front ? expected.begin() : expected.end() - count;
      expected.erase(first, first + count);
    } else if (index < std::ssize(expected) && choice < 19) {
      actual.replace(index, item);
      expected[index] = item;
    } else if (index < std::ssize(expected)) {
      const std::size_t last = index + 1 + random_below(size - index);
      actual.remove(item, index, last);
      const auto stop = expected.begin() + last;
      expected.erase(std::remove(expected.begin() + index, stop, item), stop);
    }
  }

  bool is_equal_at_random_index() {
    if (actual.size() != expected.size() || expected.empty())
      return actual.size() == expected.size();
    const std::size_t index = random_below(expected.size());
    return read_items(actual, side::front, index, 1) == model{expected[index]} &&
           read_items(actual, side::back, index, 1) == model{expected.rbegin()[index]};
  }

  block_deque actual;
  model expected;
  std::mt19937_64 random{get_test_seed()};
};

} // namespace

TEST_CASE("a block deque and its copy behave like a standard deque, and free all memory") {
  const auto limits =
      GENERATE(block_limits{64, SIZE_MAX}, block_limits{512, SIZE_MAX},
               block_limits{8192, SIZE_MAX}, block_limits{8192, 1}, block_limits{8192, 5});
  CAPTURE(get_test_seed(), limits.bytes, limits.items);
  const std::int64_t before = allocated_bytes;
  {
    deque_pair deques{block_deque{limits}};
    for (int round = 0; round < 100; ++round) {
      for (int step = 0; step < 200; ++step) {
        deques.apply_random_change();
        if (!deques.is_equal_at_random_index())
          FAIL("the deque differs from the model at round " << round << ", step " << step);
      }
      REQUIRE(read_items(deques.actual, side::front) == deques.expected);
      REQUIRE(read_items(block_deque{deques.actual}, side::back) ==
              model(deques.expected.rbegin(), deques.expected.rend()));
      REQUIRE(deques.actual.block_count() >= deques.expected.size() / limits.items);
    }
  }
  CHECK(allocated_bytes == before);
}

TEST_CASE("a queue of steady length holds a steady amount of memory") {
  const std::size_t length = GENERATE(1, 30, 5000);
  block_deque queue{{8192, SIZE_MAX}};
  const std::string item(64, 'x');
  for (std::size_t i = 0; i < length; ++i)
    queue.push(side::front, item);
  const auto count_memory_changes = [&] {
    int changes = 0;
    for (int i = 0; i < 20000; ++i) {
      const std::int64_t before = allocated_bytes;
      i % 2 == 0 ? queue.push(side::front, item) : queue.pop(side::back, 1);
      changes += allocated_bytes != before ? 1 : 0;
    }
    return changes;
  };
  count_memory_changes();
  CHECK(count_memory_changes() == 0);
}

TEST_CASE("a block deque's memory is proportional to its contents") {
  const std::int64_t before = allocated_bytes;
  block_deque items{{1024, SIZE_MAX}};
  for (int i = 0; i < 50000; ++i)
    items.push(side::back, i % 50 == 0 ? "kept....." : "removed..");
  const std::size_t blocks = items.block_count();
  CHECK(blocks >= 50000 * 11 / 1024);
  CHECK(allocated_bytes - before < 50000 * 12);

  SECTION("blocks that removals leave nearly empty are merged") {
    items.remove("removed..", 0, items.size());
    CHECK(items.size() == 1000);
    CHECK(allocated_bytes - before < 1000 * 20);
  }
  SECTION("popped blocks are freed") {
    items.pop(side::front, items.size() - 1);
    CHECK(allocated_bytes - before < 3000);
  }
  SECTION("an oversized item has a dedicated block, which is freed with it") {
    const std::int64_t baseline_bytes = allocated_bytes;
    items.replace(25000, std::string(1 << 20, 'x'));
    CHECK(items.block_count() > blocks);
    items.replace(25000, "small");
    CHECK(allocated_bytes - baseline_bytes < 3000);
  }
  SECTION("it is freed incrementally") {
    std::size_t slices = 1;
    for (std::size_t budget = 10; !items.free_incrementally(budget); budget = 10)
      ++slices;
    CHECK(slices == (blocks + 9) / 10);
  }
}

} // namespace troupe::block_deque_test
