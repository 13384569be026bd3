#include "store/containers/hash_table.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

namespace troupe::hash_table_test {
namespace {

struct item {
  std::string_view name() const { return text; }

  std::string text;
  std::int64_t deadline = hash_segment::no_deadline;
};

/// A table of numbered items, with a standard map as model and owner.
struct mirrored_table {
  explicit mirrored_table(int items = 0) {
    for (int id = 0; id < items; ++id)
      put(id, true);
  }

  /// Inserts or erases item `id`, after checking that the table and the model agree on its
  /// presence.
  void put(int id, bool present) {
    const std::string name = std::to_string(id);
    const std::uint64_t hash = hash_name(name);
    const auto found = table.find(name, hash);
    const auto model_entry = model.find(id);
    if ((found ? found.get() : nullptr) !=
        (model_entry != model.end() ? &model_entry->second : nullptr))
      FAIL("the table and the map disagree on " << id);
    if (present && !found) {
      table.insert(hash, &(model[id] = {name}));
    } else if (!present && found) {
      table.erase(hash, found);
      model.erase(model_entry);
    }
  }

  bool equals_model(const std::vector<const item*>& visited) const {
    std::unordered_set<const item*> unexpected(visited.begin(), visited.end());
    for (const auto& [id, owned] : model)
      unexpected.erase(&owned);
    return visited.size() == model.size() && unexpected.empty() &&
           std::unordered_set<const item*>(visited.begin(), visited.end()).size() == model.size();
  }

