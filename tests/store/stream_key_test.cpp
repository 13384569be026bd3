#include "store/replay/replay.hpp"
#include "store/replay/snapshot_walk.hpp"
#include "store/types/stream_key.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <fmt/core.h>

#include <random>

namespace troupe::stream_key_test {

namespace {

using string_list = std::vector<std::string>;
using entry_list = std::vector<std::pair<stream_id, string_list>>;

entry_list list_entries(const entry_range& entries) {
  entry_list found;
  entries.for_each([&](const stream_entry& item) {
    string_list& fields = found.emplace_back(item.id, string_list{}).second;
    item.for_each_string([&](std::string_view text) { fields.emplace_back(text); });
  });
  return found;
}

std::string describe_stream(const stream& value) {
  stream_id_formatter format_id;
  std::string text = fmt::format("{} {} {}", value.length, value.history.entries_added,
                                 format_id(value.history.last_id));
  for (const auto& [id, fields] : list_entries(value.read_range({}, stream_id::max(), SIZE_MAX)))
    text += fmt::format(" {}={}", format_id(id), fields.back());
  for (const auto& [name, group] : value.groups) {
    text += fmt::format("\n{} {} {}", group.name, format_id(group.position.last_delivered),
                        group.pending.size());
    for (const auto& [consumer_name, consumer] : group.consumers) {
      text += fmt::format("\n {} {}", consumer.name, consumer.seen_ms);
      consumer.pending.for_each([&](const pending_entry* item) {
        text += fmt::format(" {}@{}x{}", format_id(item->id), item->delivered_ms, item->deliveries);
      });
    }
  }
  return text;
}

/// A stream under random changes, with a model of its expected contents.
struct random_stream {
  std::uint64_t random_below(std::uint64_t limit) { return random() % limit; }
  stream_id make_random_id() {
    return {random_below(target->history.last_id.ms + 2), random_below(3)};
  }

  void apply_random_change() {
    const std::uint64_t choice = random_below(100);
    if (choice < 45 || !target.exists()) {
      append();
    } else if (choice < 55) {
      const stream_id id = make_random_id();
      REQUIRE(target.remove(id) == (entries.erase(id) == 1));
    } else if (choice < 57) {
      const trim_rule rule{.min_id = {make_random_id().ms / 4, 0}};
      target.trim(target->count_entries_to_trim(rule));
      entries.erase(entries.begin(), entries.lower_bound(rule.min_id));
    } else {
      change_group(fmt::format("g{}", random_below(3)), fmt::format("c{}", random_below(4)));
    }
  }

