#include "broker/commands/geo/geo_query.hpp"

namespace troupe {

namespace {

std::expected<double, error> parse_length(std::string_view text, std::string_view parameter_name) {
  if (const auto length = to_double(text))
    return *length;
  return make_error("need numeric {}", parameter_name);
}

/// Each `take_` function consumes its option and returns true if that option is next.
class geo_query_parser {
public:
  geo_query_parser(const command_context& context, const zset_key& locations, arguments rest)
      : context_(context), locations_(locations), options_(rest) {}

  std::expected<geo_query, error> parse(geo_form form) {
    const bool writes = context_.spec.is(flag::write);
    if (form != geo_form::options) {
      TRY(form == geo_form::radius ? read_point() : read_member());
      TRY(read_radius());
    } else if (writes) {
      query_.destination = context_.args[1];
    }
    while (!options_.is_done()) {
      if (take_flag() || TRY(take_count()) || (writes && take_store(form)))
        continue;
      if (form != geo_form::options || !TRY(take_area()))
        return make_syntax_error();
    }
    if (query_.destination && query_.detail_count() > 0)
      return make_error("{} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                        form == geo_form::options ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    if (!has_member_ && !has_point_)
      return make_error("exactly one of FROMMEMBER or FROMLONLAT can be specified for {}",
                        context_.args[0]);
    if (!has_radius_ && !query_.area.is_box)
      return make_error("exactly one of BYRADIUS and BYBOX can be specified for {}",
                        context_.args[0]);
    if (query_.any && !query_.count)
      return error{"the ANY argument requires COUNT argument"};
    if (query_.count && !query_.any && query_.order == geo_query::ordering::none)
      query_.order = geo_query::ordering::nearest_first;
    return query_;
  }

private:
  bool take_flag() {
    if (options_.take_option("WITHDIST"))
      query_.with_distance = true;
    else if (options_.take_option("WITHHASH"))
      query_.with_hash = true;
    else if (options_.take_option("WITHCOORD"))
      query_.with_point = true;
    else if (options_.take_option("ANY"))
      query_.any = true;
    else if (options_.take_option("ASC"))
      query_.order = geo_query::ordering::nearest_first;
    else if (options_.take_option("DESC"))
      query_.order = geo_query::ordering::farthest_first;
    else
      return false;
    return true;
  }

  std::expected<bool, error> take_count() {
    if (!options_.take_option("COUNT", 1))
      return false;
    const std::int64_t count = TRY(parse_integer(options_.take_argument()));
    if (count <= 0)
      return error{"COUNT must be > 0"};
    query_.count = count;
    return true;
  }

  bool take_store(geo_form form) {
    const bool has_key_argument = form != geo_form::options;
    if (options_.take_option("STOREDIST", has_key_argument ? 1 : 0))
      query_.stores_distance = true;
    else if (has_key_argument && options_.take_option("STORE", 1))
      query_.stores_distance = false;
    else
      return false;
    if (has_key_argument)
      query_.destination = options_.take_argument();
    return true;
  }

  std::expected<bool, error> take_area() {
    if (!has_point_ && options_.take_option("FROMMEMBER", 1))
      TRY(read_member());
    else if (!has_member_ && options_.take_option("FROMLONLAT", 2))
      TRY(read_point());
    else if (!query_.area.is_box && options_.take_option("BYRADIUS", 2))
      TRY(read_radius());
    else if (!has_radius_ && options_.take_option("BYBOX", 3))
      TRY(read_box());
    else
      return false;
    return true;
  }

  std::expected<void, error> read_point() {
    const std::string_view longitude = options_.take_argument();
    query_.area.center = TRY(parse_point(longitude, options_.take_argument()));
    has_point_ = true;
    return {};
  }

  std::expected<void, error> read_member() {
    if (const auto score = locations_.get_score(options_.take_argument()))
      query_.area.center = geo_point::from_score(*score);
    else if (locations_.exists())
      return error{"could not decode requested zset member"};
    has_member_ = true;
    return {};
  }

  std::expected<void, error> read_radius() {
    const double radius = TRY(parse_length(options_.take_argument(), "radius"));
    if (radius < 0)
      return error{"radius cannot be negative"};
    query_.unit = TRY(parse_unit(options_.take_argument()));
    query_.area.half_width = query_.area.half_height = radius * query_.unit;
    has_radius_ = true;
    return {};
  }

  std::expected<void, error> read_box() {
    const double width = TRY(parse_length(options_.take_argument(), "width"));
    const double height = TRY(parse_length(options_.take_argument(), "height"));
    if (width < 0 || height < 0)
      return error{"height or width cannot be negative"};
    query_.unit = TRY(parse_unit(options_.take_argument()));
    query_.area = {query_.area.center, width * query_.unit / 2, height * query_.unit / 2, true};
    return {};
  }

  const command_context& context_;
  const zset_key& locations_;
  option_reader options_;
  geo_query query_;
  bool has_member_ = false;
  bool has_point_ = false;
  bool has_radius_ = false;
};

} // namespace

std::expected<geo_query, error> geo_query::parse(const command_context& context, geo_form form,
                                                 const zset_key& locations, arguments rest) {
  return geo_query_parser{context, locations, rest}.parse(form);
}

void visit_radius_destination(arguments args, key_visitor visit) {
  constexpr std::size_t first_possible_option = 5;
  std::optional<std::string_view> destination;
  for (option_reader options{args.subspan(first_possible_option)}; !options.is_done();) {
    const bool is_store_option =
        options.take_option("STORE", 1) || options.take_option("STOREDIST", 1);
    if (const std::string_view arg = options.take_argument(); is_store_option)
      destination = arg;
  }
  if (destination)
    visit(*destination);
}

} // namespace troupe
