#include "broker/failover/election.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

namespace troupe {

namespace {

auto get_log_length(const node_report& node) {
  return std::tuple{node.epoch, node.position};
}

/// Returns a rank for `node.priority`; higher is better.
std::int64_t get_preference(const node_report& node) {
  return node.priority == 0 ? INT64_MIN : -node.priority;
}

bool should_bootstrap_group(const node_report& own, std::span<const node_report> others) {
  const auto rank = [](const node_report& node) {
    return std::tuple{node.has_data, get_log_length(node), get_preference(node), node.id};
  };
  return !has_prior_epoch(own) && std::ranges::none_of(others, [&](const node_report& other) {
    return has_prior_epoch(other) || rank(other) > rank(own);
  });
}

} // namespace

bool has_logged_later_state(const node_report& own, std::span<const node_report> others,
                            const group_state& state) {
  const auto is_later = [&](const node_report& node) {
    return node.origin == own.origin && node.state_version > state.version;
  };
  return state.revision != 0 && (is_later(own) || std::ranges::any_of(others, is_later));
}

bool should_campaign(const node_report& own, std::span<const node_report> others,
                     const group_state& state, const group_settings& settings) {
  if (!own.is_eligible || others.size() + 1 < settings.min_copies ||
      std::ranges::any_of(others, &node_report::has_leader_contact) ||
      has_logged_later_state(own, others, state))
    return false;
  if (state.revision == 0)
    return should_bootstrap_group(own, others);
  if (!state.in_sync.contains(own.id))
    return false;

  std::vector<node_report> members{own};
  std::ranges::copy_if(others, std::back_inserter(members),
                       [&](const node_report& other) { return state.in_sync.contains(other.id); });
  if (!own.is_log_verified && members.size() == 1 && state.in_sync.size() > 1)
    return false;
  // A node with priority 0 leads only if the others need its log, and then transfers leadership.
  if (own.priority == 0 && std::ranges::all_of(members, [](const node_report& member) {
        return member.priority == 0 || !member.is_eligible;
      }))
    return false;

  const auto max_log_length = get_log_length(std::ranges::max(members, {}, get_log_length));
  std::erase_if(members, [&](const node_report& member) {
    return !member.is_eligible ||
           (!member.is_log_verified && get_log_length(member) < max_log_length);
  });
  // Among equal priorities the longest log wins, since the others can then resume without a
  // snapshot.
  const auto rank = [&](const node_report& node) {
    return std::tuple{get_preference(node), get_log_length(node), node.id == state.leader, node.id};
  };
  return !members.empty() && std::ranges::max(members, {}, rank).id == own.id;
}

} // namespace troupe
