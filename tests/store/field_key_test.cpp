#include "store/types/hash_key.hpp"
#include "store/types/set_key.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <limits>
#include <map>
#include <set>

namespace troupe::field_key_test {
namespace {

/// A database that counts changes, with a leak check on destruction.
struct counting_store : key_observer {
  struct leak_check {
    ~leak_check() { CHECK(allocated_bytes == before); }
    std::int64_t before = allocated_bytes;
  };

  void before_change(const key& /*changing*/) override { ++changes; }

  template <class Key>
  Key open(std::string_view name) {
    return Key{key{keys, name}};
  }
  std::uint64_t random_below(std::uint64_t bound) { return context.random.next_below(bound); }

  leak_check leaks;
  store_context context{*this, get_test_seed()};
  database keys{context, 0};
  int changes = 0;
};

using field_map = std::map<std::string, std::string>;

template <class Key>
field_map read_fields(const Key& source) {
  field_map fields;
  source.for_each_field([&](field item) { fields.emplace(item.name, item.value); });
  return fields;
}

constexpr store_time expiry_time{std::chrono::hours{1}};

TEST_CASE("a hash agrees with a standard map in every encoding", "[hash]") {
  const auto [name_count, max_value_bytes] =
      GENERATE(table<int, int>({{3, 20}, {40, 300}, {2000, 60}}));
  counting_store store;
  store.context.packing.hash_value_bytes = GENERATE(64, 1000);
  field_map model;
  for (int step = 0; step < 4000; ++step) {
    auto hash = store.open<hash_key>("k");
    const std::string name = step % 50 == 0 ? "" : std::to_string(store.random_below(name_count));
    const bool is_present = model.contains(name);
    const bool existed = hash.exists();
    const bool should_set = store.random_below(5) < 3;
    store.changes = 0;
    bool agrees = is_present ? hash.get(name) == model[name] : !hash.get(name);
    if (should_set) {
      model[name] = std::string(store.random_below(max_value_bytes), static_cast<char>(step));
      agrees &= hash.set(name, model[name]) != is_present;
    } else {
      agrees &= hash.remove(name) == (model.erase(name) == 1);
    }
    if (!agrees || hash.size() != model.size() || hash.exists() == model.empty() ||
        store.changes != (should_set || is_present))
      FAIL("the key differs from the model at step " << step);
    if (!existed && hash.exists())
      hash.set_expiry(expiry_time);
    if (hash.exists() && hash.expiry() != expiry_time)
      FAIL("the expiry is lost at step " << step);
  }
  CHECK(read_fields(store.open<hash_key>("k")) == model);
}

TEST_CASE("a set agrees with a standard set in every encoding", "[set]") {
  const int name_count = GENERATE(3, 100, 2000);
  const int non_integers_per_thousand = GENERATE(0, 5, 1000);
  counting_store store;
  field_map model;
  for (int step = 0; step < 4000; ++step) {
    auto set = store.open<set_key>("k");
    const auto number = static_cast<std::int64_t>(store.random_below(name_count)) - name_count / 2;
    const std::string member =
        (std::cmp_less(store.random_below(1000), non_integers_per_thousand) ? "0" : "") +
        std::to_string(number * number * number);
    const bool is_present = model.contains(member);
    const bool should_add = store.random_below(5) < 3;
    store.changes = 0;
    const bool agrees = set.contains(member) == is_present &&
                        (should_add ? set.add(member) == model.emplace(member, "").second
                                    : set.remove(member) == (model.erase(member) == 1));
    if (!agrees || set.size() != model.size() || set.exists() == model.empty() ||
        store.changes != (should_add != is_present))
      FAIL("the key differs from the model at step " << step);
  }
  CHECK(read_fields(store.open<set_key>("k")) == model);
}

TEST_CASE("integers of every width stay in numeric order", "[set]") {
  counting_store store;
  auto set = store.open<set_key>("k");
  std::set<std::int64_t> model;
  for (int shift = 63; shift >= 0; --shift) {
    const std::int64_t largest = std::numeric_limits<std::int64_t>::max() >> shift;
    for (const std::int64_t value : {largest, ~largest, largest / 2 + 1}) {
      CHECK(set.add(number_text{value}) == model.insert(value).second);
      std::vector<std::int64_t> members;
      set.for_each([&](std::string_view text) { members.push_back(to_integer(text).value()); });
      REQUIRE(std::ranges::equal(members, model));
    }
  }
}

TEST_CASE("no setting lets a packed value outgrow its entry", "[hash][set]") {
  counting_store store;
  store.context.packing = {.hash_entries = 1'000'000,
                           .hash_value_bytes = 1'000'000,
                           .set_entries = 1'000'000,
                           .set_integers = 1'000'000};
  auto hash = store.open<hash_key>("hash");
  auto set = store.open<set_key>("set");
  for (std::int64_t number = 0; number < 9000; ++number) {
    set.add(number_text{number << 49});
    hash.set(number_text{number % 100}, std::string(number / 10, 'v'));
  }
  CHECK((hash.is_large() && hash.size() == 100));
  CHECK((set.is_large() && set.size() == 9000));
}

TEST_CASE("a small hash is one allocation with its key", "[hash]") {
  counting_store store;
  const std::int64_t before = allocated_bytes;
  auto hash = store.open<hash_key>("user:1234567");
  for (const auto name : {"name", "mail", "plan"})
    hash.set(name, "12345678");
  CHECK(allocated_bytes - before == 64);
}

TEST_CASE("a copy of a large hash shares nothing, and is freed in slices", "[hash]") {
  counting_store store;
  auto hash = store.open<hash_key>("k");
  for (std::int64_t number = 0; number < 20'000; ++number)
    hash.set(number_text{number}, "old");
  const field_map original = read_fields(hash);
  auto copy = store.open<hash_key>("copy");
  hash.copy_to(copy);
  hash.set("1", "new");
  hash.erase();
  CHECK(store.context.garbage.pending() == 1);
  while (store.context.garbage.pending() > 0)
    store.context.garbage.run_slice();
  CHECK((read_fields(copy) == original));
}

} // namespace
} // namespace troupe::field_key_test
