#include "broker/commands/families.hpp"
#include "broker/commands/source_keys.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/commands/zsets/zset_replies.hpp"
#include "store/types/set_key.hpp"

#include <absl/container/flat_hash_map.h>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include <cmath>
#include <vector>

namespace troupe {

namespace zset_combine_family {
namespace {

enum class operation : std::uint8_t { unite, intersect, subtract };
enum class destination : std::uint8_t { reply, key, count };
enum class aggregate : std::uint8_t { sum, min, max };

using member_list = std::vector<scored_member>;

double replace_nan_with_zero(double score) {
  return std::isnan(score) ? 0 : score;
}

/// A sorted set, or a plain set whose members all have score 1. Member names are valid until the
/// operand is destroyed or its key changes.
class operand {
public:
  explicit operand(const key& opened)
      : sorted_(opened), plain_(opened), is_plain_(opened.holds(set_key::kind)),
        size_(is_plain_ ? plain_.size() : sorted_.size()) {}

  std::size_t size() const { return size_; }

  /// Keeps the members for which `keep(member, score in this operand)` is true. `keep` may modify
  /// the member.
  void filter(member_list& members, auto keep) const {
    std::size_t kept = 0;
    const auto filter_member = [&](scored_member member, std::optional<double> score) {
      if (keep(member, score))
        members[kept++] = member;
    };
    if (is_plain_)
      plain_.contains_each(std::span{members}, [&](scored_member member, bool is_member) {
        filter_member(member, is_member ? std::optional{1.0} : std::nullopt);
      });
    else
      sorted_.score_each(members, filter_member);
    members.resize(kept);
  }

  /// Visits the members in batches until `visit` returns false.
  void visit_batches(absl::FunctionRef<bool(member_list&)> visit) {
    constexpr std::size_t batch_size = 128;
    member_list members;
    members.reserve(std::min(batch_size, size_));
    std::uint64_t cursor = 0;
    do {
      members.clear();
      if (is_plain_) {
        field_views batch = plain_.scan(cursor, batch_size);
        for (const field item : batch.items)
          members.push_back({item.name, 1});
        if (batch.digits)
          digits_ = std::move(batch.digits);
      } else {
        const std::size_t count = std::min(batch_size, size_ - cursor);
        sorted_.walk({cursor, count}, false,
                     [&](scored_member member) { members.push_back(member); });
        cursor = cursor + count == size_ ? 0 : cursor + count;
      }
    } while (visit(members) && cursor != 0);
  }

  double weight = 1;

private:
  zset_key sorted_;
  set_key plain_;
  bool is_plain_;
  std::size_t size_;
  std::unique_ptr<char[]> digits_; // An intset is scanned in a single batch.
};

/// Parses the arguments from `numkeys` onward and computes the resulting members.
class set_operation {
public:
  std::expected<void, error> parse_arguments(command_context& context, arguments rest,
                                             operation kind, destination output) {
    const std::int64_t key_count = TRY(parse_integer(rest[0]));
    if (key_count < 1)
      return make_error("at least 1 input key is needed for '{}' command",
                        get_redis_name(context.spec));
    if (key_count >= std::ssize(rest))
      return make_syntax_error();
    operands_.reserve(key_count);
    for (const std::string_view name : rest.subspan(1, key_count)) {
      const key opened = context.open(name);
      notify_if_missing(context, opened);
      if (opened.exists() && !opened.holds(zset_key::kind) && !opened.holds(set_key::kind))
        return make_wrong_type_error();
      operands_.emplace_back(opened);
    }
    return parse_options(option_reader{rest.subspan(1 + key_count)}, kind, output);
  }

  /// Returns the members in unspecified order.
  member_list compute_members(operation kind) {
    if (kind == operation::subtract)
      return compute_difference();
    // Operand order affects floating-point rounding, so it must match Redis's.
    std::ranges::stable_sort(operands_, {}, &operand::size);
    if (kind == operation::intersect)
      return compute_intersection();
    const score_map scores = compute_union(operands_);
    member_list members;
    members.reserve(scores.size());
    for (const auto& [name, score] : scores)
      members.push_back({name, score});
    return members;
  }

  bool with_scores() const { return with_scores_; }

private:
  using score_map = absl::flat_hash_map<std::string_view, double>;

  std::expected<void, error> parse_options(option_reader options, operation kind,
                                           destination output) {
    const bool accepts_weights = kind != operation::subtract && output != destination::count;
    while (!options.is_done()) {
      if (accepts_weights && options.take_option("WEIGHTS", operands_.size())) {
        for (operand& source : operands_) {
          const auto weight = to_double(options.take_argument());
          if (!weight)
            return error{"weight value is not a float"};
          source.weight = *weight;
        }
      } else if (accepts_weights && options.take_option("AGGREGATE", 1)) {
        aggregate_ = TRY(parse_aggregate(options.take_argument()));
      } else if (output == destination::reply && options.take_option("WITHSCORES")) {
        with_scores_ = true;
      } else if (output == destination::count && options.take_option("LIMIT", 1)) {
        const std::size_t limit =
            TRY(parse_at_least(0, options.take_argument(), "LIMIT can't be negative"));
        limit_ = limit == 0 ? SIZE_MAX : limit;
      } else {
        return make_syntax_error();
      }
    }
    return {};
  }

  static std::expected<aggregate, error> parse_aggregate(std::string_view word) {
    if (equals_ignore_case(word, "SUM"))
      return aggregate::sum;
    if (equals_ignore_case(word, "MIN"))
      return aggregate::min;
    if (equals_ignore_case(word, "MAX"))
      return aggregate::max;
    return make_syntax_error();
  }

