#include "cluster/simulated_group.hpp"

#include <algorithm>
#include <stdexcept>

namespace troupe {

using namespace std::chrono_literals;
using std::chrono::microseconds;

simulated_group::simulated_group(std::uint64_t seed, std::size_t size, std::size_t min_copies)
    : random(seed), settings{min_copies} {
  while (members.size() < size)
    members.emplace_back(*this, members.size()).start();
}

void simulated_group::schedule(microseconds delay, std::function<void()> work) {
  events_.emplace(now + delay, std::move(work));
}

microseconds simulated_group::draw_delay(std::chrono::milliseconds max_delay) {
  const microseconds bound = has_latency_spikes && random.next_below(60) == 0 ? max_delay : 2ms;
  return microseconds{1 + random.next_below(bound.count())};
}

void simulated_group::run_for(microseconds duration) {
  const instant end = now + duration;
  while (!events_.empty() && events_.begin()->first <= end) {
    const auto next = events_.extract(events_.begin());
    now = next.key();
    next.mapped()();
    check_invariants();
  }
  now = end;
}

simulated_member* simulated_group::find_serving_leader() {
  const auto found = std::ranges::find_if(members, [](const simulated_member& member) {
    return member.is_leader() && member.can_serve_reads();
  });
  return found != members.end() ? &*found : nullptr;
}

/// Serials are unique, and a member only ever copies a whole prefix of another's log.
bool simulated_group::has_acknowledged(const simulated_member& member, log_position through) const {
  return through == 0 || (member.records.size() >= through &&
                          member.records[through - 1] == acknowledged[through - 1]);
}

void simulated_group::record_commit(const simulated_member& leader, log_position position) {
  if (!has_acknowledged(leader, std::min<log_position>(position, acknowledged.size())))
    throw std::logic_error{"a leader has committed a log without an acknowledged record"};
  if (position <= acknowledged.size())
    return;
  acknowledged.insert(acknowledged.end(), leader.records.begin() + std::ssize(acknowledged),
                      leader.records.begin() + static_cast<std::ptrdiff_t>(position));
  // Members that restarted may have lost records since the sync, so they are not checked.
  for (const simulated_member& member : members)
    if (member.is_up() && member.incarnation == 1 && etcd.in_sync.contains(member.id) &&
        (member.synced < position || !has_acknowledged(member, position)))
      throw std::logic_error{"a record was acknowledged that an in-sync member has not synced"};
  if (etcd.in_sync.size() < settings.min_copies)
    throw std::logic_error{"a record was acknowledged with too few copies"};
}

void simulated_group::check_invariants() {
  int serving_count = 0;
  for (const simulated_member& member : members) {
    if (member.can_serve_reads() && !has_acknowledged(member, acknowledged.size()))
      throw std::logic_error{"member " + member.id + " would serve a stale read"};
    serving_count += member.is_leader() && member.can_serve_reads() ? 1 : 0;
  }
  if (serving_count > 1)
    throw std::logic_error{"two leaders would serve at once"};
}

} // namespace troupe
