#include "broker/access/selector.hpp"

#include "broker/access/command_traits.hpp"
#include "store/base/bytes.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace troupe {

namespace {

error make_rule_syntax_error() {
  return error{"Syntax error"};
}

/// `resource_name` is "keys" or "channels", and `item_name` what Redis's error calls the list's
/// contents.
std::expected<void, error> add_pattern(name_rules& rules, std::string_view pattern,
                                       name_rules::rights granted, std::string_view resource_name,
                                       std::string_view item_name) {
  if (rules.allows_all() && (pattern != "*" || granted != name_rules::both))
    return make_error(
        "Adding a pattern after the * pattern (or the 'all{0}' flag) is not valid and "
        "does not have any effect. Try 'reset{0}' to start with an empty list of {1}",
        resource_name, item_name);
  return rules.add(pattern, granted);
}

/// Takes `~pattern`, or the same after `%R`, `%W` or `%RW`.
std::expected<void, error> add_key_pattern(name_rules& keys, std::string_view rule) {
  const std::size_t tilde = rule.find('~');
  if (tilde == std::string_view::npos || (tilde == 1 && rule[0] == '%'))
    return make_rule_syntax_error();
  name_rules::rights granted = tilde == 0 ? name_rules::both : 0;
  for (std::size_t index = 1; index < tilde; ++index) {
    const char letter = absl::ascii_toupper(rule[index]);
    if (letter != 'R' && letter != 'W')
      return make_rule_syntax_error();
    granted |= letter == 'R' ? name_rules::read : name_rules::write;
  }
  return add_pattern(keys, rule.substr(tilde + 1), granted, "keys", "patterns");
}

name_rules::rights get_required_rights(key_use::bits use) {
  return ((use & key_use::reads) != 0 ? name_rules::read : 0) |
         ((use & key_use::writes) != 0 ? name_rules::write : 0);
}

/// Unsubscribing and PUBSUB need no channel permission.
arguments get_checked_channels(const command_spec& spec, arguments args) {
  if (spec.is(flag::publishes))
    return args.subspan(1, 1);
  return spec.is(flag::subscribes) ? args.subspan(1) : arguments{};
}

} // namespace

std::expected<void, error> selector::apply(std::string_view rule, const command_table& table) {
  if (rule.empty() || has_space_or_null(rule))
    return make_rule_syntax_error();
  if (rule[0] == '+' || rule[0] == '-')
    return commands.apply(rule, table);
  if (rule[0] == '~' || rule[0] == '%')
    return add_key_pattern(keys, rule);
  if (rule[0] == '&')
    return add_pattern(channels, rule.substr(1), name_rules::both, "channels", "channels");
  if (equals_ignore_case(rule, "ALLKEYS") || equals_ignore_case(rule, "RESETKEYS"))
    keys.reset(equals_ignore_case(rule, "ALLKEYS"));
  else if (equals_ignore_case(rule, "ALLCHANNELS") || equals_ignore_case(rule, "RESETCHANNELS"))
    channels.reset(equals_ignore_case(rule, "ALLCHANNELS"));
  else if (equals_ignore_case(rule, "ALLCOMMANDS") || equals_ignore_case(rule, "NOCOMMANDS"))
    commands = command_rules{equals_ignore_case(rule, "ALLCOMMANDS")};
  else if (!equals_ignore_case(rule, "ALLDBS")) // Valkey writes this rule; it always holds here.
    return make_rule_syntax_error();
  return {};
}

std::optional<denial> selector::check(const command_entry& spec, arguments args) const {
  if (!commands.allows(spec, args))
    return denial{denial::kind::command};
  std::optional<denial> first_denial;
  std::size_t allowed_count = 0;
  const auto record_result = [&](bool allowed, denial::kind reason, std::string_view name) {
    if (!allowed && !first_denial)
      first_denial = denial{reason, name, allowed_count};
    ++allowed_count;
  };
  if (spec.is(flag::pubsub)) {
    for (const std::string_view name : get_checked_channels(spec, args))
      record_result(allows_channel(name, spec.is(flag::takes_patterns)), denial::kind::channel,
                    name);
  } else if (spec.keys.has_keys() && !keys.allows_all()) {
    for_each_key_use(spec, args, [&](std::string_view name, key_use::bits use) {
      record_result(keys.allows(name, get_required_rights(use)), denial::kind::key, name);
    });
  }
  return first_denial;
}

bool selector::allows_channel(std::string_view name, bool is_pattern) const {
  return is_pattern ? channels.has_pattern(name, name_rules::both)
                    : channels.allows(name, name_rules::both);
}

std::string selector::describe() const {
  std::vector<std::string> rules = keys.describe('~');
  if (!channels.allows_all())
    rules.emplace_back("resetchannels");
  std::ranges::move(channels.describe('&'), std::back_inserter(rules));
  rules.push_back(commands.describe());
  return absl::StrJoin(rules, " ");
}

bool has_space_or_null(std::string_view text) {
  return std::ranges::any_of(text,
                             [](char byte) { return byte == 0 || absl::ascii_isspace(byte); });
}

} // namespace troupe
