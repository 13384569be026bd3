#include "store/rdb/packed_list.hpp"
#include "store/rdb/value.hpp"

#include <set>

namespace troupe::rdb {

namespace {

/// Redis's XNACK leaves a pending entry without a consumer, but Troupe requires one.
constexpr std::string_view owner_of_released = "(released)";

stream_id read_raw_id(cursor& in) {
  return {in.big_endian<std::uint64_t>(), in.big_endian<std::uint64_t>()};
}

stream_id read_id(input& in) {
  return {in.length(), in.length()};
}

std::int64_t read_time(input& in, std::int64_t min_time_ms = 0) {
  const auto time_ms = in.little_endian<std::int64_t>();
  require(time_ms >= min_time_ms, "a stream's group has an impossible time");
  return time_ms;
}

std::string_view read_name(input& in, std::set<std::string_view>& taken) {
  const std::string_view name = in.string();
  in.charge(name.size() + sizeof(stream_group));
  require(taken.insert(name).second, "a group or consumer appears twice");
  return name;
}

/// A node lists the names of its first entry's fields, which later entries may share.
void read_node(input& in, value& result) {
  cursor key_bytes{in.string()};
  const stream_id base = read_raw_id(key_bytes);
  require(key_bytes.rest.empty(), "a stream's node has a bad id");
  packed_list items{in, packed_list::form::listpack};
  const std::size_t expected_entries = result.entries.size() + items.integer();
  items.integer(); // The deleted entries.
  std::vector<std::string_view> shared;
  for (std::int64_t remaining = items.integer(); remaining > 0; --remaining) {
    in.charge(sizeof(std::string_view));
    shared.push_back(items.text());
  }
  require(items.integer() == 0, "a stream's node has a bad header");

  while (!items.done()) {
    const std::int64_t flags = items.integer();
    const stream_id id{base.ms + items.integer(), base.sequence + items.integer()};
    const bool shares = (flags & entry_shares_names) != 0;
    const std::int64_t fields = shares ? std::ssize(shared) : items.integer();
    require(fields > 0, "a stream's entry has no fields");
    const std::size_t start = result.strings.size();
    for (std::int64_t index = 0; index < fields; ++index) {
      add_string(in, result, shares ? shared[index] : items.text());
      add_string(in, result, items.text());
    }
    require(items.integer() == (shares ? fields + 3 : 2 * fields + 4),
            "a stream's entry has the wrong size");
    if ((flags & entry_is_deleted) != 0) {
      result.strings.resize(start);
      continue;
    }
    require(id > (result.entries.empty() ? stream_id{} : result.entries.back().first),
            "a stream's ids do not rise");
    result.entries.emplace_back(id, 2 * fields);
  }
  require(result.entries.size() == expected_entries, "a stream's node has the wrong count");
}

/// Reads the ids that are pending for one consumer, and returns how many there are.
std::uint64_t read_consumer_pending(input& in, group_contents& group, std::string_view owner) {
  const std::uint64_t count = in.length();
  for (std::uint64_t remaining = count; remaining > 0; --remaining) {
    const stream_id id = read_raw_id(in);
    const auto found =
        std::ranges::lower_bound(group.pending, id, {}, &group_contents::delivery::id);
    require(found != group.pending.end() && found->id == id && !found->owner,
            "a consumer has an entry that is not pending for it");
    found->owner = owner;
    in.charge(sizeof(pending_entry) + group.name.size() + owner.size());
  }
  return count;
}

void read_group(input& in, code encoding, value& result, std::string_view name) {
  group_contents& group = result.groups.emplace_back(name, group_position{read_id(in)});
  if (encoding >= code::stream_with_history)
    group.position.entries_read = static_cast<std::int64_t>(in.length());
  else // Its history starts with the entries that it has now.
    group.position.entries_read = std::ranges::count_if(result.entries, [&](const auto& entry) {
      return entry.first <= group.position.last_delivered;
    });
  require(group.position.entries_read >= group_position::unknown, "a group has a negative count");

  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining) {
    const stream_id id = read_raw_id(in);
    require(group.pending.empty() || id > group.pending.back().id, "pending ids do not rise");
    group.pending.push_back({id, read_time(in), in.length()});
  }
  std::set<std::string_view> names;
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining) {
    const std::string_view consumer = read_name(in, names);
    const std::int64_t seen_ms = read_time(in);
    group.consumers.push_back(
        {consumer, seen_ms,
         encoding >= code::stream_with_activity ? read_time(in, stream_consumer::never) : seen_ms});
    in.charge(name.size());
    read_consumer_pending(in, group, consumer);
  }
  if (encoding >= code::stream_with_released &&
      read_consumer_pending(in, group, owner_of_released) > 0) {
    if (!names.contains(owner_of_released))
      group.consumers.push_back({owner_of_released, 0, stream_consumer::never});
    result.changes.emplace_back(
        "entries that XNACK released are pending for the consumer (released)");
  }
  require(std::ranges::all_of(group.pending, [](auto& item) { return item.owner.has_value(); }),
          "a pending entry has no consumer");
}

void skip_producers(input& in, value& result) {
  in.length(); // The retention time and the maximum count of idempotency ids.
  in.length();
  const std::uint64_t producers = in.length();
  for (std::uint64_t remaining = producers; remaining > 0; --remaining) {
    in.string();
    for (std::uint64_t ids = in.length(); ids > 0; --ids) {
      in.string();
      read_id(in);
    }
  }
  in.length(); // Two counters.
  in.length();
  if (producers > 0)
    result.changes.emplace_back("the ids that XADD's IDMP remembers are left out");
}

} // namespace

void read_stream(input& in, code encoding, value& result) {
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining)
    read_node(in, result);
  const std::uint64_t length = in.length();
  stream_history& history = result.history = {read_id(in), length};
  if (encoding >= code::stream_with_history) {
    read_id(in); // The id of the first entry.
    history.max_deleted = read_id(in);
    history.entries_added = in.length();
  }
  require(length == result.entries.size() && length <= history.entries_added &&
              history.entries_added <= INT64_MAX,
          "a stream has the wrong length");
  require(length == 0 || result.entries.back().first <= history.last_id,
          "a stream has an entry beyond its last id");
  std::set<std::string_view> names;
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining)
    read_group(in, encoding, result, read_name(in, names));
  if (encoding >= code::stream_with_producers)
    skip_producers(in, result);
}

} // namespace troupe::rdb
