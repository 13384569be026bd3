#include "broker/config/cache_options.hpp"

#include "broker/config/option_values.hpp"
#include "store/base/glob.hpp"

#include <fmt/format.h>

namespace troupe::option_value {

constexpr option::accessors eviction{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      settings.eviction = TRY(eviction_policy::parse(text));
      return {};
    },
    [](const options& settings) { return std::string{settings.eviction.name()}; }};

constexpr option::accessors evict_only{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      std::vector<std::string> patterns = split_on_whitespace(text);
      for (const std::string& pattern : patterns)
        TRY(glob::compile(pattern));
      settings.evict_only = std::move(patterns);
      return {};
    },
    [](const options& settings) { return fmt::format("{}", fmt::join(settings.evict_only, " ")); }};

constexpr option::accessors keyspace_events{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      settings.events = TRY(event_selection::parse(text));
      return {};
    },
    [](const options& settings) { return settings.events.letters(); }};

} // namespace troupe::option_value