  void append() {
    const stream_id id =
        target->next_id(target->history.last_id.ms + random_below(2)).value_or(stream_id{});
    string_list fields{random_below(8) == 0 ? "rare" : "usual",
                       std::string(random_below(500) == 0 ? 70'000 : random_below(40), 'v')};
    if (random_below(8) == 0)
      fields.insert(fields.end(), {"more", std::to_string(id.ms)});
    target.append(id, std::vector<std::string_view>{std::from_range, fields});
    entries[id] = fields;
  }

  void change_group(const std::string& group, const std::string& consumer) {
    target.set_group(group, make_random_id(), 0);
    ++time;
    target.set_consumer(group, consumer, time, time);
    std::vector<stream_id> ids;
    for (const auto& [id, fields] :
         list_entries(target->read_after(make_random_id(), random_below(90))))
      ids.push_back(id);
    auto& owners = pending[group];
    if (const std::uint64_t choice = random_below(100); choice < 60) {
      target.deliver(group, consumer, time, random_below(9), ids);
      for (const stream_id id : ids)
        owners[id] = consumer;
    } else if (choice < 95) {
      std::size_t expected = 0;
      for (const stream_id id : ids)
        expected += owners.erase(id);
      REQUIRE(target.acknowledge(group, ids) == expected);
    } else if (choice < 99) {
      target.remove_consumer(group, consumer);
      std::erase_if(owners, [&](const auto& item) { return item.second == consumer; });
    } else {
      target.remove_group(group);
      pending.erase(group);
    }
  }

  void check_against_model() {
    REQUIRE(target->length == entries.size());
    const stream_id low = make_random_id();
    const stream_id high = std::max(low, make_random_id());
    const bool backwards = random_below(2) == 0;
    entry_list expected{entries.lower_bound(low), entries.upper_bound(high)};
    if (backwards)
      std::ranges::reverse(expected);
    const std::size_t count = random_below(300);
    expected.resize(std::min(count, expected.size()));
    REQUIRE((list_entries(target->read_range(low, high, count, backwards)) == expected));
    for (const auto& [name, owners] : pending) {
      std::map<stream_id, std::string> found;
      for (const auto& [consumer_name, consumer] : target.find_group(name)->consumers)
        consumer.pending.for_each(
            [&](const pending_entry* item) { found[item->id] = item->owner->name; });
      REQUIRE((found == owners && target.find_group(name)->pending.size() == owners.size()));
    }
  }

  key_observer null_observer;
  dataset data{null_observer, 1, get_test_seed()};
  stream_key target{key{data.db(0), "s"}};
  std::mt19937_64 random{get_test_seed()};
  std::int64_t time = 0;
  std::map<stream_id, string_list> entries;
  std::map<std::string, std::map<stream_id, std::string>> pending;
};

} // namespace

TEST_CASE("a stream agrees with a map, is copied completely, and frees its memory", "[stream]") {
  const std::int64_t bytes_before = allocated_bytes;
  {
    random_stream subject;
    subject.data.context().packing.stream_block_entries = GENERATE(1, 7, 0);
    for (int step = 1; step <= 4000; ++step) {
      subject.apply_random_change();
      if (step % 50 == 0)
        subject.check_against_model();
    }
    stream_key copy{key{subject.data.db(0), "copy"}};
    subject.target.copy_to(copy);
    subject.target.erase();
    subject.data.context().garbage.free_all();
    copy.move_to(subject.target);
    subject.check_against_model();
  }
  CHECK(allocated_bytes == bytes_before);
}

TEST_CASE("a long pending list is freed in slices, with its key or its group", "[stream]") {
  random_stream subject;
  subject.append();
  subject.target.set_group("g", {}, 0);
  subject.target.set_consumer("g", "c", 0, 0);
  std::vector<stream_id> ids;
  for (std::uint64_t ms = 1; ms <= 50'000; ++ms)
    ids.push_back({ms, 0});
  const std::int64_t bytes_before = allocated_bytes;
  subject.target.deliver("g", "c", 0, 1, ids);
  const std::int64_t list_bytes = allocated_bytes - bytes_before;
  if (GENERATE(true, false))
    subject.target.erase();
  else
    subject.target.remove_group("g");
  subject.data.context().garbage.run_slice();
  CHECK(allocated_bytes - bytes_before > list_bytes / 2);
  subject.data.context().garbage.free_all();
  CHECK(allocated_bytes <= bytes_before);
}

TEST_CASE("a snapshot of a stream is unaffected by concurrent changes", "[stream][snapshot]") {
  random_stream subject;
  subject.data.context().packing.stream_block_entries = 5;
  for (int round = 0; round < 12; ++round) {
    for (int step = 0; step < 200; ++step)
      subject.apply_random_change();
    const std::string expected = describe_stream(*subject.target);
    dataset restored{subject.null_observer, 1, get_test_seed()};
    replayer loader{restored};
    snapshot_walk walk{subject.data};
    for (bool done = false; !done;) {
      subject.apply_random_change();
      done = walk.advance(100);
      std::string bytes;
      for (const output_buffer saved = walk.take();
           const std::string_view piece : saved.get_chunks())
        bytes += piece;
      REQUIRE(loader.apply(bytes, {}));
    }
    REQUIRE(describe_stream(*stream_key{key{restored.db(0), "s"}}) == expected);
  }
}

} // namespace troupe::stream_key_test
