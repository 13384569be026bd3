#include "store/command/command_table.hpp"

#include "store/base/bytes.hpp"
#include "store/base/expect.hpp"
#include "store/base/numbers.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

/// The maximum number of request bytes that an error message quotes.
constexpr std::size_t max_quoted_bytes = 128;

/// Returns the first eight bytes of `name` in upper case. The loads overlap for a shorter name.
[[gnu::always_inline]] inline std::uint64_t load_upper_case_prefix(std::string_view name) {
  const char* text = name.data();
  const std::size_t size = name.size();
  std::uint64_t prefix = 0;
  if (size >= 8)
    prefix = load<std::uint64_t>(text);
  else if (size >= 4)
    prefix = load<std::uint32_t>(text) | std::uint64_t{load<std::uint32_t>(text + size - 4)} << 32;
  else if (size > 0)
    prefix = load<std::uint8_t>(text) | load<std::uint8_t>(text + size / 2) << 8 |
             load<std::uint8_t>(text + size - 1) << 16;
  constexpr std::uint64_t lanes = 0x0101'0101'0101'0101;
  const std::uint64_t ascii = prefix & lanes * 0x7f;
  const std::uint64_t lower_case_mask =
      (ascii + lanes * (0x80 - 'a')) & ~(ascii + lanes * (0x7f - 'z')) & ~prefix & lanes * 0x80;
  return prefix ^ lower_case_mask >> 2;
}

std::uint32_t get_categories(command_group group, const command_spec& spec) {
  constexpr std::pair<std::uint64_t, std::uint32_t> implied_categories[] = {
      {flag::fast, category::fast},
      {flag::read, category::read},
      {flag::write, category::write},
      {flag::blocking, category::blocking},
      {flag::admin, category::admin | category::dangerous}};
  std::uint32_t bits = spec.added_categories | (spec.handler != nullptr ? group.categories : 0);
  for (const auto& [flags, categories] : implied_categories)
    bits |= spec.is(flags) ? categories : 0;
  bits &= ~spec.removed_categories;
  return (bits & category::fast) != 0 ? bits : bits | category::slow;
}

} // namespace

void command_entry::for_each_key(arguments args, key_visitor visit) const {
  const auto size = static_cast<std::int64_t>(args.size());
  if (keys.first > 0) {
    const std::int64_t last = keys.last < 0 ? size + keys.last : keys.last;
    for (std::int64_t position = +keys.first; position <= last; position += keys.step)
      visit(args[position]);
  }
  if (keys.count_index > 0) {
    const std::int64_t count = to_integer(args[keys.count_index]).value_or(0);
    if (count > 0 && count < size - keys.count_index)
      std::ranges::for_each(args.subspan(keys.count_index + 1, count), visit);
  }
  if (keys.visit_option_keys != nullptr)
    keys.visit_option_keys(args, visit);
  for (std::size_t position = 1; keys.keyword != nullptr && position < args.size(); ++position) {
    if (equals_ignore_case(args[position], keys.keyword)) {
      const arguments rest = args.subspan(position + 1);
      std::ranges::for_each(rest.first(rest.size() / keys.keyword_divisor), visit);
      return;
    }
    const auto option = std::ranges::find_if(options, [&](const option_arity& candidate) {
      return equals_ignore_case(args[position], candidate.keyword);
    });
    position += option != options.end() ? option->value_count : 0;
  }
}

std::string get_redis_name(const command_spec& spec) {
  std::string name = absl::AsciiStrToLower(std::string{spec.name});
  std::ranges::replace(name, ' ', '|');
  return name;
}

error make_arity_error(std::string_view name) {
  return make_error("wrong number of arguments for '{}' command", name);
}

command_entry& command_table::register_command(command_group group, const command_spec& spec) {
  const int name_argument_count = spec.name.contains(' ') ? 2 : 1;
  const syntax_node syntax = parse_syntax(spec.syntax);
  const arity_bounds count = get_arity_bounds(syntax);
  const int min_arity = name_argument_count + count.min_count;
  command_entry& entry = commands_.emplace_back(
      command_entry{spec, count.is_exact ? min_arity : -min_arity, commands_.size(), group.name,
                    get_categories(group, spec)});
  expect(commands_.size() <= max_commands, "the table has at most max_commands entries");
  if (!spec.uses.is_specified())
    entry.uses = spec.is(flag::read) ? key_use::reads : key_use::edits;
  if (spec.keys.keyword != nullptr || !spec.idempotent_options.empty())
    collect_options(syntax, entry.options);
  return entry;
}

void command_table::register_family(command_group group, std::span<const command_spec> family) {
  for (const command_spec& spec : family) {
    const std::string_view top_level_name = spec.name.substr(0, spec.name.find(' '));
    slot& target = slots_[find_slot_index(top_level_name)];
    if (top_level_name == spec.name) {
      expect(target.entry == nullptr, "a command is declared once, before its subcommands");
      target = {load_upper_case_prefix(top_level_name), &register_command(group, spec)};
      ++top_level_count_;
    } else {
      expect(target.entry != nullptr, "a subcommand follows its command");
      command_entry& subcommand = register_command(group, spec);
      subcommand.flags |= target.entry->flags & flag::keeps_caching_choice;
      target.entry->subcommands.push_back(&subcommand);
    }
  }
}

std::size_t command_table::find_slot_index(std::string_view name) const {
  const std::uint64_t prefix = load_upper_case_prefix(name);
  for (std::size_t index = (prefix + name.size()) * 0x9e37'79b9'7f4a'7c15 >> 32;; ++index) {
    const slot& target = slots_[index % slot_count];
    if (target.entry == nullptr ||
        (target.prefix == prefix && target.entry->name.size() == name.size() &&
         (name.size() <= 8 || equals_ignore_case(name, target.entry->name))))
      return index % slot_count;
  }
}

const command_entry* command_table::find(std::string_view name) const {
  return slots_[find_slot_index(name)].entry;
}

const command_entry* command_table::identify_command(arguments args) const {
  const command_entry* found = find(args[0]);
  if (found == nullptr || found->subcommands.empty() || args.size() == 1) [[likely]]
    return found;
  const auto subcommand =
      std::ranges::find_if(found->subcommands, [&](const command_entry* candidate) {
        return equals_ignore_case(args[1], candidate->name.substr(found->name.size() + 1));
      });
  return subcommand != found->subcommands.end() ? *subcommand : nullptr;
}

error command_table::make_lookup_error(arguments args) const {
  if (const command_entry* found = identify_command(args))
    return make_arity_error(get_redis_name(*found));
  if (const command_entry* parent = find(args[0]))
    return make_error("unknown subcommand '{}'. Try {} HELP.", args[1].substr(0, max_quoted_bytes),
                      parent->name);
  std::string quoted;
  for (const std::string_view arg : args.subspan(1)) {
    if (quoted.size() >= max_quoted_bytes)
      break;
    quoted += fmt::format("'{}' ", arg.substr(0, max_quoted_bytes - quoted.size()));
  }
  return make_error("unknown command '{}', with args beginning with: {}",
                    args[0].substr(0, max_quoted_bytes), quoted);
}

} // namespace troupe
