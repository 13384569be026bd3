#pragma once

#include "broker/config/options.hpp"
#include "store/base/bytes.hpp"
#include "store/base/numbers.hpp"

#include <limits>

// Option value types. Each provides the accessors for one member of `options`.

namespace troupe::option_value {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// A number of bytes such as `100`, `5k` (1000s) or `5kb` (1024s).
std::expected<std::int64_t, error> parse_bytes(std::string_view text);
std::expected<std::int64_t, error> parse_integer_value(std::string_view text);
std::vector<std::string> split_on_whitespace(std::string_view text);

template <auto Member, std::int64_t Min, std::int64_t Max, auto Parse = parse_integer_value>
constexpr option::accessors number{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      const std::int64_t value = TRY(Parse(text));
      if (value < Min || value > Max)
        return make_error("argument must be between {} and {} inclusive", Min, Max);
      settings.*Member = value;
      return {};
    },
    [](const options& settings) { return std::to_string(settings.*Member); }};

template <auto Member, std::int64_t Min = 0, std::int64_t Max = unlimited>
constexpr option::accessors bytes = number<Member, Min, Max, parse_bytes>;

template <auto Member>
constexpr option::accessors yes_no{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      if (!equals_ignore_case(text, "YES") && !equals_ignore_case(text, "NO"))
        return error{"argument must be 'yes' or 'no'"};
      settings.*Member = equals_ignore_case(text, "YES");
      return {};
    },
    [](const options& settings) { return std::string{settings.*Member ? "yes" : "no"}; }};

template <auto Member, option::value_kind Kind = option::value_kind::scalar>
constexpr option::accessors text{
    [](options& settings, std::string_view value) -> std::expected<void, error> {
      if (value.contains('\0') && Kind == option::value_kind::path)
        return error{"a path must not contain a null byte"};
      settings.*Member = value;
      return {};
    },
    [](const options& settings) { return settings.*Member; }, Kind};

/// An option that names an output file must not be settable at runtime.
template <auto Member>
constexpr option::accessors path = text<Member, option::value_kind::path>;

/// `choices` is space-separated. The result is lowercase.
std::expected<std::string, error> parse_choice(std::string_view choices, std::string_view input);

template <auto Member, const std::string_view& Choices>
constexpr option::accessors one_of{
    [](options& settings, std::string_view input) -> std::expected<void, error> {
      settings.*Member = TRY(parse_choice(Choices, input));
      return {};
    },
    [](const options& settings) { return settings.*Member; }};

extern const option::accessors addresses;
extern const option::accessors file_mode;
extern const option::accessors client_memory;
extern const option::accessors output_limits;
extern const option::accessors percentile_list;
extern const option::accessors save_rules;
extern const option::accessors sync_mode;

} // namespace troupe::option_value
