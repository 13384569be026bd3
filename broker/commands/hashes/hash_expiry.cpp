// Commands for the expiry times of hash fields.

#include "broker/commands/expiry_time.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/hash_key.hpp"

namespace troupe {

namespace hash_expiry_family {
namespace {

/// The reply code for each field.
enum field_status : std::int8_t {
  no_such_field = -2,
  no_expiry = -1,
  condition_not_met = 0,
  updated = 1,
  deleted = 2
};

/// Parses `FIELDS numfields field [field ...]`.
std::expected<arguments, error> parse_fields(arguments rest, std::string_view count_error_message) {
  if (!equals_ignore_case(rest[0], "FIELDS"))
    return error{"Mandatory argument FIELDS is missing or not at the right position"};
  if (TRY(parse_at_least(1, rest[1], count_error_message)) != std::ssize(rest) - 2)
    return error{"The `numfields` parameter must match the number of arguments"};
  return rest.subspan(2);
}

std::expected<arguments, error> parse_fields(arguments rest) {
  return parse_fields(rest, "Number of fields must be a positive integer");
}

template <expiry_form Form>
std::expected<void, error> set_field_expiry(command_context& context, hash_key& target,
                                            std::int64_t amount, arguments rest) {
  if (amount < 0)
    return error{"invalid expire time, must be >= 0"};
  const due_time time = TRY(to_expiry_time(context, amount, Form));
  if (time.get_duration() > hash_key::max_field_expiry)
    return make_invalid_expiry_error(context);
  expiry_condition condition;
  const arguments names = TRY(parse_fields(rest.subspan(condition.add_option(rest[0]) ? 1 : 0),
                                           "Parameter `numFields` should be greater than 0"));
  const bool is_expired = context.is_due(time);
  bool changed = false;
  context.reply.begin_array(names.size());
  for (const std::string_view name : names) {
    if (const auto found = target.find_live(name); !found) {
      context.reply.write_integer(no_such_field);
    } else if (!condition.allows(context.get_clock(), found->optional_expiry(), time)) {
      context.reply.write_integer(condition_not_met);
    } else {
      context.reply.write_integer(is_expired ? deleted : updated);
      changed = true;
      if (is_expired)
        target.remove(name);
      else
        target.set_field_expiry(name, time);
    }
  }
  if (changed)
    target.notify_removal(event_class::hash, is_expired ? "hdel" : "hexpire");
  return {};
}

template <expiry_form Form>
std::expected<void, error> get_field_ttl(command_context& context, hash_key& source,
                                         arguments rest) {
  const arguments names = TRY(parse_fields(rest));
  context.reply.begin_array(names.size());
  for (const std::string_view name : names) {
    if (const auto time = source.get_field_expiry(name)) {
      const std::int64_t ms = get_expiry_ms(context, *time, Form);
      context.reply.write_integer((ms + Form.unit_ms - 1) / Form.unit_ms);
    } else {
      context.reply.write_integer(source.get(name) ? no_expiry : no_such_field);
    }
  }
  return {};
}

std::expected<void, error> remove_field_expiry(command_context& context, hash_key& target,
                                               arguments rest) {
  const arguments names = TRY(parse_fields(rest));
  bool changed = false;
  context.reply.begin_array(names.size());
  for (const std::string_view name : names) {
    if (target.get_field_expiry(name)) {
      context.reply.write_integer(updated);
      changed = true;
      target.set_field_expiry(name, std::nullopt);
    } else {
      context.reply.write_integer(target.get(name) ? no_expiry : no_such_field);
    }
  }
  if (changed)
    target.notify(event_class::hash, "hpersist");
  return {};
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto writes = flag::write | flag::grows | flag::fast;
constexpr key_positions key_and_field{.first = 1, .last = 1, .step = 1, .member_index = 4};
constexpr key_positions key_time_and_field{.first = 1, .last = 1, .step = 1, .member_index = 5};
constexpr std::string_view fields_syntax = "key FIELDS numfields field [field ...]";

constexpr command_spec commands[] = {
    {"HEXPIRE", "key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]", writes,
     key_time_and_field, "Sets the TTL of hash fields in seconds.",
     run<set_field_expiry<in_seconds>>, key_use::updates},
    {"HPEXPIRE", "key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]", writes,
     key_time_and_field, "Sets the TTL of hash fields in milliseconds.",
     run<set_field_expiry<in_ms>>, key_use::updates},
    {"HEXPIREAT", "key unix-seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]", writes,
     key_time_and_field, "Sets the expiry time of hash fields as a Unix timestamp in seconds.",
     run<set_field_expiry<at_seconds>>, key_use::updates},
    {"HPEXPIREAT", "key unix-milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]", writes,
     key_time_and_field, "Sets the expiry time of hash fields as a Unix timestamp in milliseconds.",
     run<set_field_expiry<at_ms>>, key_use::updates},
    {"HTTL", fields_syntax, reads, key_and_field, "Returns the TTL of hash fields in seconds.",
     run<get_field_ttl<in_seconds>>},
    {"HPTTL", fields_syntax, reads, key_and_field,
     "Returns the TTL of hash fields in milliseconds.", run<get_field_ttl<in_ms>>},
    {"HEXPIRETIME", fields_syntax, reads, key_and_field,
     "Returns the expiry time of hash fields as a Unix timestamp in seconds.",
     run<get_field_ttl<at_seconds>>},
    {"HPEXPIRETIME", fields_syntax, reads, key_and_field,
     "Returns the expiry time of hash fields as a Unix timestamp in milliseconds.",
     run<get_field_ttl<at_ms>>},
    {"HPERSIST", fields_syntax, flag::write | flag::fast, key_and_field,
     "Removes the expiry time of hash fields.", run<remove_field_expiry>, key_use::updates},
};

} // namespace
} // namespace hash_expiry_family

command_list get_hash_expiry_commands() {
  return hash_expiry_family::commands;
}

} // namespace troupe
