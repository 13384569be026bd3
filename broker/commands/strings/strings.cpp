#include "broker/commands/expiry_time.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/large_values.hpp"
#include "broker/commands/typed_handler.hpp"

#include <limits>

namespace troupe {

namespace strings_family {
namespace {

/// Longer than any valid number, so a sparse string is rejected without being fully expanded.
constexpr std::size_t max_counter_bytes = 8192;

void assign_and_notify(string_key& target, std::string_view value,
                       std::optional<due_time> expiry = {}) {
  target.assign(value, expiry);
  target.notify(event_class::string, "set");
}

void delete_and_notify(key& target) {
  if (target.erase())
    target.notify(event_class::generic, "del");
}

bool has_value_equal_to(const string_key& source, std::string_view text) {
  return source.exists() && source.size() == text.size() && source.value().view == text;
}

std::expected<due_time, error> parse_expiry(const command_context& context, std::string_view text,
                                            expiry_form form) {
  const std::int64_t amount = TRY(parse_integer(text));
  if (amount <= 0)
    return make_invalid_expiry_error(context);
  return to_expiry_time(context, amount, form);
}

/// The expiry option of SET or GETEX. An option may be repeated, but different ones conflict.
class expiry_option {
public:
  /// `flag_keyword` is the option that has no argument: KEEPTTL or PERSIST.
  bool take_option(option_reader& options, std::string_view flag_keyword) {
    if (form_ == nullptr && options.take_option(flag_keyword))
      return has_flag_ = true;
    for (const auto& [keyword, form] : forms) {
      if (!has_flag_ && (form_ == nullptr || form_ == &form) && options.take_option(keyword, 1)) {
        form_ = &form;
        amount_ = options.take_argument();
        return true;
      }
    }
    return false;
  }

  bool has_flag() const { return has_flag_; }

  std::expected<std::optional<due_time>, error> parse_time(const command_context& context) const {
    if (form_ == nullptr)
      return std::optional<due_time>{};
    return std::optional{TRY(parse_expiry(context, amount_, *form_))};
  }

private:
  static constexpr std::pair<std::string_view, expiry_form> forms[] = {
      {"EX", in_seconds}, {"PX", in_ms}, {"EXAT", at_seconds}, {"PXAT", at_ms}};

