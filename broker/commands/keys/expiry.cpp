#include "broker/commands/expiry_time.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

error make_invalid_expiry_error(const command_context& context) {
  return make_error("invalid expire time in '{}' command", get_redis_name(context.spec));
}

std::expected<due_time, error> to_expiry_time(const command_context& context, std::int64_t amount,
                                              expiry_form form) {
  const std::int64_t base = form.relative ? context.now().time_since_epoch().count() : 0;
  std::int64_t ms = 0;
  if (__builtin_mul_overflow(amount, form.unit_ms, &ms) || __builtin_add_overflow(ms, base, &ms))
    return make_invalid_expiry_error(context);
  const std::chrono::milliseconds time{ms};
  return form.relative ? due_time{store_time{time}} : due_time{unix_ms{time}};
}

std::int64_t get_expiry_ms(const command_context& context, due_time time, expiry_form form) {
  return (form.relative ? context.get_clock().resolve(time) - context.now()
                        : context.get_clock().to_wall(time).time_since_epoch())
      .count();
}

bool expiry_condition::add_option(std::string_view option) {
  bool* const matched_flag = equals_ignore_case(option, "NX")   ? &if_unset
                             : equals_ignore_case(option, "XX") ? &if_set
                             : equals_ignore_case(option, "GT") ? &if_later
                             : equals_ignore_case(option, "LT") ? &if_sooner
                                                                : nullptr;
  if (matched_flag != nullptr)
    *matched_flag = true;
  return matched_flag != nullptr;
}

bool expiry_condition::allows(const store_clock& clock, std::optional<due_time> old,
                              due_time time) const {
  if (!old)
    return !if_set && !if_later;
  const auto order = clock.resolve(time) <=> clock.resolve(*old);
  return !if_unset && (!if_later || std::is_gt(order)) && (!if_sooner || std::is_lt(order));
}

namespace expiry_family {
namespace {

std::expected<expiry_condition, error> parse_condition(arguments rest) {
  expiry_condition condition;
  for (const std::string_view option : rest)
    if (!condition.add_option(option))
      return make_error("Unsupported option {}", option);
  if (condition.if_unset && (condition.if_set || condition.if_later || condition.if_sooner))
    return error{"NX and XX, GT or LT options at the same time are not compatible"};
  if (condition.if_later && condition.if_sooner)
    return error{"GT and LT options at the same time are not compatible"};
  return condition;
}

template <expiry_form Form>
std::expected<void, error> set_expiry(command_context& context, key& target, std::int64_t amount,
                                      arguments rest) {
  const expiry_condition condition = TRY(parse_condition(rest));
  const due_time time = TRY(to_expiry_time(context, amount, Form));
  const bool applies =
      target.exists() && condition.allows(context.get_clock(), target.expiry(), time);
  if (applies && context.is_due(time))
    target.erase();
  else if (applies)
    target.set_expiry(time);
  if (applies)
    target.notify(event_class::generic, target.exists() ? "expire" : "del");
  context.reply.write_integer(applies);
  return {};
}

template <expiry_form Form>
void get_ttl(command_context& context, std::string_view name) {
  const key target = context.inspect(name);
  const auto time = target.expiry();
  if (!time) {
    context.reply.write_integer(target.exists() ? -1 : -2);
    return;
  }
  const std::uint64_t ms = get_expiry_ms(context, *time, Form);
  context.reply.write_count((ms + Form.unit_ms / 2) / Form.unit_ms);
}

void remove_expiry(command_context& context, key& target) {
  const bool has_expiry = target.expiry().has_value();
  if (has_expiry) {
    target.set_expiry(std::nullopt);
    target.notify(event_class::generic, "persist");
  }
  context.reply.write_integer(has_expiry);
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto writes = flag::write | flag::fast;

constexpr command_spec commands[] = {
    {"EXPIRE", "key seconds [NX|XX|GT|LT]", writes, one_key, "Sets a key's TTL in seconds.",
     run<set_expiry<in_seconds>>, key_use::updates},
    {"PEXPIRE", "key milliseconds [NX|XX|GT|LT]", writes, one_key,
     "Sets a key's TTL in milliseconds.", run<set_expiry<in_ms>>, key_use::updates},
    {"EXPIREAT", "key unix-seconds [NX|XX|GT|LT]", writes, one_key,
     "Sets a key's expiry time as a Unix timestamp in seconds.", run<set_expiry<at_seconds>>,
     key_use::updates},
    {"PEXPIREAT", "key unix-milliseconds [NX|XX|GT|LT]", writes, one_key,
     "Sets a key's expiry time as a Unix timestamp in milliseconds.", run<set_expiry<at_ms>>,
     key_use::updates},
    {"TTL", "key", reads, one_key, "Returns a key's TTL in seconds.", run<get_ttl<in_seconds>>},
    {"PTTL", "key", reads, one_key, "Returns a key's TTL in milliseconds.", run<get_ttl<in_ms>>},
    {"EXPIRETIME", "key", reads, one_key,
     "Returns a key's expiry time as a Unix timestamp in seconds.", run<get_ttl<at_seconds>>},
    {"PEXPIRETIME", "key", reads, one_key,
     "Returns a key's expiry time as a Unix timestamp in milliseconds.", run<get_ttl<at_ms>>},
    {"PERSIST", "key", writes, one_key, "Removes a key's expiry time.", run<remove_expiry>,
     key_use::updates},
};

} // namespace
} // namespace expiry_family

command_list get_expiry_commands() {
  return expiry_family::commands;
}

} // namespace troupe
