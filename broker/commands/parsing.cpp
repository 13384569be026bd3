#include "broker/commands/parsing.hpp"

#include "store/command/command_table.hpp"

#include <cmath>

namespace troupe {

error make_syntax_error() {
  return error{"syntax error"};
}

error make_integer_error() {
  return error{"value is not an integer or out of range"};
}

error make_no_such_key_error() {
  return error{"no such key"};
}

error make_argument_count_error(const command_spec& spec) {
  return make_arity_error(get_redis_name(spec));
}

std::expected<std::int64_t, error> parse_at_least(std::int64_t minimum, std::string_view text,
                                                  std::string_view error_message) {
  const auto value = to_integer(text);
  if (!value || *value < minimum)
    return error{error_message};
  return *value;
}

std::expected<std::size_t, error> parse_count(std::string_view text) {
  return static_cast<std::size_t>(
      TRY(parse_at_least(0, text, "value is out of range, must be positive")));
}

std::expected<double, error> parse_double(std::string_view text) {
  if (const auto value = to_double(text))
    return *value;
  return error{"value is not a valid float"};
}

std::expected<long double, error> parse_long_double(std::string_view text) {
  if (const auto value = to_long_double(text))
    return *value;
  return error{"value is not a valid float"};
}

std::expected<std::optional<instant>, error> parse_timeout(const command_context& context,
                                                           std::string_view text) {
  const auto seconds = to_double(text);
  if (!seconds)
    return error{"timeout is not a float or out of range"};
  return get_deadline_after(context, std::ceil(*seconds * 1000));
}

std::expected<std::optional<instant>, error> get_deadline_after(const command_context& context,
                                                                double ms) {
  if (ms < 0)
    return error{"timeout is negative"};
  if (ms == 0)
    return std::optional<instant>{};
  if (ms >= static_cast<double>((store_time::max() - context.now()).count()))
    return error{"timeout is out of range"};
  const std::chrono::milliseconds timeout{static_cast<std::int64_t>(ms)};
  if (context.get_clock().to_instant(context.now() + timeout) == instant::max())
    return std::optional<instant>{};
  return std::optional<instant>{context.get_precise_time() + timeout};
}

std::expected<std::int64_t, error> add_checked(std::int64_t value, std::int64_t increment) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(value, increment, &sum))
    return error{"increment or decrement would overflow"};
  return sum;
}

std::expected<long double, error> add_checked(long double value, long double increment) {
  const long double sum = value + increment;
  if (!std::isfinite(sum))
    return error{"increment would produce NaN or Infinity"};
  return sum;
}

index_range::index_range(std::int64_t start, std::int64_t stop, std::size_t size) {
  const auto length = static_cast<std::int64_t>(size);
  start = start < 0 ? std::max<std::int64_t>(start + length, 0) : start;
  stop = stop < 0 ? stop + length : std::min(stop, length - 1);
  if (start <= stop) {
    first = start;
    count = stop - start + 1;
  }
}

std::expected<multi_pop, error> parse_multi_pop(arguments rest, std::string_view first_end,
                                                std::string_view second_end) {
  const auto key_count =
      static_cast<std::size_t>(TRY(parse_at_least(1, rest[0], "numkeys should be greater than 0")));
  if (key_count >= rest.size() - 1)
    return make_syntax_error();
  option_reader options{rest.subspan(1 + key_count)};
  multi_pop pop{rest.subspan(1, key_count), options.take_option(first_end), 1};
  if (!pop.from_first_end && !options.take_option(second_end))
    return make_syntax_error();
  if (options.take_option("COUNT", 1))
    pop.count = TRY(parse_at_least(1, options.take_argument(), "count should be greater than 0"));
  if (!options.is_done())
    return make_syntax_error();
  return pop;
}

} // namespace troupe
