#include "broker/sharding/slot_map.hpp"

#include "broker/config/replication_options.hpp"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace troupe {

using nlohmann::json;

std::expected<slot_map, error> slot_map::divide(std::span<const std::string> shards) {
  if (shards.empty() || shards.size() > slot_count)
    return make_error("shard count {} must be between 1 and {}", shards.size(), slot_count);
  const auto get_first_slot = [count = shards.size()](std::size_t index) {
    return static_cast<slot_number>((index * slot_count + count / 2) / count);
  };
  slot_map map;
  map.version_ = 1;
  std::set<std::string_view> seen;
  for (const std::string& shard : shards) {
    const std::size_t index = seen.size();
    if (!seen.insert(shard).second)
      return make_error("shard '{}' is named twice", shard);
    map.ranges_.push_back(
        {{get_first_slot(index), static_cast<slot_number>(get_first_slot(index + 1) - 1)}, shard});
  }
  return map;
}

std::expected<slot_map, error> slot_map::parse(std::string_view text) try {
  const json value = json::parse(text);
  slot_map map;
  map.version_ = value.at("version");
  std::size_t next = 0;
  for (const json& range : value.at("ranges")) {
    const std::size_t last = range.at("last");
    std::string shard = range.at("shard");
    if (range.at("first") != next || last < next || last >= slot_count || !is_host_name(shard))
      return make_error("the range after slot {} is malformed", next);
    map.ranges_.push_back(
        {{static_cast<slot_number>(next), static_cast<slot_number>(last)}, std::move(shard)});
    next = last + 1;
  }
  if (next != slot_count || map.version_ < 1)
    return make_error("the slot map must have a positive version and cover {} slots, but has "
                      "version {} and covers {}",
                      slot_count, map.version_, next);
  return map;
} catch (const json::exception& exception) {
  return error{absl::CHexEscape(exception.what())};
}

std::string slot_map::encode() const {
  json ranges = json::array();
  for (const auto& [slots, shard] : ranges_)
    ranges.push_back({{"first", slots.first}, {"last", slots.last}, {"shard", shard}});
  return json{{"version", version_}, {"ranges", ranges}}.dump();
}

std::vector<slot_range> slot_map::get_ranges(std::string_view shard) const {
  std::vector<slot_range> owned;
  for (const owned_range& range : ranges_)
    if (range.shard == shard)
      owned.push_back(range.slots);
  return owned;
}

const std::string& slot_map::get_owner(slot_number slot) const {
  return std::ranges::partition_point(
             ranges_, [slot](const owned_range& range) { return range.slots.last < slot; })
      ->shard;
}

} // namespace troupe
