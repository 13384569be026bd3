#include "store/types/zset_key.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

namespace troupe::zset_key_test {

namespace {

struct change_counter final : key_observer {
  void before_change(const key& /*changing*/) override { ++changes; }

  int changes = 0;
};

using member_list = std::vector<std::pair<double, std::string>>;

member_list list_members(const zset_key& set) {
  member_list members;
  set.walk({0, set.size()}, false,
           [&](scored_member member) { members.emplace_back(member.score, member.name); });
  return members;
}

member_list sort_members(const std::map<std::string, double>& scores) {
  member_list members;
  for (const auto& [name, score] : scores)
    members.emplace_back(score, name);
  std::ranges::sort(members);
  return members;
}

} // namespace

TEST_CASE("a sorted set agrees with a map in every encoding, and reports only effective changes",
          "[zset]") {
  const std::int64_t bytes_before = allocated_bytes;
  {
    change_counter observer;
    store_context context{observer, get_test_seed()};
    context.packing.zset_entries = GENERATE(0, 40, 1000);
    database db{context, 0};
    zset_key set{key{db, "z"}};
    random_source& random = context.random;
    std::map<std::string, double> model;

    for (int step = 1; step <= 3000; ++step) {
      const std::size_t number = random.next_below(200);
      const std::string name = number == 0 ? "" : fmt::format("{:x<{}}", number, number % 9);
      const auto before = model;
      const int changes_before = observer.changes;
      if (step % 100 == 0) {
        const member_list members = sort_members(model);
        const std::size_t first = step % 1000 == 0 ? 0 : random.next_below(members.size());
        const std::size_t remaining = members.size() - first;
        const std::size_t count = step % 1000 == 0 ? remaining : random.next_below(remaining);
        set.remove_ranks({first, count});
        for (std::size_t rank = first; rank < first + count; ++rank)
          model.erase(members[rank].second);
      } else if (step % 4 == 0) {
        REQUIRE(set.remove(name) == (model.erase(name) == 1));
      } else {
        const double score = model[name] = double(random.next_below(8)) - 3.5;
        set.set_score({name, score});
        REQUIRE(set.get_score(name) == score);
        REQUIRE(set.at(set.get_rank(name).value()).name == name);
      }
      REQUIRE(observer.changes - changes_before == (model == before ? 0 : 1));
      REQUIRE(set.exists() == !model.empty());
      if (step % 20 == 0)
        REQUIRE(list_members(set) == sort_members(model));
      if (step % 1000 == 999) {
        zset_key copy{key{db, "copy"}};
        set.copy_to(copy);
        REQUIRE(list_members(copy) == sort_members(model));
      }
    }
  }
  CHECK(allocated_bytes == bytes_before);
}

TEST_CASE("a large sorted set takes at most 56 bytes a member, and is freed in slices", "[zset]") {
  constexpr int count = 100'000;
  const bool ascending = GENERATE(false, true);
  random_source random{get_test_seed()};
  const std::int64_t bytes_before = allocated_bytes;
  auto set = std::make_unique<large_zset>();
  for (int index = 0; index < count; ++index)
    set->insert(
        {fmt::format("m:{:010}", index), double(ascending ? index : random.next_below(1 << 30))});
  CHECK(allocated_bytes - bytes_before <= 56 * count);

  int slices = 1;
  for (std::size_t budget = 1000; !set->free_incrementally(budget); budget = 1000)
    ++slices;
  CHECK(slices >= 50);
  set.reset();
  CHECK(allocated_bytes == bytes_before);
}

} // namespace troupe::zset_key_test
