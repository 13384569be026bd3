#include "broker/access/command_rules.hpp"

#include "broker/access/command_traits.hpp"
#include "store/base/bytes.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

/// Rules written for Redis may name these, or their subcommands, whether or not they exist here.
constexpr std::string_view redis_only_names[] = {
    "asking",   "cluster",     "debug",          "failover",   "latency",  "lolwut",   "memory",
    "migrate",  "module",      "pfdebug",        "pfselftest", "psync",    "readonly", "readwrite",
    "replconf", "replicaof",   "restore-asking", "role",       "sentinel", "slaveof",  "sync",
    "wait",     "@array",      "@bloom",         "@cms",       "@cuckoo",  "@json",    "@search",
    "@tdigest", "@timeseries", "@topk"};

std::expected<void, error> check_redis_only_name(std::string_view name) {
  if (std::ranges::count(redis_only_names, name) == 0)
    return error{"Unknown command or category name in ACL"};
  return {};
}

} // namespace

command_rules::command_rules(bool allow_all) : starts_with_all_(allow_all) {
  if (allow_all)
    allowed_.set();
}

std::expected<void, error> command_rules::apply(std::string_view rule, const command_table& table) {
  const bool allow = rule[0] == '+';
  const std::string name = absl::AsciiStrToLower(std::string{rule.substr(1)});
  if (name == "@all") {
    *this = command_rules{allow};
    return {};
  }
  if (!name.starts_with('@')) {
    TRY(apply_to_command(name, allow, table));
  } else if (const auto category = find_category(name.substr(1))) {
    for (const command_entry& spec : table.commands())
      if ((spec.categories & *category) != 0)
        set_allowed(spec, allow);
  } else {
    TRY(check_redis_only_name(name));
  }
  std::erase_if(rules_, [&, parent = name + '|'](std::string_view earlier) {
    return earlier.substr(1) == name || earlier.substr(1).starts_with(parent);
  });
  rules_.push_back(rule[0] + name);
  return {};
}

std::expected<void, error> command_rules::apply_to_command(std::string_view name, bool allow,
                                                           const command_table& table) {
  const std::size_t separator = name.find('|');
  const std::array args{name.substr(0, separator), name.substr(separator + 1)};
  const command_entry* spec = table.find(args[0]);
  if (spec == nullptr)
    return check_redis_only_name(args[0]);
  if (separator == std::string_view::npos) {
    set_allowed(*spec, allow);
    for (const command_entry* subcommand : spec->subcommands)
      set_allowed(*subcommand, allow);
    return {};
  }
  const bool has_second_separator = args[1].contains('|');
  if (args[1].empty())
    return error{"Syntax error"};
  if (spec->subcommands.empty()) {
    if (!allow || has_second_separator)
      return check_redis_only_name(name);
    std::pair added{spec->index, absl::AsciiStrToUpper(std::string{args[1]})};
    if (std::ranges::count(first_arguments_, added) == 0)
      first_arguments_.push_back(std::move(added));
    return {};
  }
  if (has_second_separator)
    return error{"Allowing first-arg of a subcommand is not supported"};
  const command_entry* subcommand = table.identify_command(args);
  if (subcommand == nullptr)
    return check_redis_only_name(args[0]);
  set_allowed(*subcommand, allow);
  return {};
}

void command_rules::set_allowed(const command_entry& spec, bool allow) {
  allowed_[spec.index] = allow;
  std::erase_if(first_arguments_, [&](const auto& entry) { return entry.first == spec.index; });
}

bool command_rules::allows_first_argument(const command_entry& spec, arguments args) const {
  return args.size() > 1 && std::ranges::any_of(first_arguments_, [&](const auto& entry) {
           return entry.first == spec.index && equals_ignore_case(args[1], entry.second);
         });
}

std::string command_rules::describe() const {
  std::string text = starts_with_all_ ? "+@all" : "-@all";
  for (const std::string& rule : rules_)
    text += ' ' + rule;
  return text;
}

} // namespace troupe