  double aggregate_scores(double total, double score) const {
    if (aggregate_ == aggregate::sum)
      return replace_nan_with_zero(total + score);
    return aggregate_ == aggregate::min ? std::min(total, score) : std::max(total, score);
  }

  score_map compute_union(std::span<operand> sources) const {
    score_map scores;
    scores.reserve(sources.empty() ? 0 : sources.back().size());
    for (operand& source : sources) {
      source.visit_batches([&](const member_list& batch) {
        for (const scored_member member : batch) {
          const double score = replace_nan_with_zero(member.score * source.weight);
          if (const auto [iterator, is_new] = scores.try_emplace(member.name, score); !is_new)
            iterator->second = aggregate_scores(iterator->second, score);
        }
        return true;
      });
    }
    return scores;
  }

  member_list compute_intersection() {
    member_list members;
    operands_[0].visit_batches([&](member_list& batch) {
      for (scored_member& member : batch)
        member.score = replace_nan_with_zero(member.score * operands_[0].weight);
      for (const operand& other : std::span{operands_}.subspan(1)) {
        other.filter(batch, [&](scored_member& member, std::optional<double> score) {
          if (score)
            member.score = aggregate_scores(member.score, *score * other.weight);
          return score.has_value();
        });
      }
      members.append_range(batch);
      return members.size() < limit_;
    });
    members.resize(std::min(members.size(), limit_));
    return members;
  }

  /// Each subtracted set costs O(min(its size, the first set's size)): small sets are copied into
  /// one hash table, and the others are probed in place.
  member_list compute_difference() {
    const std::span others = std::span{operands_}.subspan(1);
    const auto probed = std::ranges::partition(
        others, [&](const operand& other) { return other.size() < operands_[0].size() / 2; });
    const score_map copied = compute_union({others.begin(), probed.begin()});
    member_list members;
    operands_[0].visit_batches([&](member_list& batch) {
      if (!copied.empty())
        std::erase_if(batch, [&](scored_member member) { return copied.contains(member.name); });
      for (const operand& other : probed)
        other.filter(batch, [](scored_member&, std::optional<double> score) { return !score; });
      members.append_range(batch);
      return true;
    });
    return members;
  }

  std::vector<operand> operands_;
  aggregate aggregate_ = aggregate::sum;
  bool with_scores_ = false;
  std::size_t limit_ = SIZE_MAX;
};

std::expected<void, error> combine_sets(command_context& context, arguments rest, operation kind,
                                        destination output) {
  const bool is_stored = output == destination::key;
  set_operation sources;
  TRY(sources.parse_arguments(context, rest.subspan(is_stored ? 1 : 0), kind, output));
  member_list members = sources.compute_members(kind);
  if (output != destination::count && !std::is_sorted(members.begin(), members.end()))
    boost::sort::pdqsort_branchless(members.begin(), members.end());
  if (output == destination::reply)
    std::ranges::for_each(members,
                          begin_members(context.reply, members.size(), sources.with_scores()));
  else
    context.reply.write_count(members.size());
  if (is_stored) {
    zset_key target{context.open(rest[0])};
    const bool existed = target.exists();
    target.assign(members);
    target.notify_stored(event_class::zset, get_redis_name(context.spec), existed);
  }
  return {};
}

template <operation Kind, destination Output>
std::expected<void, error> run_set_operation(command_context& context) {
  return combine_sets(context, context.args.subspan(1), Kind, Output);
}

constexpr std::string_view weighted_syntax =
    "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>] [WITHSCORES]";
constexpr std::string_view weighted_store_syntax =
    "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>]";
constexpr auto stores = flag::write | flag::grows;
constexpr key_positions counted_keys{.count_index = 1};
constexpr key_positions key_then_counted_keys{.first = 1, .last = 1, .step = 1, .count_index = 2};

constexpr command_spec commands[] = {
    {"ZUNION", weighted_syntax, flag::read, counted_keys,
     "Returns the union of sorted sets, with aggregated scores.",
     run_set_operation<operation::unite, destination::reply>},
    {"ZINTER", weighted_syntax, flag::read, counted_keys,
     "Returns the intersection of sorted sets, with aggregated scores.",
     run_set_operation<operation::intersect, destination::reply>},
    {"ZDIFF", "numkeys key [key ...] [WITHSCORES]", flag::read, counted_keys,
     "Returns the difference between the first sorted set and the others.",
     run_set_operation<operation::subtract, destination::reply>},
    {"ZUNIONSTORE", weighted_store_syntax, stores, key_then_counted_keys,
     "Replaces a key with the result of ZUNION.",
     run_set_operation<operation::unite, destination::key>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"ZINTERSTORE", weighted_store_syntax, stores, key_then_counted_keys,
     "Replaces a key with the result of ZINTER.",
     run_set_operation<operation::intersect, destination::key>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"ZDIFFSTORE", "destination numkeys key [key ...]", stores, key_then_counted_keys,
     "Replaces a key with the result of ZDIFF.",
     run_set_operation<operation::subtract, destination::key>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"ZINTERCARD", "numkeys key [key ...] [LIMIT limit]", flag::read, counted_keys,
     "Returns the cardinality of the intersection of sorted sets, up to a limit.",
     run_set_operation<operation::intersect, destination::count>},
};

} // namespace
} // namespace zset_combine_family

command_list get_zset_combine_commands() {
  return zset_combine_family::commands;
}

} // namespace troupe
