#include "broker/commands/families.hpp"
#include "broker/commands/geo/geo_query.hpp"
#include "broker/commands/typed_handler.hpp"

#include <algorithm>

namespace troupe {

namespace geo_searches_family {
namespace {

std::vector<geo_match> find_matches(const zset_key& locations, const geo_query& query) {
  std::vector<geo_match> found =
      find_in_area(locations, query.area, query.any ? *query.count : SIZE_MAX);
  if (query.order == geo_query::ordering::none)
    return found;
  const double sign = query.order == geo_query::ordering::nearest_first ? 1 : -1;
  const auto is_ordered_before = [&](const geo_match& left, const geo_match& right) {
    return left.meters != right.meters ? sign * left.meters < sign * right.meters
                                       : left.member < right.member;
  };
  if (query.count.value_or(SIZE_MAX) < found.size()) {
    std::ranges::nth_element(found, found.begin() + *query.count, is_ordered_before);
    found.resize(*query.count);
  }
  std::ranges::sort(found, is_ordered_before);
  return found;
}

void reply_matches(reply_sink& reply, std::span<const geo_match> found, const geo_query& query) {
  reply.begin_array(found.size());
  for (const auto& [member, meters] : found) {
    if (query.detail_count() > 0)
      reply.begin_array(1 + query.detail_count());
    reply.write_bulk(member.name);
    if (query.with_distance)
      reply_distance(reply, meters / query.unit);
    if (query.with_hash)
      reply.write_integer(static_cast<std::int64_t>(member.score));
    if (query.with_point)
      reply_point(reply, geo_point::from_score(member.score));
  }
}

void store_matches(zset_key target, std::span<const geo_match> found, const geo_query& query,
                   std::string_view event) {
  std::vector<scored_member> members;
  members.reserve(found.size());
  for (const auto& [member, meters] : found)
    members.push_back({member.name, query.stores_distance ? meters / query.unit : member.score});
  std::sort(members.begin(), members.end());
  const bool existed = target.exists();
  if (members.empty())
    target.erase();
  else
    target.assign(members);
  target.notify_stored(event_class::zset, event, existed);
}

template <geo_form Form>
std::expected<void, error> search_area(command_context& context, zset_key& locations,
                                       arguments rest) {
  const geo_query query = TRY(geo_query::parse(context, Form, locations, rest));
  const std::vector<geo_match> found = find_matches(locations, query);
  if (!query.destination) {
    reply_matches(context.reply, found, query);
    return {};
  }
  context.reply.write_count(found.size());
  store_matches(zset_key{context.open(*query.destination)}, found, query,
                Form == geo_form::options ? "geosearchstore" : "georadiusstore");
  return {};
}

std::expected<void, error> search_and_store(command_context& context,
                                            std::string_view /*destination*/, zset_key& locations,
                                            arguments rest) {
  return search_area<geo_form::options>(context, locations, rest);
}

constexpr auto writes = flag::write | flag::grows;
constexpr key_positions key_and_store{
    .first = 1, .last = 1, .step = 1, .visit_option_keys = visit_radius_destination};

#define UNIT "<M|KM|FT|MI>"
#define AREA                                                                                       \
  "<FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius " UNIT                       \
  "|BYBOX width height " UNIT "> "
#define ORDER "[ASC|DESC] [COUNT count [ANY]]"
#define DETAILS ORDER " [WITHCOORD] [WITHDIST] [WITHHASH]"
#define STORE " [STORE key|STOREDIST key]"

constexpr command_spec commands[] = {
    {"GEOSEARCH", "key " AREA DETAILS, flag::read, one_key,
     "Finds the members inside a circle or a box.", run<search_area<geo_form::options>>},
    {"GEOSEARCHSTORE", "destination source " AREA ORDER " [STOREDIST]", writes, two_keys,
     "Stores the members inside a circle or a box, or their distances.", run<search_and_store>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"GEORADIUS", "key longitude latitude radius " UNIT " " DETAILS STORE, writes, key_and_store,
     "The legacy form of GEOSEARCH and GEOSEARCHSTORE around a point.",
     run<search_area<geo_form::radius>>, key_uses(key_use::reads, key_use::overwrites)},
    {"GEORADIUS_RO", "key longitude latitude radius " UNIT " " DETAILS, flag::read, one_key,
     "The read-only variant of GEORADIUS.", run<search_area<geo_form::radius>>},
    {"GEORADIUSBYMEMBER", "key member radius " UNIT " " DETAILS STORE, writes, key_and_store,
     "The legacy form of GEOSEARCH and GEOSEARCHSTORE around a member.",
     run<search_area<geo_form::radius_by_member>>, key_uses(key_use::reads, key_use::overwrites)},
    {"GEORADIUSBYMEMBER_RO", "key member radius " UNIT " " DETAILS, flag::read, one_key,
     "The read-only variant of GEORADIUSBYMEMBER.", run<search_area<geo_form::radius_by_member>>},
};

} // namespace
} // namespace geo_searches_family

command_list get_geo_search_commands() {
  return geo_searches_family::commands;
}

} // namespace troupe
