#include "broker/commands/families.hpp"
#include "broker/commands/field_replies.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/hash_key.hpp"

#include <cmath>

namespace troupe {

namespace hashes_family {
namespace {

template <bool RepliesWithCount>
std::expected<void, error> set_fields(command_context& context, hash_key& target, arguments pairs) {
  if (pairs.size() % 2 != 0)
    return make_argument_count_error(context.spec);
  std::size_t added = 0;
  for (std::size_t index = 0; index < pairs.size(); index += 2)
    added += target.set(pairs[index], pairs[index + 1]);
  target.notify(event_class::hash, "hset");
  if (RepliesWithCount)
    context.reply.write_count(added);
  else
    context.reply.write_ok();
  return {};
}

void set_field_if_absent(command_context& context, hash_key& target, std::string_view name,
                         std::string_view value) {
  const bool is_new = !target.get(name);
  context.reply.write_integer(is_new);
  if (is_new) {
    target.set(name, value);
    target.notify(event_class::hash, "hset");
  }
}

void get_field(command_context& context, hash_key& source, std::string_view name) {
  if (const auto value = source.get(name))
    context.reply.write_bulk(*value);
  else
    context.reply.write_null();
}

void get_fields(command_context& context, hash_key& source, arguments names) {
  context.reply.begin_array(names.size());
  for (const std::string_view name : names)
    get_field(context, source, name);
}

void get_all_fields(command_context& context, hash_key& source) {
  context.reply.begin_map(source.size());
  source.for_each_field([&](field item) { write_field(context.reply, item, true); });
}

template <std::string_view field::* Part>
void list_field_parts(command_context& context, hash_key& source) {
  context.reply.begin_array(source.size());
  source.for_each_field([&](field item) { context.reply.write_bulk(item.*Part); });
}

void has_field(command_context& context, hash_key& source, std::string_view name) {
  context.reply.write_integer(source.get(name).has_value());
}

void get_value_length(command_context& context, hash_key& source, std::string_view name) {
  context.reply.write_count(source.get(name).value_or("").size());
}

std::expected<void, error> increment_field(command_context& context, hash_key& target,
                                           std::string_view name, std::int64_t delta) {
  const auto old = to_integer(target.get(name).value_or("0"));
  if (!old)
    return error{"hash value is not an integer"};
  const std::int64_t sum = TRY(add_checked(*old, delta));
  context.reply.write_integer(sum);
  target.update(name, number_text{sum});
  target.notify(event_class::hash, "hincrby");
  return {};
}

std::expected<void, error> increment_float_field(command_context& context, hash_key& target,
                                                 std::string_view name,
                                                 std::string_view delta_text) {
  const long double delta = TRY(parse_long_double(delta_text));
  if (std::isinf(delta))
    return error{"value is NaN or Infinity"};
  const auto old = to_long_double(target.get(name).value_or("0"));
  if (!old)
    return error{"hash value is not a float"};
  const std::string sum = format_long_double(TRY(add_checked(*old, delta)));
  context.reply.write_bulk(sum);
  target.update(name, sum);
  target.notify(event_class::hash, "hincrbyfloat");
  return {};
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto writes = flag::write | flag::grows | flag::fast;
constexpr key_positions key_and_pairs{
    .first = 1, .last = 1, .step = 1, .member_index = 2, .member_step = 2};

constexpr command_spec commands[] = {
    {"HSET", "key field value [field value ...]", writes, key_and_pairs,
     "Stores fields in a hash and counts the new ones.", run<set_fields<true>>, key_use::updates},
    {"HMSET", "key field value [field value ...]", writes, key_and_pairs,
     "The legacy form of HSET, which replies OK.", run<set_fields<false>>, key_use::updates},
    {"HSETNX", "key field value", writes, key_and_member, "Stores a field unless the hash has it.",
     run<set_field_if_absent>, key_use::inserts},
    {"HGET", "key field", reads, key_and_member, "Reads one field of a hash.", run<get_field>},
    {"HMGET", "key field [field ...]", reads, key_and_members, "Reads several fields of a hash.",
     run<get_fields>},
    {"HGETALL", "key", flag::read, one_key, "Reads a whole hash.", run<get_all_fields>},
    {"HKEYS", "key", flag::read, one_key, "Lists the field names of a hash.",
     run<list_field_parts<&field::name>>},
    {"HVALS", "key", flag::read, one_key, "Lists the values of a hash.",
     run<list_field_parts<&field::value>>},
    {"HDEL", "key field [field ...]", flag::write | flag::fast, key_and_members,
     "Removes fields, and the hash with its last one.", run<remove_fields<hash_key>>,
     key_use::deletes},
    {"HLEN", "key", reads, one_key, "Counts the fields of a hash.", run<count_fields<hash_key>>,
     key_use::measures},
    {"HEXISTS", "key field", reads, key_and_member, "Returns whether a hash has a field.",
     run<has_field>, key_use::measures},
    {"HSTRLEN", "key field", reads, key_and_member, "Counts the bytes of a field's value.",
     run<get_value_length>, key_use::measures},
    {"HINCRBY", "key field increment", writes, key_and_member, "Adds an integer to a field.",
     run<increment_field>},
    {"HINCRBYFLOAT", "key field increment", writes, key_and_member,
     "Adds a decimal number to a field.", run<increment_float_field>},
    {"HRANDFIELD", "key [count [WITHVALUES]]", flag::read, one_key,
     "Returns random fields; a negative count allows duplicates.",
     run<get_random_fields<hash_key>>},
    {"HSCAN", "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", flag::read, one_key,
     "Iterates over a hash with a cursor.", run<scan_fields<hash_key>>},
};

} // namespace
} // namespace hashes_family

command_list get_hash_commands() {
  return hashes_family::commands;
}

} // namespace troupe
