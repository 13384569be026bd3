#include "support/catch.hpp"
#include "support/server_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace troupe::access_rules_test {
namespace {

struct server_pair {
  server_pair() {
    const auto redis_names = redis.call("COMMAND LIST").get_texts();
    for (const std::string& name : troupe.call("COMMAND LIST").get_texts())
      if (std::ranges::count(redis_names, name) > 0)
        shared_names.insert(name);
    REQUIRE(shared_names.size() > 150);
  }

  server_process troupe_server;
  server_process redis_server{{}, get_redis_binary()};
  test_client troupe = troupe_server.connect();
  test_client redis = redis_server.connect();
  std::set<std::string> shared_names;
};

TEST_CASE_METHOD(server_pair, "each of Redis's commands is in the categories that it has there") {
  for (const std::string& category : redis.call("ACL CAT").get_texts()) {
    const auto troupe_members = troupe.call({"ACL", "CAT", category}).get_texts();
    const auto redis_members = redis.call({"ACL", "CAT", category}).get_texts();
    for (const std::string& name : shared_names) {
      CAPTURE(category, name);
      CHECK(std::ranges::count(troupe_members, name) == std::ranges::count(redis_members, name));
    }
  }
}

TEST_CASE_METHOD(server_pair,
                 "each key of a request needs the permissions that it needs in Redis") {
  // Arguments such as 1 and 2 serve as both key names and key counts.
  const std::string rules = GENERATE("", "%R~*", "%W~*", "%R~* %W~1", "%W~* %R~1");
  for (test_client* server : {&troupe, &redis})
    REQUIRE((*server)("ACL SETUSER ann +@all " + rules + " on") == "OK");
  for (std::string name : shared_names) {
    const std::int64_t arity = redis.call({"COMMAND", "INFO", name}).items.at(0).items[1].integer();
    if (name == "debug") // Its subcommands are not Redis's.
      continue;
    // Redis checks no key of these until they have all their sources.
    const int extra_source_count =
        name == "pfmerge" || (name[0] == 'z' && name.ends_with("store") && name != "zrangestore");
    std::ranges::replace(name, '|', ' ');
    test_command request("ACL DRYRUN ann " + name);
    for (int argument = 1; std::ssize(request.args) < 3 + std::abs(arity) + extra_source_count;
         ++argument)
      request.args.push_back(std::to_string(argument));
    CAPTURE(rules, name);
    CHECK(troupe(request) == redis(request));
  }
}

} // namespace
} // namespace troupe::access_rules_test
