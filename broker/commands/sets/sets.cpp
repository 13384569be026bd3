#include "broker/commands/families.hpp"
#include "broker/commands/field_replies.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/set_key.hpp"

namespace troupe {

namespace sets_family {
namespace {

void add_members(command_context& context, set_key& target, arguments members) {
  const auto added =
      std::ranges::count_if(members, [&](std::string_view member) { return target.add(member); });
  context.reply.write_integer(added);
  if (added > 0)
    target.notify(event_class::set, "sadd");
}

void has_member(command_context& context, set_key& source, std::string_view member) {
  context.reply.write_integer(source.contains(member));
}

void has_members(command_context& context, set_key& source, arguments members) {
  context.reply.begin_array(members.size());
  for (const std::string_view member : members)
    has_member(context, source, member);
}

void list_members(command_context& context, set_key& source) {
  context.reply.begin_set(source.size());
  source.for_each([&](std::string_view member) { context.reply.write_bulk(member); });
}

void pop_random_member(command_context& context, set_key& source) {
  std::string member;
  source.visit_random(context.random(), [&](field item) { member = item.name; });
  context.reply.write_bulk(member);
  source.remove(member);
}

std::expected<void, error> pop_members(command_context& context, std::string_view name,
                                       arguments rest) {
  if (rest.size() > 1)
    return make_syntax_error();
  const std::size_t count = rest.empty() ? 1 : TRY(parse_count(rest[0]));
  auto source = TRY(context.open<set_key>(name));
  const bool removes_members = count > 0 && source.exists();
  if (rest.empty() && !source.exists()) {
    context.reply.write_null();
  } else if (rest.empty()) {
    pop_random_member(context, source);
  } else if (count >= source.size()) {
    list_members(context, source);
    source.erase();
  } else {
    context.reply.begin_set(count);
    for (std::size_t popped = 0; popped < count; ++popped)
      pop_random_member(context, source);
  }
  if (removes_members)
    source.notify_removal(event_class::set, "spop");
  return {};
}

std::expected<void, error> move_member(command_context& context, set_key& source,
                                       std::string_view target_name, std::string_view member) {
  if (!source.exists()) {
    context.reply.write_integer(0);
    return {};
  }
  auto target = TRY(context.open<set_key>(target_name));
  const bool found = source.contains(member);
  context.reply.write_integer(found);
  if (found && target_name != source.name()) {
    source.remove(member);
    source.notify_removal(event_class::set, "srem");
    if (target.add(member))
      target.notify(event_class::set, "sadd");
  }
  return {};
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto removes = flag::write | flag::fast;

constexpr command_spec commands[] = {
    {"SADD", "key member [member ...]", flag::write | flag::grows | flag::fast, key_and_members,
     "Adds members to a set and counts the new ones.", run<add_members>, key_use::inserts},
    {"SREM", "key member [member ...]", removes, key_and_members,
     "Removes members, and the set with its last one.", run<remove_fields<set_key>>,
     key_use::deletes},
    {"SISMEMBER", "key member", reads, key_and_member, "Returns whether a set has a member.",
     run<has_member>, key_use::measures},
    {"SMISMEMBER", "key member [member ...]", reads, key_and_members,
     "Returns whether a set has each of several members.", run<has_members>},
    {"SMEMBERS", "key", flag::read, one_key, "Reads a whole set.", run<list_members>},
    {"SCARD", "key", reads, one_key, "Counts the members of a set.", run<count_fields<set_key>>,
     key_use::measures},
    {"SPOP", "key [count]", removes, one_key, "Removes and returns random members of a set.",
     run<pop_members>, key_use::takes},
    {"SRANDMEMBER", "key [count]", flag::read, one_key,
     "Returns random members; a negative count allows duplicates.",
     run<get_random_fields<set_key>>},
    {"SMOVE", "source destination member", removes, two_keys,
     "Moves a member from one set to another atomically.", run<move_member>,
     key_uses(key_use::takes, key_use::inserts)},
    {"SSCAN", "key cursor [MATCH pattern] [COUNT count]", flag::read, one_key,
     "Iterates over a set with a cursor.", run<scan_fields<set_key>>},
};

} // namespace
} // namespace sets_family

command_list get_set_commands() {
  return sets_family::commands;
}

} // namespace troupe
