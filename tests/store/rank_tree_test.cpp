#include "store/containers/rank_tree.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <random>
#include <vector>

namespace troupe::rank_tree_test {

namespace {

/// Wide, so that leaves are short and a few thousand items make three levels of branches.
struct wide_item {
  bool operator==(const wide_item& other) const { return value == other.value; }

  std::int64_t value;
  std::array<char, 32> padding{};
};

/// Runs of 500 values share a sort key, so ties span many leaves.
struct coarse_order {
  static std::int64_t get_sort_key(const wide_item& item) { return item.value / 500; }
  static bool is_less_on_tie(const wide_item& a, const wide_item& b) { return a.value < b.value; }
  static void prefetch(const wide_item& /*item*/) {}
};

struct number_order {
  static std::uint64_t get_sort_key(std::uint64_t item) { return item; }
  static bool is_less_on_tie(std::uint64_t /*a*/, std::uint64_t /*b*/) { return false; }
  static void prefetch(std::uint64_t /*item*/) {}
};

using values = std::vector<std::int64_t>;

/// A tree, with a sorted vector as model.
struct mirrored_tree {
  std::size_t random_below(std::size_t bound) { return random() % bound; }
  values::iterator find_in_model(std::int64_t value) {
    return std::ranges::lower_bound(model, value);
  }
  values::iterator get_model_iterator(std::size_t rank) {
    return model.begin() + std::ptrdiff_t(rank);
  }

  void insert(std::int64_t value) {
    if (std::ranges::binary_search(model, value))
      return;
    model.insert(find_in_model(value), value);
    tree.insert({value});
  }

  void erase_one() {
    const auto position = get_model_iterator(random_below(model.size()));
    tree.erase({*position});
    model.erase(position);
  }

  void update_one(std::int64_t max_distance) {
    const std::int64_t old = model[random_below(model.size())];
    const std::int64_t value =
        std::abs(old - max_distance + std::int64_t(random_below(2 * max_distance)));
    if (std::ranges::binary_search(model, value))
      return;
    tree.update({old}, [&](wide_item& item) { item.value = value; });
    model.erase(find_in_model(old));
    model.insert(find_in_model(value), value);
  }

  void erase_run(std::size_t max_count) {
    const std::size_t count = 1 + random_below(std::min(max_count, model.size()));
    const std::size_t last_start = model.size() - count;
    const std::size_t first =
        std::array{0UL, last_start, random_below(last_start + 1)}[random_below(3)];
    values released;
    tree.erase_ranks(first, count, [&](wide_item item) { released.push_back(item.value); });
    REQUIRE(released == values(get_model_iterator(first), get_model_iterator(first + count)));
    model.erase(get_model_iterator(first), get_model_iterator(first + count));
  }

  void check_against_model() {
    REQUIRE(tree.size() == model.size());
    values walked;
    const auto collect = [&](wide_item item) { walked.push_back(item.value); };
    tree.walk(0, model.size(), false, collect);
    REQUIRE(walked == model);
    for (int probes = 0; probes < 30 && !model.empty(); ++probes) {
      const std::size_t rank = random_below(model.size());
      const std::int64_t value = model[rank];
      REQUIRE(tree.at(rank).value == value);
      REQUIRE(tree.get_rank({value}) == rank);
      REQUIRE(tree.partition_point([&](std::int64_t sort_key, wide_item) {
        return sort_key < value / 500;
      }) == std::size_t(find_in_model(value / 500 * 500) - model.begin()));
      const std::size_t count = random_below(std::min(100UL, model.size() - rank));
      walked.clear();
      tree.walk(rank, count, true, collect);
      REQUIRE(values(walked.rbegin(), walked.rend()) ==
              values(get_model_iterator(rank), get_model_iterator(rank + count)));
    }
  }

  std::mt19937_64 random{get_test_seed()};
  rank_tree<wide_item, coarse_order> tree;
  values model;
};

} // namespace

TEST_CASE("a rank tree agrees with a sorted vector as it grows, churns and empties", "[tree]") {
  const std::int64_t bytes_before = allocated_bytes;
  {
    mirrored_tree fixture;
    for (int step = 1; step <= 30'000; ++step) {
      fixture.insert(step % 4 == 0 ? 60'000 + step : std::int64_t(fixture.random_below(60'000)));
      if (step % 5 == 0)
        fixture.erase_one();
      if (step % 3 == 0)
        fixture.update_one(step % 2 == 0 ? 4 : 5000);
      if (step % 2000 == 0)
        fixture.check_against_model();
    }
    for (int step = 1; !fixture.model.empty(); ++step) {
      fixture.erase_run(step % 10 == 0 ? 400 : 8);
      if (step % 25 == 0 || fixture.model.size() < 300)
        fixture.check_against_model();
    }
  }
  CHECK(allocated_bytes == bytes_before);
}

TEST_CASE("a rank tree stays well filled in any insertion order, and is freed in slices",
          "[tree]") {
  constexpr std::uint64_t count = 100'000;
  const std::uint64_t stride = GENERATE(1ULL, ~0ULL, 0);
  std::mt19937_64 random{get_test_seed()};
  const std::int64_t bytes_before = allocated_bytes;
  rank_tree<std::uint64_t, number_order> tree;
  for (std::uint64_t index = 1; index <= count; ++index)
    tree.insert(stride == 0 ? random() : index * stride);
  CHECK(double(allocated_bytes - bytes_before) / count < (stride == 0 ? 11.0 : 9.5));

  int slices = 1;
  for (std::size_t budget = 100; !tree.free_incrementally(budget); budget = 100)
    ++slices;
  CHECK(slices >= 16);
  CHECK(allocated_bytes == bytes_before);
}

} // namespace troupe::rank_tree_test
