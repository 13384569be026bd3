#pragma once

#include "broker/failover/group_settings.hpp"

#include <span>

namespace troupe {
// Selects which node runs for leader. There is no vote: each node that has lost its leader collects
// the others' reports and evaluates `should_campaign`, and a compare-and-swap in etcd decides
// between simultaneous candidates. `member_rules` describes the whole sequence.

/// Whether `own` should become the candidate, given the reports of the nodes that replied.
///
/// No node campaigns if a node still has leader contact, if fewer than `min_copies` nodes are
/// reachable, or if etcd is outdated. Otherwise the candidate is the eligible in-sync member with
/// the lowest nonzero priority; ties go to the longest log, the previous leader and the highest id,
/// in that order. In a new group, which has no state in etcd, data and log length come before
/// priority.
///
/// Any in-sync member could lead safely, except one whose log is not verified: its disk may have
/// lost the tail unnoticed, so its log must be as long as any other member's.
bool should_campaign(const node_report& own, std::span<const node_report> others,
                     const group_state& state, const group_settings& settings);

/// Whether any of these nodes has logged a later state than `state`. etcd has then been restored
/// from a backup, and its in-sync set may name nodes that lack acknowledged writes.
bool has_logged_later_state(const node_report& own, std::span<const node_report> others,
                            const group_state& state);

/// Whether `node` has been a member of a group before, so that a new group could lack its writes.
inline bool has_prior_epoch(const node_report& node) {
  return node.promised_epoch > 0 && node.epoch > 0;
}

} // namespace troupe
