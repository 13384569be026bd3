#include "broker/commands/geo/geo.hpp"

#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"

#include <absl/container/inlined_vector.h>

#include <cmath>

namespace troupe {

std::expected<geo_point, error> parse_point(std::string_view longitude, std::string_view latitude) {
  const geo_point point{TRY(parse_double(longitude)), TRY(parse_double(latitude))};
  if (!point.is_valid())
    return make_error("invalid longitude,latitude pair {:f},{:f}", point.longitude, point.latitude);
  return point;
}

std::expected<double, error> parse_unit(std::string_view name) {
  for (const auto& [keyword, meters] :
       {std::pair{"M", 1.0}, {"KM", 1000.0}, {"FT", 0.3048}, {"MI", 1609.34}})
    if (equals_ignore_case(name, keyword))
      return meters;
  return error{"unsupported unit provided. please use M, KM, FT, MI"};
}

void reply_point(reply_sink& reply, geo_point point) {
  reply.begin_array(2);
  for (const double degrees : {point.longitude, point.latitude}) {
    std::array<char, 32> text;
    std::string_view digits{
        text.data(),
        std::to_chars(text.begin(), text.end(), degrees, std::chars_format::fixed, 17).ptr};
    digits = digits.substr(0, digits.find_last_not_of('0') + 1);
    reply.write_formatted_double(degrees, digits.substr(0, digits.find_last_not_of('.') + 1));
  }
}

void reply_distance(reply_sink& reply, double distance) {
  const long long scaled = std::llrint(distance * 10'000);
  std::array<char, 32> text;
  char* point = std::to_chars(text.begin(), text.begin() + 20, scaled / 10'000).ptr;
  char* end = std::to_chars(point, text.end(), 10'000 + scaled % 10'000).ptr;
  *point = '.';
  reply.write_label({text.data(), end});
}

namespace geo_family {
namespace {

std::expected<void, error> add_locations(command_context& context, std::string_view name,
                                         arguments rest) {
  bool only_new = false;
  bool only_existing = false;
  bool counts_changes = false;
  option_reader options{rest};
  while (true) {
    if (options.take_option("NX"))
      only_new = true;
    else if (options.take_option("XX"))
      only_existing = true;
    else if (options.take_option("CH"))
      counts_changes = true;
    else
      break;
  }
  if (options.is_done() || options.rest().size() % 3 != 0 || (only_new && only_existing))
    return make_syntax_error();
  absl::InlinedVector<scored_member, 16> members;
  for (arguments remaining = options.rest(); !remaining.empty(); remaining = remaining.subspan(3))
    members.push_back({remaining[2], TRY(parse_point(remaining[0], remaining[1])).score()});

  auto locations = TRY(context.open<zset_key>(name));
  std::size_t added = 0;
  std::size_t changed = 0;
  for (const scored_member member : members) {
    if ((only_new || only_existing) && locations.get_score(member.name).has_value() == only_new)
      continue;
    const zset_key::change change = locations.set_score(member);
    added += change == zset_key::change::added;
    changed += change != zset_key::change::none;
  }
  context.reply.write_count(counts_changes ? changed : added);
  if (changed > 0)
    locations.notify(event_class::zset, "zadd");
  return {};
}

void get_positions(command_context& context, zset_key& locations, arguments members) {
  context.reply.begin_array(members.size());
  for (const std::string_view member : members) {
    if (const auto score = locations.get_score(member))
      reply_point(context.reply, geo_point::from_score(*score));
    else
      context.reply.write_null_array();
  }
}

void get_geohashes(command_context& context, zset_key& locations, arguments members) {
  context.reply.begin_array(members.size());
  for (const std::string_view member : members) {
    if (const auto score = locations.get_score(member))
      context.reply.write_label(geo_point::from_score(*score).geohash());
    else
      context.reply.write_null();
  }
}

std::expected<void, error> get_distance(command_context& context, std::string_view name,
                                        std::string_view first, std::string_view second,
                                        arguments rest) {
  if (rest.size() > 1)
    return make_syntax_error();
  const double unit = rest.empty() ? 1 : TRY(parse_unit(rest[0]));
  const auto locations = TRY(context.open<zset_key>(name));
  const auto from = locations.get_score(first);
  const auto to = locations.get_score(second);
  if (from && to)
    reply_distance(context.reply,
                   get_distance_meters(geo_point::from_score(*from), geo_point::from_score(*to)) /
                       unit);
  else
    context.reply.write_null();
  return {};
}

constexpr key_positions key_point_member{.first = 1, .last = 1, .step = 1, .member_index = 4};

constexpr command_spec commands[] = {
    {"GEOADD", "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]",
     flag::write | flag::grows, key_point_member, "Adds or updates locations in a sorted set.",
     run<add_locations>, key_use::updates},
    {"GEOPOS", "key [member [member ...]]", flag::read, key_and_members,
     "Returns the longitude and latitude of members.", run<get_positions>},
    {"GEOHASH", "key [member [member ...]]", flag::read, key_and_members,
     "Returns the standard geohash of members.", run<get_geohashes>},
    {"GEODIST", "key member1 member2 [M|KM|FT|MI]", flag::read, key_and_members,
     "Returns the distance between two members.", run<get_distance>},
};

} // namespace
} // namespace geo_family

command_list get_geo_commands() {
  return geo_family::commands;
}

} // namespace troupe
