#include "actors/pubsub/pattern_index.hpp"
#include "store/base/random.hpp"
#include "support/property.hpp"
#include "support/test_settings.hpp"

#include <deque>
#include <set>

namespace troupe::pattern_index_test {
namespace {

/// An index that owns its patterns.
struct index_fixture {
  void insert(const std::string& pattern, int id) {
    index.insert(patterns.emplace_back(glob::compile(pattern).value()), id);
  }

  std::multiset<int> get_candidates(std::string_view name) const {
    std::multiset<int> ids;
    index.for_each_candidate(name, [&](const glob&, int id) { ids.insert(id); });
    return ids;
  }

  std::deque<glob> patterns;
  pattern_index<int> index;
};

} // namespace

TEST_CASE("the pattern index matches a linear scan", "[pubsub]") {
  check_property([] {
    const auto texts = [](std::string letters) {
      const auto text = rc::gen::container<std::string>(rc::gen::elementOf(std::move(letters)));
      return *rc::gen::container<std::vector<std::string>>(rc::gen::resize(5, text));
    };
    // Sometimes longer than the part of a literal that is indexed.
    const std::string padding(*rc::gen::element(0, 0, 126), 'a');
    std::map<std::size_t, glob> patterns;
    pattern_index<std::size_t> index;
    for (const std::string& text : texts("aabb**?\\[]")) {
      const glob pattern = glob::compile(fmt::format("{0}{1}{0}", padding, text)).value();
      const std::size_t id = patterns.size();
      index.insert(patterns.emplace(id, pattern).first->second, id);
    }
    std::erase_if(patterns, [&](const auto& entry) {
      if (entry.first % 3 == 0)
        index.erase(entry.second);
      return entry.first % 3 == 0;
    });
    for (const std::string& text : texts("aab*")) {
      const std::string name = fmt::format("{0}{1}{0}", padding, text);
      std::multiset<std::size_t> expected;
      std::multiset<std::size_t> found;
      for (const auto& [id, pattern] : patterns)
        if (pattern.matches(name))
          expected.insert(id);
      index.for_each_candidate(name, [&](const glob& pattern, std::size_t id) {
        if (pattern.matches(name))
          found.insert(id);
      });
      RC_ASSERT(found == expected);
    }
  });
}

TEST_CASE("the pattern index agrees with glob matching under insertion and removal", "[pubsub]") {
  random_source random{get_test_seed()};
  const auto generate_text = [&](const std::vector<std::string>& parts, std::size_t max_count) {
    std::string text;
    for (std::size_t count = random.next_below(max_count + 1); count > 0; --count)
      text += parts[random.next_below(parts.size())];
    return text;
  };
  // The text around the random part of each pattern, and around that of each name.
  const std::string padding(130, 'a');
  const std::array<std::string, 4> contexts[] = {
      {"", "", "", ""},
      {"*", "*", "", ""},
      {"a*b*", "*a", "ab", "a"},
      {padding, padding, padding, padding},
      {"*" + padding + "*" + padding + "*", "*", padding + padding, ""}};
  std::size_t match_count = 0;
  for (const auto& [pattern_start, pattern_end, name_start, name_end] : contexts) {
    std::map<int, glob> patterns;
    pattern_index<int> index;
    for (int round = 0; round < 2000; ++round) {
      // Phases of growth and of removal alternate, so that nodes split and merge.
      const int id = static_cast<int>(random.next_below(100));
      const bool is_growing = round / 500 % 2 == 0;
      if (const auto found = patterns.find(id); found != patterns.end()) {
        index.erase(found->second);
        patterns.erase(found);
      }
      if (is_growing) {
        std::string text = pattern_start;
        text += generate_text({"a", "b", "\xe9", "*", "*", "?", "[a]", "[ab]", "[^a]", "[b-c]",
                               "[c\xe9]", "[]", "\\*"},
                              5);
        text += pattern_end;
        index.insert(patterns.emplace(id, glob::compile(text).value()).first->second, id);
      }
      if (round % 4 != 0)
        continue;
      std::string name = name_start;
      name += generate_text({"a", "a", "b", "c", "\xe9", "*"}, 7);
      name += name_end;
      std::vector<int> expected;
      for (const auto& [pattern_id, pattern] : patterns)
        if (pattern.matches(name))
          expected.push_back(pattern_id);
      std::vector<int> actual;
      index.for_each_candidate(name, [&](const glob& pattern, int pattern_id) {
        if (pattern.matches(name))
          actual.push_back(pattern_id);
      });
      std::ranges::sort(actual);
      CAPTURE(pattern_start, round, name);
      REQUIRE(actual == expected);
      REQUIRE(index.has_match(name) == !expected.empty());
      match_count += expected.size();
    }
  }
  CHECK(match_count > 2000);
}

TEST_CASE("a name is tried only against patterns with its prefix and suffix", "[pubsub]") {
  index_fixture fixture;
  for (int i = 0; i < 1000; ++i) {
    fixture.insert("tenant." + std::to_string(i) + ".*", i);
    fixture.insert("*.event" + std::to_string(i), -i);
  }
  CHECK(fixture.get_candidates("tenant.42.event7") == std::multiset{-7, 42});
}

TEST_CASE("patterns that differ only between their prefix and suffix are not all tried",
          "[pubsub]") {
  const std::string format = GENERATE("*:{}:*", "__queue__:*:{}:*", "_*:{}:*z", "*queue*:{}:*",
                                      "*:{}:*z*", "*[:;]{}[:;]*", "*:{}:?", "?????????:a:{}:*");
  const bool uses_classes = GENERATE(false, true);
  CAPTURE(format, uses_classes);
  index_fixture fixture;
  for (int id = 0; id < 2000; ++id) {
    std::string number;
    for (const char digit : std::to_string(id))
      number += uses_classes ? fmt::format("[{}#]", digit) : std::string{digit};
    fixture.insert(fmt::format(fmt::runtime(format), number), id);
  }
  CHECK(fixture.get_candidates("__queue__:a:b:z").empty());
  const auto candidates = fixture.get_candidates("__queue__:a:42:z");
  CHECK(candidates.count(42) == 1);
  CHECK(candidates.size() <= 8);
  CHECK(fixture.index.has_match("__queue__:a:42:z"));
  CHECK_FALSE(fixture.index.has_match("__queue__:a:4242:z"));
}

TEST_CASE("a byte is tried only against the classes that contain it", "[pubsub]") {
  index_fixture fixture;
  std::multiset<int> expected;
  for (int id = 0; id < 26 * 26; ++id) {
    fixture.insert(fmt::format("*[{:c}{:c}]*", 'a' + id / 26, 'A' + id % 26), id);
    if (id % 26 == 2)
      expected.insert(id);
  }
  CHECK(fixture.get_candidates("1C2C") == expected);
}

TEST_CASE("a repetitive name is matched by trying each pattern once", "[pubsub]") {
  index_fixture fixture;
  std::multiset<int> expected;
  for (int id = 0; id < 10; ++id) {
    fixture.insert(fmt::format("*{}{}*", std::string(100, 'a'), id), id);
    expected.insert(id);
  }
  CHECK(fixture.get_candidates(std::string(10'000, 'a') + "7") == expected);
}

} // namespace troupe::pattern_index_test
