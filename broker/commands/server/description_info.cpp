#include "broker/access/command_traits.hpp"
#include "broker/commands/server/descriptions.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// How a client finds some of a request's keys: from argument `index`, or from `keyword` if there
/// is one, by a rule of this `type`.
struct key_spec {
  key_use::bits use;
  int index;
  std::string_view type;
  std::vector<std::pair<std::string_view, int>> numbers;
  const char* keyword = nullptr;
};

key_spec make_key_range(key_use::bits use, int first, int last, int step, int limit = 0) {
  return {use,
          first,
          "range",
          {{"lastkey", last < 0 ? last : last - first}, {"keystep", step}, {"limit", limit}}};
}

int count_args_before(syntax_node syntax, std::string_view keyword) {
  syntax.parts.erase(std::ranges::find(syntax.parts, keyword, &syntax_node::text),
                     syntax.parts.end());
  return get_arity_bounds(syntax).min_count;
}

std::vector<key_spec> get_key_specs(const command_entry& spec) {
  const key_positions keys = spec.keys;
  const key_uses& uses = spec.uses;
  std::vector<key_spec> specs;
  const auto next_use = [&] { return specs.empty() ? uses.first : uses.others; };
  if (keys.first > 0 && keys.last != keys.first && uses.first != uses.others) {
    specs.push_back(make_key_range(uses.first, keys.first, keys.first, 1));
    specs.push_back(make_key_range(uses.others, keys.first + keys.step, keys.last, keys.step));
  } else if (keys.first > 0) {
    specs.push_back(make_key_range(uses.first, keys.first, keys.last, keys.step));
  }
  if (keys.count_index > 0)
    specs.push_back({next_use(),
                     keys.count_index,
                     "keynum",
                     {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}}});
  if (keys.keyword != nullptr) {
    specs.push_back(make_key_range(next_use(),
                                   count_args_before(parse_syntax(spec.syntax), keys.keyword) + 1,
                                   -1, 1, keys.keyword_divisor > 1 ? keys.keyword_divisor : 0));
    specs.back().keyword = keys.keyword;
  }
  if (keys.visit_option_keys != nullptr) // Only COMMAND GETKEYS can find these keys.
    specs.push_back({next_use(), 0, "unknown"});
  return specs;
}

void begin_key_spec_step(reply_sink& reply, std::string_view name, std::string_view type,
                         std::size_t fields) {
  reply.write_label(name);
  reply.begin_map(2);
  reply.write_label("type");
  reply.write_label(type);
  reply.write_label("spec");
  reply.begin_map(fields);
}

void reply_key_spec(reply_sink& reply, const key_spec& keys, const flag_list& flags) {
  reply.begin_map(3);
  reply.write_label("flags");
  reply_flags(reply, flags);
  if (keys.keyword != nullptr) {
    begin_key_spec_step(reply, "begin_search", "keyword", 2);
    reply.write_label("keyword");
    reply.write_label(keys.keyword);
    reply.write_label("startfrom");
    reply.write_integer(keys.index);
  } else if (keys.index > 0) {
    begin_key_spec_step(reply, "begin_search", "index", 1);
    reply.write_label("index");
    reply.write_integer(keys.index);
  } else {
    begin_key_spec_step(reply, "begin_search", "unknown", 0);
  }
  begin_key_spec_step(reply, "find_keys", keys.type, keys.numbers.size());
  for (const auto& [field, value] : keys.numbers) {
    reply.write_label(field);
    reply.write_integer(value);
  }
}

void reply_key_specs(reply_sink& reply, const command_entry& spec) {
  const std::vector<key_spec> specs = get_key_specs(spec);
  reply.begin_set(specs.size());
  for (const key_spec& keys : specs) {
    flag_list flags = spec.is(flag::pubsub) ? flag_list{"not_key"} : get_key_use_flags(keys.use);
    if (&keys == specs.data() && spec.uses.narrow_first != nullptr)
      flags.emplace_back("variable_flags");
    reply_key_spec(reply, keys, flags);
  }
}

void reply_categories(reply_sink& reply, const command_entry& spec) {
  std::uint32_t bits = spec.categories;
  reply.begin_set(std::popcount(bits));
  for (; bits != 0; bits &= bits - 1)
    reply.write_status(std::string{"@"}.append(category_names[std::countr_zero(bits)]));
}

flag_list get_command_flags(const command_spec& spec) {
  return select_flags({{spec.is(flag::write), "write"},
                       {spec.is(flag::read), "readonly"},
                       {spec.is(flag::grows), "denyoom"},
                       {spec.is(flag::admin), "admin"},
                       {spec.is(flag::pubsub), "pubsub"},
                       {spec.is(flag::connection), "noscript"},
                       {spec.is(flag::blocking), "blocking"},
                       {spec.is(flag::fast), "fast"},
                       {spec.is(flag::before_auth), "no_auth"},
                       {spec.is(flag::no_multi), "no_multi"},
                       {spec.keys.are_movable(), "movablekeys"}});
}

} // namespace

flag_list select_flags(std::initializer_list<std::pair<bool, std::string_view>> candidates) {
  flag_list flags;
  for (const auto& [applies, name] : candidates)
    if (applies)
      flags.push_back(name);
  return flags;
}

void reply_flags(reply_sink& reply, const flag_list& flags) {
  reply.begin_set(flags.size());
  for (const std::string_view name : flags)
    reply.write_status(name);
}

std::size_t count_key_specs(const command_entry& spec) {
  return get_key_specs(spec).size();
}

void reply_command_info(reply_sink& reply, const command_entry& spec) {
  reply.begin_array(10);
  reply.write_label(get_redis_name(spec));
  reply.write_integer(spec.arity);
  reply_flags(reply, get_command_flags(spec));
  for (const std::int8_t position : {spec.keys.first, spec.keys.last, spec.keys.step})
    reply.write_integer(position);
  reply_categories(reply, spec);
  reply.begin_set(0);
  reply_key_specs(reply, spec);
  reply.begin_array(spec.subcommands.size());
  for (const command_entry* subcommand : spec.subcommands)
    reply_command_info(reply, *subcommand);
}

} // namespace troupe