  std::unordered_map<int, item> model;
  hash_table<item> table;
  random_source random{get_test_seed()};
};

auto append_to(std::vector<const item*>& visited) {
  return [&visited](const item* next) { visited.push_back(next); };
}

TEST_CASE("a hash table agrees with a standard map as it grows and shrinks", "[hash_table]") {
  constexpr int ids = 12'000;
  const std::int64_t bytes_before = allocated_bytes;
  {
    mirrored_table fixture;
    for (const unsigned percent_present : {90, 5, 60, 1}) {
      for (int step = 0; step < 4 * ids; ++step)
        fixture.put(fixture.random.next_below(ids),
                    fixture.random.next_below(100) < percent_present);
      std::vector<const item*> visited;
      fixture.table.for_each(append_to(visited));
      CHECK(fixture.table.size() == fixture.model.size());
      CHECK(fixture.equals_model(visited));
    }
    for (int id = 0; id < ids; ++id)
      fixture.put(id, false);
    CHECK(fixture.table.empty());
    CHECK(allocated_bytes - bytes_before < 1024);
  }
  CHECK(allocated_bytes == bytes_before);
}

TEST_CASE("a batched lookup finds the same items as single lookups", "[hash_table]") {
  struct query {
    std::string name;
  };
  const mirrored_table fixture{GENERATE(0, 33, 5000)}; // In the largest, some tags are equal.
  std::vector<query> queries(10'001);
  std::vector<const item*> expected;
  for (int id = 0; id < std::ssize(queries); ++id) {
    queries[id].name = std::to_string(id);
    expected.push_back(fixture.model.contains(id) ? &fixture.model.at(id) : nullptr);
  }
  std::vector<const item*> found;
  fixture.table.find_each(std::span{queries},
                          [&](const query& /*one*/, const item* match) { found.push_back(match); });
  CHECK((found == expected));
}

TEST_CASE("a scan of a table that does not change visits each item once", "[hash_table]") {
  const mirrored_table fixture{GENERATE(0, 1, 100, 5000)};
  for (const std::size_t count : {1, 10, 100'000}) {
    std::vector<const item*> visited;
    std::uint64_t cursor = 0;
    do
      cursor = fixture.table.scan(cursor, count, append_to(visited));
    while (cursor != 0);
    CHECK(fixture.equals_model(visited));
  }
}

TEST_CASE("a scan visits every stable item while the table grows and shrinks", "[hash_table]") {
  const int stable_count = GENERATE(20, 150, 600);
  mirrored_table fixture{stable_count};
  int end = stable_count;
  for (int round = 0; round < 4; ++round) {
    std::unordered_set<int> seen;
    std::uint64_t cursor = 0;
    std::uint64_t largest_cursor = 0;
    // The number of changes is bounded, because unlimited merges could keep a scan from finishing.
    int changes = 8;
    do {
      cursor =
          fixture.table.scan(cursor, 1 + fixture.random.next_below(100), [&](const item* next) {
            if (const int id = std::stoi(next->text); id < stable_count)
              seen.insert(id);
          });
      largest_cursor = std::max(largest_cursor, cursor);
      if (fixture.random.next_below(4) == 0 && changes-- > 0) {
        const int target_end =
            stable_count +
            (fixture.random.next_below(2) == 0 ? 0 : fixture.random.next_below(5000));
        while (end < target_end)
          fixture.put(end++, true);
        while (end > target_end)
          fixture.put(--end, false);
      }
    } while (cursor != 0);
    CHECK(std::ssize(seen) == stable_count);
    CHECK(largest_cursor < std::uint64_t{1} << 53);
  }
}

TEST_CASE("a scan from any cursor visits only real items and ends", "[hash_table]") {
  mirrored_table fixture{GENERATE(0, 10, 3000)};
  for (int round = 0; round < 100; ++round) {
    std::uint64_t cursor =
        fixture.random.next_below(~std::uint64_t{0}) >> fixture.random.next_below(40);
    std::size_t invalid_item_count = 0;
    for (int calls = 0; cursor != 0 && calls < 10; ++calls) {
      cursor = fixture.table.scan(cursor, 500, [&](const item* next) {
        invalid_item_count += &fixture.model.at(std::stoi(next->text)) != next;
      });
      REQUIRE(cursor < std::uint64_t{1} << 53);
    }
    REQUIRE(cursor == 0);
    REQUIRE(invalid_item_count == 0);
  }
}

TEST_CASE("random items of a table are uniformly distributed", "[hash_table]") {
  // At the last size, some segments have split and others have not.
  const int items = GENERATE(30, 700, 3450);
  constexpr int samples_per_item = 40;
  mirrored_table fixture{items};
  std::unordered_map<const item*, int> sample_counts;
  for (int sample = 0; sample < items * samples_per_item; ++sample)
    ++sample_counts[fixture.table.random_item(fixture.random)];
  double chi_squared = 0;
  for (const auto& [id, owned] : fixture.model)
    chi_squared += std::pow(sample_counts[&owned] - samples_per_item, 2) / samples_per_item;
  CHECK(chi_squared < items + 8 * std::sqrt(2.0 * items));
}

TEST_CASE("deadlines survive splits and merges, and unexpired segments are skipped",
          "[hash_table]") {
  mirrored_table fixture{3};
  for (auto& [id, owned] : fixture.model) {
    owned.deadline = 100 * (id + 1);
    fixture.table.record_deadline(hash_name(owned.text), owned.deadline);
  }
  std::size_t visits = 0;
  std::int64_t earliest = 0;
  const auto count_expired = [&](std::int64_t now) {
    int expired_count = 0;
    visits = 0;
    earliest = hash_segment::no_deadline;
    std::uint64_t from = 0;
    do {
      from = fixture.table.visit_expired_segment(from, now, earliest, [&](item* next) {
        ++visits;
        expired_count += next->deadline < now;
        return next->deadline = next->deadline < now ? hash_segment::no_deadline : next->deadline;
      });
    } while (from != 0);
    return expired_count;
  };
  for (int id = 3; id < 10'000; ++id)
    fixture.put(id, true);
  CHECK(count_expired(100) == 0);
  CHECK(visits == 0);
  CHECK(count_expired(101) == 1);
  CHECK(earliest == 200);
  CHECK(count_expired(201) == 1);
  CHECK(visits < 1000);
  for (int id = 3; id < 10'000; ++id)
    fixture.put(id, false);
  CHECK(count_expired(301) == 1);
  CHECK(earliest == hash_segment::no_deadline);
}

TEST_CASE("freeing a table incrementally releases each item once", "[hash_table]") {
  mirrored_table fixture{8000};
  std::vector<const item*> released;
  for (bool done = false; !done;) {
    const std::size_t before = released.size();
    std::size_t budget = 100;
    done = fixture.table.free_incrementally(budget, append_to(released));
    CHECK(released.size() - before < 1100);
  }
  CHECK(fixture.equals_model(released));
}

} // namespace
} // namespace troupe::hash_table_test
