#pragma once

#include "actors/keyspace/command_context.hpp"
#include "store/base/numbers.hpp"
#include "store/command/option_reader.hpp"

// Argument parsers shared by several command families. Error texts match Redis's.

namespace troupe {

error make_syntax_error();
error make_integer_error();
error make_no_such_key_error();
/// The error for an argument count that satisfies the arity but not the syntax, such as MSET with a
/// key but no value.
error make_argument_count_error(const command_spec& spec);

inline std::expected<std::int64_t, error> parse_integer(std::string_view text) {
  if (const auto value = to_integer(text)) [[likely]]
    return *value;
  return make_integer_error();
}

/// Parses an integer that is at least `minimum`. Otherwise fails with `error_message`.
std::expected<std::int64_t, error> parse_at_least(std::int64_t minimum, std::string_view text,
                                                  std::string_view error_message);

/// Parses a non-negative count.
std::expected<std::size_t, error> parse_count(std::string_view text);

std::expected<double, error> parse_double(std::string_view text);
std::expected<long double, error> parse_long_double(std::string_view text);

/// Converts a blocking command's timeout in seconds to a deadline. Returns `nullopt` for 0.
std::expected<std::optional<instant>, error> parse_timeout(const command_context& context,
                                                           std::string_view text);
/// Converts a timeout of `ms` whole milliseconds to a deadline. Returns `nullopt` for 0.
std::expected<std::optional<instant>, error> get_deadline_after(const command_context& context,
                                                                double ms);

/// Addition for the INCRBY and HINCRBY variants. Fails on overflow, NaN or infinity.
std::expected<std::int64_t, error> add_checked(std::int64_t value, std::int64_t increment);
std::expected<long double, error> add_checked(long double value, long double increment);

/// The range [`start`, `stop`], clamped to `size`. Negative indexes count from the end.
struct index_range {
  index_range(std::int64_t start, std::int64_t stop, std::size_t size);

  std::size_t first = 0;
  std::size_t count = 0;
};

/// The arguments of LMPOP and ZMPOP: `numkeys key [key ...] end [COUNT count]`.
struct multi_pop {
  arguments keys;
  /// True for `first_end`, false for `second_end`.
  bool from_first_end;
  std::size_t count;
};

std::expected<multi_pop, error> parse_multi_pop(arguments rest, std::string_view first_end,
                                                std::string_view second_end);

} // namespace troupe
