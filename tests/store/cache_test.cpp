#include "store/keys/evictor.hpp"
#include "store/replay/replay.hpp"
#include "store/replay/snapshot_walk.hpp"
#include "store/types/hash_key.hpp"
#include "store/types/key_size.hpp"
#include "store/types/string_key.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

namespace troupe::cache_test {
namespace {

using namespace std::chrono_literals;

/// A dataset with a manual clock and a leak check on destruction.
struct timed_store : key_observer {
  struct leak_check {
    ~leak_check() { CHECK(allocated_bytes == before); }
    std::int64_t before = allocated_bytes;
  };

  timed_store() { advance_time(500'000h); }

  void advance_time(std::chrono::milliseconds time) {
    context.now += time;
    context.access_times.advance(context.now);
    if (std::size_t budget = SIZE_MAX;
        context.access_times.is_rebasing() && db.rebase_access_times(budget))
      context.access_times.finish_rebase();
  }
  void set(const std::string& name, std::size_t bytes, std::optional<due_time> expiry = {}) {
    string_key{key{db, name}}.assign(std::string(bytes, 'x'), expiry);
  }
  hash_key hash() { return hash_key{key{db, "hash"}}; }
  void load(const output_buffer& records) {
    std::string bytes;
    for (const std::string_view piece : records.get_chunks())
      bytes += piece;
    REQUIRE(replayer{data}.apply(bytes, {}));
  }

  leak_check leaks;
  dataset data{*this, 1, get_test_seed()};
  store_context& context = data.context();
  database& db = data.db(0);
};

TEST_CASE("a key keeps its value and access time at any name and value size", "[entry]") {
  timed_store store;
  for (const std::size_t name_bytes : {0, 62, 63, 64, 300}) {
    const std::string name(name_bytes, 'n');
    string_key text{key{store.db, name}};
    text.assign("", std::nullopt);
    const unsigned use = text.get_entry().access_bits();
    store.advance_time(1s);
    std::string model;
    while (model.size() < 300) {
      model += static_cast<char>('a' + model.size() % 26);
      text.write_at(model.size() - 1, model.substr(model.size() - 1));
      if (model.size() % 7 == 0)
        text.set_expiry(text.expiry() ? std::nullopt : std::optional{store.context.now + 1h});
      REQUIRE(text.value().view == model);
    }
    for (; !model.empty(); model.pop_back()) {
      text.assign(model, std::nullopt);
      REQUIRE(text.value().view == model);
    }
    CHECK(text.get_entry().name() == name);
    CHECK(text.get_entry().access_bits() == use);
  }
}

TEST_CASE("the error of an access time stays within an eighth of its age, over years",
          "[eviction]") {
  timed_store store;
  std::vector<store_time> created_at;
  for (int step = 0; step < 30'000; ++step) {
    store.advance_time(step < 5000 ? 24h : 1s);
    if (step % 100 == 0) {
      store.set(std::to_string(created_at.size()), 1);
      created_at.push_back(store.context.now);
    }
  }
  for (std::size_t number = 0; number < created_at.size(); ++number) {
    const auto recorded = store.context.access_times.get_last_access(
        key{store.db, std::to_string(number)}.get_entry());
    REQUIRE(recorded <= created_at[number]);
    REQUIRE(created_at[number] - recorded <= (store.context.now - created_at[number]) / 8);
  }
  for (int seconds = 1; seconds < 10'000'000; seconds += 997) {
    const key restored{store.db, "0"};
    restored.set_idle_time(std::chrono::seconds{seconds});
    const auto idle =
        store.context.now - store.context.access_times.get_last_access(restored.get_entry());
    REQUIRE(std::abs(idle / 1s - seconds) <= seconds / 8);
  }
}

TEST_CASE("eviction works in bounded steps, and a snapshot does not make it evict more keys",
          "[eviction]") {
  timed_store store;
  evictor key_evictor{store.data, estimate_bytes};
  key_evictor.configure({.eviction = {eviction_order::random}});
  const std::size_t bytes = GENERATE(1000, 5000);
  for (int number = 0; number < 4000; ++number)
    store.set(std::to_string(number), bytes);
  const std::int64_t limit = get_used_memory();

  SECTION("when the limit is lowered") {
    key_evictor.evict_down_to(1);
    CHECK(store.db.entries().size() > 3000);
    CHECK(store.db.entries().size() < 4000);
  }
  SECTION("when a snapshot retains the evicted values") {
    const snapshot_walk snapshot{store.data};
    for (int number = 0; number < 200; ++number) {
      store.set("new" + std::to_string(number), bytes);
      key_evictor.evict_down_to(limit);
    }
    CHECK(store.db.entries().size() > 3950);
    CHECK(store.db.entries().size() < 4050);
  }
}

TEST_CASE("expired keys and fields are swept in bounded slices, but never on a replica",
          "[expiry]") {
  timed_store store;
  const store_time expiry_time = store.context.now + 1s;
  for (int number = 0; number < 20'000; ++number) {
    const std::string name = std::to_string(number);
    store.set(name, 1, expiry_time);
    store.hash().set(name, "v");
    store.hash().set_field_expiry(name, number > 0 ? std::optional{expiry_time} : std::nullopt);
  }
  store.advance_time(2s);

  store.context.is_replica = true;
  CHECK(store.db.get_next_sweep_time() == store_time::max());
  CHECK_FALSE(key{store.db, "7"}.exists());
  CHECK_FALSE(store.hash().get("7"));
  CHECK(store.hash().size() == 1);
  CHECK(store.hash().get_all_fields().items.size() == 1);
  store.hash().visit_random(store.context.random, [](field item) { CHECK(item.name == "0"); });
  CHECK(store.db.entries().size() == 20'001);

  store.context.is_replica = false;
  int slices = 0;
  for (; store.db.get_next_sweep_time() <= store.context.now; ++slices)
    store.db.sweep(expire_hash_fields);
  CHECK(slices > 15);
  CHECK(store.db.entries().size() == 1);
  CHECK_FALSE(store.hash().has_expiring_fields());
}

using timed_map = std::map<std::string, std::pair<std::string, std::optional<due_time>>>;

timed_map read_fields(const hash_key& hash) {
  timed_map fields;
  hash.for_each_field([&](field item) {
    fields[std::string{item.name}] = {std::string{item.value}, hash.get_field_expiry(item.name)};
  });
  REQUIRE(hash.size() == fields.size());
  return fields;
}

void apply_random_change(timed_store& store, timed_map& model, std::uint64_t name_count) {
  random_source& random = store.context.random;
  const std::string name = std::to_string(random.next_below(name_count));
  const std::string value(random.next_below(20), 'v');
  const std::uint64_t action = random.next_below(10);
  if (action < 3) {
    REQUIRE(store.hash().set(name, value) == !model.contains(name));
    model[name] = {value, std::nullopt};
  } else if (action == 3) {
    store.hash().update(name, value);
    model[name].first = value;
  } else if (action == 4) {
    REQUIRE(store.hash().remove(name) == (model.erase(name) == 1));
  } else if (action == 5) {
    store.advance_time(1ms);
    std::erase_if(model, [&](const auto& item) {
      return store.context.clock.resolve(item.second.second.value_or(no_expiry)) <
             store.context.now;
    });
  } else if (model.contains(name)) {
    const store_time time =
        store.context.now + std::chrono::milliseconds{random.next_below(name_count)};
    const due_time expiry_time = action == 7 ? due_time{store.context.clock.to_wall(time)} : time;
    model[name].second = action == 6 ? std::nullopt : std::optional{expiry_time};
    store.hash().set_field_expiry(name, model[name].second);
  }
}

TEST_CASE("fields with expiry times agree with a model, in memory and in a snapshot of any moment",
          "[hash][expiry]") {
  const std::uint64_t name_count = GENERATE(3, 40, 1500);
  const std::chrono::hours wall_offset{GENERATE(0, 6)};
  timed_store store;
  store.context.clock.track_wall_clock(wall_offset);
  timed_map model;
  for (int round = 0; round < 12; ++round) {
    const timed_map saved = model;
    const store_time saved_at = store.context.now;
    snapshot_walk snapshot{store.data};
    for (int step = 0; step < 600; ++step)
      apply_random_change(store, model, name_count);
    while (!snapshot.advance(100))
      apply_random_change(store, model, name_count);
    REQUIRE(read_fields(store.hash()) == model);
    CHECK(store.db.hashes_with_expiring_fields() == (store.hash().has_expiring_fields() ? 1 : 0));

    timed_store loaded;
    loaded.load(snapshot.take());
    loaded.context.now = saved_at;
    loaded.context.clock.track_wall_clock(wall_offset);
    REQUIRE(read_fields(loaded.hash()) == saved);
  }
}

} // namespace
} // namespace troupe::cache_test
