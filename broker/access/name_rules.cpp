#include "broker/access/name_rules.hpp"

#include <algorithm>

namespace troupe {

std::expected<void, error> name_rules::add(std::string_view pattern, rights granted) {
  if (const auto existing = std::ranges::find(patterns_, pattern, &rule::text);
      existing != patterns_.end())
    existing->granted |= granted;
  else
    patterns_.push_back({std::string{pattern}, TRY(glob::compile(pattern)), granted});
  if (has_pattern("*", both))
    reset(true);
  return {};
}

void name_rules::reset(bool allow_all) {
  patterns_.clear();
  all_ = allow_all;
}

bool name_rules::allows(std::string_view name, rights required) const {
  return all_ || std::ranges::any_of(patterns_, [&](const rule& entry) {
           return (entry.granted & required) == required && entry.compiled.matches(name);
         });
}

bool name_rules::has_pattern(std::string_view pattern, rights required) const {
  return all_ || std::ranges::any_of(patterns_, [&](const rule& entry) {
           return (entry.granted & required) == required && entry.text == pattern;
         });
}

std::vector<std::string> name_rules::describe(char prefix_character) const {
  if (all_)
    return {{prefix_character, '*'}};
  constexpr std::string_view prefixes[] = {"", "%R", "%W", ""};
  std::vector<std::string> rules;
  rules.reserve(patterns_.size());
  for (const rule& entry : patterns_)
    rules.push_back(fmt::format("{}{}{}", prefixes[entry.granted], prefix_character, entry.text));
  return rules;
}

} // namespace troupe