  const expiry_form* form_ = nullptr;
  std::string_view amount_;
  bool has_flag_ = false;
};

std::expected<void, error> set_with_options(command_context& context, string_key& target,
                                            std::string_view value, arguments rest) {
  bool if_absent = false;
  bool if_present = false;
  std::optional<std::string_view> if_equal;
  bool reply_old = false;
  expiry_option expiry;
  for (option_reader options{rest}; !options.is_done();) {
    if (!if_present && !if_equal && options.take_option("NX"))
      if_absent = true;
    else if (!if_absent && !if_equal && options.take_option("XX"))
      if_present = true;
    else if (!if_absent && !if_present && !if_equal && options.take_option("IFEQ", 1))
      if_equal = options.take_argument();
    else if (options.take_option("GET"))
      reply_old = true;
    else if (!expiry.take_option(options, "KEEPTTL"))
      return make_syntax_error();
  }
  const auto time = expiry.has_flag() ? target.expiry() : TRY(expiry.parse_time(context));
  if ((reply_old || if_equal) && target.exists() && target.type() != value_type::string)
    return make_wrong_type_error();

  const bool applies = if_equal ? has_value_equal_to(target, *if_equal)
                                : (target.exists() ? !if_absent : !if_present);
  if (reply_old)
    TRY(reply_with_string(context, target));
  else if (applies)
    context.reply.write_ok();
  else
    context.reply.write_null();
  if (applies && time && context.get_clock().resolve(*time) < context.now()) {
    delete_and_notify(target);
  } else if (applies) {
    assign_and_notify(target, value, time);
    if (time && !expiry.has_flag())
      target.notify(event_class::generic, "expire");
  }
  return {};
}

std::expected<void, error> set_string(command_context& context, std::string_view name,
                                      std::string_view value, arguments rest) {
  string_key target{context.open(name)};
  if (!rest.empty())
    return set_with_options(context, target, value, rest);
  context.reply.write_ok();
  assign_and_notify(target, value);
  return {};
}

void set_if_absent(command_context& context, std::string_view name, std::string_view value) {
  string_key target{context.open(name)};
  context.reply.write_integer(!target.exists());
  if (!target.exists())
    assign_and_notify(target, value);
}

template <expiry_form Form>
std::expected<void, error> set_with_expiry(command_context& context, std::string_view name,
                                           std::string_view amount, std::string_view value) {
  const due_time time = TRY(parse_expiry(context, amount, Form));
  string_key target{context.open(name)};
  context.reply.write_ok();
  assign_and_notify(target, value, time);
  target.notify(event_class::generic, "expire");
  return {};
}

std::expected<void, error> get_string(command_context& context, string_key& source) {
  return reply_with_string(context, source);
}

std::expected<void, error> get_and_set(command_context& context, string_key& target,
                                       std::string_view value) {
  TRY(reply_with_string(context, target));
  assign_and_notify(target, value);
  return {};
}

std::expected<void, error> get_and_delete(command_context& context, string_key& target) {
  TRY(reply_with_string(context, target));
  delete_and_notify(target);
  return {};
}

void delete_if_equal(command_context& context, string_key& target, std::string_view value) {
  const bool equal = has_value_equal_to(target, value);
  context.reply.write_integer(equal);
  if (equal)
    delete_and_notify(target);
}

std::expected<void, error> get_and_expire(command_context& context, std::string_view name,
                                          arguments rest) {
  expiry_option expiry;
  for (option_reader options{rest}; !options.is_done();)
    if (!expiry.take_option(options, "PERSIST"))
      return make_syntax_error();
  auto target = TRY(context.open<string_key>(name));
  TRY(reply_with_string(context, target));
  if (!target.exists())
    return {};
  const auto time = TRY(expiry.parse_time(context));
  if (time && context.is_due(*time)) {
    delete_and_notify(target);
  } else if (time || (expiry.has_flag() && target.expiry())) {
    target.set_expiry(time);
    target.notify(event_class::generic, time ? "expire" : "persist");
  }
  return {};
}

std::expected<void, error> get_strings(command_context& context, arguments names) {
  context.reply.begin_array(names.size());
  for (const std::string_view name : names) {
    const string_key source{context.open(name)};
    if (source.holds(value_type::string))
      TRY(reply_with_string(context, source));
    else
      context.reply.write_null();
  }
  return {};
}

template <bool OnlyIfAllAbsent>
std::expected<void, error> set_strings(command_context& context, arguments pairs) {
  if (pairs.size() % 2 != 0)
    return make_argument_count_error(context.spec);
  if (OnlyIfAllAbsent) {
    bool all_absent = true;
    for (std::size_t index = 0; index < pairs.size() && all_absent; index += 2)
      all_absent = !context.open(pairs[index]).exists();
    context.reply.write_integer(all_absent);
    if (!all_absent)
      return {};
  } else {
    context.reply.write_ok();
  }
  for (std::size_t index = 0; index < pairs.size(); index += 2) {
    string_key target{context.open(pairs[index])};
    assign_and_notify(target, pairs[index + 1]);
  }
  return {};
}

std::expected<void, error> increment_counter(command_context& context, string_key& counter,
                                             std::int64_t delta) {
  const std::int64_t old =
      counter.exists() ? TRY(parse_integer(counter.read(0, max_counter_bytes))) : 0;
  const std::int64_t sum = TRY(add_checked(old, delta));
  context.reply.write_integer(sum);
  counter.assign(number_text{sum}, counter.expiry());
  counter.notify(event_class::string, "incrby");
  return {};
}

template <std::int64_t Delta>
std::expected<void, error> increment_by_constant(command_context& context, string_key& counter) {
  return increment_counter(context, counter, Delta);
}

std::expected<void, error> decrement_counter(command_context& context, string_key& counter,
                                             std::int64_t delta) {
  if (delta == std::numeric_limits<std::int64_t>::min())
    return error{"decrement would overflow"};
  return increment_counter(context, counter, -delta);
}

std::expected<void, error> increment_float(command_context& context, string_key& counter,
                                           std::string_view delta_text) {
  const long double old =
      counter.exists() ? TRY(parse_long_double(counter.read(0, max_counter_bytes))) : 0;
  const long double delta = TRY(parse_long_double(delta_text));
  const std::string sum = format_long_double(TRY(add_checked(old, delta)));
  context.reply.write_bulk(sum);
  counter.assign(sum, counter.expiry());
  counter.notify(event_class::string, "incrbyfloat");
  return {};
}

std::expected<void, error> write_range(command_context& context, string_key& target,
                                       std::size_t offset, std::string_view bytes,
                                       std::string_view event) {
  if (offset + bytes.size() > max_string_bytes)
    return error{"string exceeds maximum allowed size (proto-max-bulk-len)"};
  TRY(check_large_growth(context, target.get_write_padding(offset, bytes)));
  context.reply.write_count(std::max(target.size(), offset + bytes.size()));
  target.write_at(offset, bytes);
  target.notify(event_class::string, event);
  return {};
}

std::expected<void, error> append_string(command_context& context, string_key& target,
                                         std::string_view bytes) {
  return write_range(context, target, target.size(), bytes, "append");
}

std::expected<void, error> set_range(command_context& context, std::string_view name,
                                     std::int64_t offset, std::string_view bytes) {
  if (offset < 0)
    return error{"offset is out of range"};
  auto target = TRY(context.open<string_key>(name));
  if (!bytes.empty())
    return write_range(context, target, offset, bytes, "setrange");
  context.reply.write_count(target.size());
  return {};
}

std::expected<void, error> get_range(command_context& context, string_key& source,
                                     std::int64_t start, std::int64_t stop) {
  if (source.is_sparse())
    TRY(check_large_reply(context));
  const std::size_t size = source.size();
  // Unlike in LRANGE, a `stop` before the first byte is clamped to that byte.
  const bool reversed = start < 0 && stop < 0 && start > stop;
  const index_range range{start, std::max(stop, -static_cast<std::int64_t>(size)),
                          reversed ? 0 : size};
  context.reply.write_bulk(source.read(range.first, range.count));
  return {};
}

void get_length(command_context& context, string_key& source) {
  context.reply.write_count(source.size());
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto writes = flag::write | flag::grows | flag::fast;
constexpr key_positions key_value_pairs{1, -1, 2};

key_use::bits get_set_key_use(arguments args) {
  const auto has_option = [&](std::string_view option) {
    return std::ranges::any_of(args.subspan(3),
                               [&](auto keyword) { return equals_ignore_case(keyword, option); });
  };
  return has_option("GET") || has_option("IFEQ") ? key_use::edits : key_use::overwrites;
}

constexpr command_spec commands[] = {
    {"GET", "key", reads, one_key, "Reads a string.", run<get_string>},
    command_spec{"SET",
                 "key value [NX|XX|IFEQ old-value] [GET] "
                 "[EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]",
                 writes, one_key, "Stores a string, replacing a value of any type.",
                 run<set_string>, key_uses(key_use::edits, get_set_key_use)}
        .with_categories(0, category::fast),
    {"SETNX", "key value", writes, one_key, "Stores a string unless the key exists.",
     run<set_if_absent>, key_use::creates},
    command_spec{"SETEX", "key seconds value", writes, one_key,
                 "Stores a string with a TTL in seconds.", run<set_with_expiry<in_seconds>>,
                 key_use::overwrites}
        .with_categories(0, category::fast),
    command_spec{"PSETEX", "key milliseconds value", writes, one_key,
                 "Stores a string with a TTL in milliseconds.", run<set_with_expiry<in_ms>>,
                 key_use::overwrites}
        .with_categories(0, category::fast),
    {"GETSET", "key value", writes, one_key, "Stores a string and returns the previous value.",
     run<get_and_set>},
    {"GETDEL", "key", flag::write | flag::fast, one_key, "Reads a string and deletes it.",
     run<get_and_delete>, key_use::takes},
    {"DELIFEQ", "key value", flag::write | flag::fast, one_key,
     "Deletes a string if it has this value, as when releasing a lock.", run<delete_if_equal>,
     key_use::takes},
    {"GETEX", "key [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST]",
     flag::write | flag::fast, one_key, "Reads a string and updates its expiry time.",
     run<get_and_expire>},
    {"MGET", "key [key ...]", reads, all_keys, "Reads several strings atomically.",
     run<get_strings>},
    {"MSET", "key value [key value ...]", flag::write | flag::grows, key_value_pairs,
     "Stores several strings atomically.", run<set_strings<false>>, key_use::overwrites},
    {"MSETNX", "key value [key value ...]", flag::write | flag::grows, key_value_pairs,
     "Stores several strings, or none if any of the keys exists.", run<set_strings<true>>,
     key_use::creates},
    {"INCR", "key", writes, one_key, "Increments a counter by one.", run<increment_by_constant<1>>},
    {"DECR", "key", writes, one_key, "Decrements a counter by one.",
     run<increment_by_constant<-1>>},
    {"INCRBY", "key increment", writes, one_key, "Adds an integer to a counter.",
     run<increment_counter>},
    {"DECRBY", "key decrement", writes, one_key, "Subtracts an integer from a counter.",
     run<decrement_counter>},
    {"INCRBYFLOAT", "key increment", writes, one_key, "Adds a decimal number to a counter.",
     run<increment_float>},
    {"APPEND", "key value", writes, one_key, "Adds bytes to the end of a string.",
     run<append_string>, key_use::inserts},
    {"SETRANGE", "key offset value", flag::write | flag::grows, one_key,
     "Overwrites part of a string, padding it with zeros if needed.", run<set_range>,
     key_use::updates},
    {"GETRANGE", "key start end", flag::read, one_key, "Reads part of a string.", run<get_range>},
    {"SUBSTR", "key start end", flag::read, one_key, "A legacy alias of GETRANGE.", run<get_range>},
    {"STRLEN", "key", reads, one_key, "Counts the bytes of a string.", run<get_length>,
     key_use::measures},
};

} // namespace
} // namespace strings_family

command_list get_string_commands() {
  return strings_family::commands;
}

} // namespace troupe
