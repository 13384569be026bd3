#include "store/base/glob.hpp"
#include "store/base/random.hpp"
#include "support/catch.hpp"
#include "support/reference_glob.hpp"
#include "support/test_settings.hpp"

#include <algorithm>

namespace troupe::glob_test {
namespace {

bool matches(std::string_view pattern, std::string_view text) {
  auto compiled = glob::compile(pattern);
  REQUIRE(compiled);
  return compiled.value().matches(text);
}

std::string repeat_string(std::string_view part, std::size_t times) {
  std::string result;
  while (times-- > 0)
    result += part;
  return result;
}

TEST_CASE("a glob matches the same texts as a backtracking matcher", "[glob]") {
  random_source random{get_test_seed()};
  const auto make_random_string = [&](std::string_view letters, std::size_t size) {
    std::string text(size, ' ');
    std::ranges::generate(text, [&] { return letters[random.next_below(letters.size())]; });
    return text;
  };
  int matched = 0;
  for (int round = 0; round < 6000; ++round) {
    const bool uses_classes = round % 2 == 0;
    const std::string pattern =
        make_random_string(uses_classes ? "ab***?[[]]^-\\\xe9" : "aab**?", random.next_below(10));
    const glob compiled = glob::compile(pattern).value();
    for (int attempt = 0; attempt < 30; ++attempt) {
      const std::string text =
          make_random_string(uses_classes ? "aaabb]^-\\*\xe9" : "ab", 1 + random.next_below(7));
      const bool expected = match_glob_by_backtracking(pattern, text);
      matched += expected;
      if (compiled.matches(text) != expected)
        FAIL(pattern << " against " << text << " should give " << expected);
    }
  }
  CHECK(matched > 10'000);
}

TEST_CASE("edge-case patterns match as in Redis", "[glob]") {
  CHECK(matches("[ab", "b"));
  CHECK(matches("[z-a]", "m"));
  CHECK(matches("a\\", "a\\"));
  CHECK(matches("[a-]", "^"));
  CHECK(matches("[^", "x"));
  CHECK_FALSE(matches("[]", "]"));
  CHECK_FALSE(matches("*[]*", "abc"));
  CHECK(matches("", ""));
  CHECK(matches("*", ""));
  CHECK_FALSE(matches("**", ""));
}

TEST_CASE("a glob reports its literal prefix and suffix", "[glob]") {
  const auto format_affixes = [](std::string_view pattern) {
    const glob compiled = glob::compile(pattern).value();
    return fmt::format("{}|{}", compiled.literal_prefix(), compiled.literal_suffix());
  };
  CHECK(format_affixes("tenant.7.*") == "tenant.7.|");
  CHECK(format_affixes("*.log") == "|.log");
  CHECK(format_affixes("a\\*b?c*d[ef]g\\?") == "a*b|g?");
  CHECK(format_affixes("plain") == "plain|");
}

TEST_CASE("patterns that make other matchers backtrack are matched in linear time or rejected",
          "[glob]") {
  const std::string text(200'000, 'a');
  CHECK_FALSE(matches(repeat_string("a*", 50'000) + "b*", text));
  CHECK(matches(repeat_string("*?", 50'000), text));
  CHECK_FALSE(matches("*" + repeat_string("a", 100'000) + "b*", text));
  CHECK(matches(repeat_string("?", 1000) + "*" + repeat_string("[a]", 1000), text));

  const std::string max_run = repeat_string("?", glob::max_wildcard_run - 1) + "b";
  CHECK_FALSE(matches("*" + max_run + "*", text));
  CHECK(matches("*" + max_run + "*", text + "ba"));
  const auto rejected = glob::compile("*a" + max_run + "*");
  REQUIRE_FALSE(rejected);
  CHECK_THAT(rejected.error().message(), contains("at most 128 characters"));
}

} // namespace
} // namespace troupe::glob_test
