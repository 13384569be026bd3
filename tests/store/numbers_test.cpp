#include "store/base/numbers.hpp"
#include "store/base/random.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <random>

// The expected texts are the replies of Redis 7.4.

namespace troupe::numbers_test {
namespace {

using namespace std::string_view_literals;

std::string reformat_double(std::string_view text) {
  const auto value = to_double(text);
  return value ? std::string{number_text{*value}} : "rejected";
}

TEST_CASE("an integer is read only in the form in which it is written", "[numbers]") {
  for (const auto text : {"0", "7", "-10", "9223372036854775807", "-9223372036854775808"})
    CHECK(std::string{number_text{to_integer(text).value()}} == text);
  for (const auto text : {"", "-", "+1", "-0", "00", "01", "-01", " 1", "1 ", "1.0", "1e5", "0x10",
                          "9223372036854775808", "-9223372036854775809"}) {
    INFO(text);
    CHECK_FALSE(to_integer(text));
  }
}

TEST_CASE("doubles are read and written as Redis does", "[numbers]") {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"0", "0"},
      {"-0.0", "-0"},
      {"+1", "1"},
      {".5", "0.5"},
      {"5.", "5"},
      {"007", "7"},
      {"0x10", "16"},
      {"1E+5", "100000"},
      {"0.1", "0.1"},
      {"-2.675", "-2.675"},
      {"Infinity", "inf"},
      {"-inf", "-inf"},
      {"1e-4", "0.0001"},
      {"1e-6", "0.000001"},
      {"1e-7", "1e-7"},
      {"1.5e-5", "0.000015"},
      {"1.5e-7", "1.5e-7"},
      {"1.2345678e-3", "0.0012345678"},
      {"1.2345678e-4", "1.2345678e-4"},
      {"1e18", "1000000000000000000"},
      {"1e19", "1e+19"},
      {"1e22", "1e+22"},
      {"4611686018427387904", "4611686018427387904"},
      {"9223372036854775807", "9223372036854776000"},
      {"1.2345678e20", "1.2345678e+20"},
      {"1.2345678e30", "1.2345678e+30"},
      {"1700000000000.123", "1700000000000.123"},
      {"5e-324", "5e-324"},
      {"1e308", "1e+308"}};
  for (const auto& [given, expected] : cases)
    CHECK(reformat_double(given) == expected);
  for (const auto text : {""sv, " 1"sv, "1 "sv, "1\0"sv, "."sv, "1e"sv, "--1"sv, "nan"sv,
                          "infinit"sv, "1e309"sv, "1e-400"sv})
    CHECK(reformat_double(text) == "rejected");
  CHECK(reformat_double("+1." + std::string(6000, '0')) == "1");
}

TEST_CASE("the text of any double reads back as the same double", "[numbers]") {
  random_source random{get_test_seed()};
  for (int round = 0; round < 20'000; ++round) {
    const std::uint64_t bits = random.next_below(std::numeric_limits<std::uint64_t>::max());
    const double value =
        round % 2 == 0 ? std::bit_cast<double>(bits) : std::ldexp(bits, round % 120 - 100);
    if (!std::isnan(value) && to_double(number_text{value}) != value)
      FAIL(std::string{number_text{value}} << " is not " << value);
  }
  CHECK(reformat_double("1.7976931348623157e308") == "1.7976931348623157e+308");
}

TEST_CASE("a long double is rounded to 17 decimals as printf does it", "[numbers]") {
  const auto check_formatting = [](long double value) {
    std::array<char, 64> digits;
    std::snprintf(digits.data(), digits.size(), "%.17Lf", value);
    std::string expected = digits.data();
    expected.erase(expected.find_last_not_of('0') + 1);
    if (expected.ends_with('.'))
      expected.pop_back();
    REQUIRE(format_long_double(value) == (expected == "-0" ? "0" : expected));
  };
  for (const long double edge :
       {0.0L, 0x1p-18L, 0x3p-18L, 0x1p-64L, 1 - 0x1p-64L, 0x1p63L - 0.5L, 0x1p63L, 0x1p64L}) {
    check_formatting(edge);
    check_formatting(-edge);
  }
  std::mt19937_64 random{1};
  for (int round = 0; round < 20'000; ++round) {
    const auto bits = static_cast<std::int64_t>(random());
    check_formatting(std::ldexp(static_cast<long double>(bits >> round % 61), -(round % 80)));
  }
}

TEST_CASE("sums of decimals are written in fixed notation without trailing zeros", "[numbers]") {
  const auto sum = [](std::string_view left, std::string_view right) {
    return format_long_double(to_long_double(left).value() + to_long_double(right).value());
  };
  CHECK(sum("0.1", "0.2") == "0.3");
  CHECK(sum("10.50", "0.1") == "10.6");
  CHECK(sum("5.0e3", "2.0e2") == "5200");
  CHECK(sum("0", "-1e-30") == "0");
  CHECK(sum("1e4900", "0").size() >= 4900);
  CHECK_FALSE(to_long_double("1e5000"));
  CHECK_FALSE(to_long_double(std::string(6000, '0')));
}

} // namespace
} // namespace troupe::numbers_test
