#include "store/keys/cache_settings.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace troupe {

namespace {

struct named_policy {
  std::string_view name;
  eviction_policy policy;
};

constexpr named_policy policies[] = {
    {"volatile-lru", {eviction_order::least_recent, true}},
    {"volatile-lfu", {eviction_order::least_frequent, true}},
    {"volatile-random", {eviction_order::random, true}},
    {"volatile-ttl", {eviction_order::soonest, true}},
    {"allkeys-lru", {eviction_order::least_recent, false}},
    {"allkeys-lfu", {eviction_order::least_frequent, false}},
    {"allkeys-random", {eviction_order::random, false}},
    {"noeviction", {}},
};

} // namespace

std::expected<eviction_policy, error> eviction_policy::parse(std::string_view name) {
  std::string known;
  for (const named_policy& each : policies) {
    if (boost::iequals(each.name, name))
      return each.policy;
    known.append(known.empty() ? "" : ", ").append(each.name);
  }
  return error{"argument(s) must be one of the following: " + known};
}

std::string_view eviction_policy::name() const {
  return std::ranges::find(policies, *this, &named_policy::policy)->name;
}

} // namespace troupe
