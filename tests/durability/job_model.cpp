#include "durability/job_model.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace troupe {

namespace {

void schedule_job(job_model::job& waiting, std::int64_t time, std::int64_t now) {
  waiting.time = time;
  waiting.state = time > now ? "delayed" : "ready";
}

} // namespace

bool job_model::job::has_ended() const {
  return state != "blocked" && state != "delayed" && state != "ready" && state != "active";
}

int job_model::count_unfinished() const {
  return static_cast<int>(std::ranges::count(jobs, false, &job::has_ended));
}

std::optional<std::size_t> job_model::find_by_key(const std::string& key, bool is_successor) const {
  for (std::size_t id = 0; id < jobs.size() && !key.empty(); ++id)
    if (jobs[id].unique == key && !jobs[id].has_ended() && jobs[id].is_successor == is_successor)
      return id;
  return std::nullopt;
}

bool job_model::is_failed_or_deleted(std::size_t id) const {
  return jobs[id].has_ended() && jobs[id].state != "done";
}

std::string job_model::add(job requested, std::int64_t now) {
  if (const auto holder = find_by_key(requested.unique, false)) {
    if (const auto existing =
            jobs[*holder].cancelling ? find_by_key(requested.unique, true) : holder)
      return std::to_string(*existing);
    requested.is_successor = true;
  } else if (count_unfinished() >= max_length) {
    return "QUEUEFULL";
  }
  if (std::ranges::any_of(requested.parents, [&](auto id) { return jobs[id].state == "deleted"; }))
    return "NOJOB";
  requested.state = "blocked";
  requested.awaited_parents = requested.parents;
  requested.follows_wall_clock &= requested.time > now;
  jobs.push_back(std::move(requested));
  update_blocked_jobs(now);
  return std::to_string(jobs.size() - 1);
}

std::string job_model::retry(std::size_t id, std::int64_t now) {
  job& failed = jobs[id];
  if (find_by_key(failed.unique, false))
    return "ERR";
  if (count_unfinished() >= max_length)
    return "QUEUEFULL";
  auto parents = failed.parents;
  std::erase_if(parents, [&](std::size_t parent) { return jobs[parent].state == "deleted"; });
  if (!failed.ignores_parent_failure &&
      std::ranges::any_of(parents, [&](auto parent) { return is_failed_or_deleted(parent); }))
    return "ERR";
  failed.parents = failed.awaited_parents = parents;
  if (!std::exchange(failed.is_revivable, false)) {
    failed.time = now;
    failed.follows_wall_clock = false;
  }
  failed.state = "blocked";
  failed.expiry.reset();
  failed.token = failed.failures = failed.lost = 0;
  failed.is_successor = failed.cancelling = false;
  update_blocked_jobs(now);
  return failed.state;
}

bool job_model::has_competing_revivals() const {
  std::set<std::string> keys;
  return std::ranges::any_of(jobs, [&](const job& each_job) {
    return each_job.state == "dead" && each_job.is_revivable && !each_job.unique.empty() &&
           !keys.insert(each_job.unique).second;
  });
}

void job_model::set_wall_offset(std::int64_t offset_ms) {
  const std::int64_t step_ms = offset_ms - std::exchange(wall_offset_ms_, offset_ms);
  for (job& each_job : jobs)
    each_job.time -= each_job.follows_wall_clock ? step_ms : 0;
}

void job_model::update_blocked_job(job& child, std::int64_t now) {
  const bool may_revive = child.state == "dead" && child.is_revivable;
  if (child.state != "blocked" && !may_revive)
    return;
  std::erase_if(child.awaited_parents, [&](std::size_t id) {
    return jobs[id].state == "done" || (child.ignores_parent_failure && jobs[id].has_ended());
  });
  if (std::ranges::any_of(child.awaited_parents,
                          [&](auto id) { return is_failed_or_deleted(id); })) {
    child.state = "dead";
    child.is_revivable = true;
    child.is_successor = false;
    return;
  }
  const bool is_key_taken = find_by_key(child.unique, false).has_value();
  child.is_revivable = false;
  if (may_revive && is_key_taken)
    return;
  child.state = "blocked";
  child.is_successor &= is_key_taken;
  if (child.awaited_parents.empty() && !child.is_successor)
    schedule_job(child, child.time, now);
}

/// Parents and holders of unique keys come before those that wait for them, so one pass is enough.
void job_model::update_blocked_jobs(std::int64_t now) {
  for (job& child : jobs)
    update_blocked_job(child, now);
  std::erase_if(served_while_waiting_, [&, ids = get_candidates(now)](const auto& waiting_group) {
    return std::ranges::none_of(
        ids, [&](std::size_t id) { return jobs[id].group == waiting_group.first; });
  });
}

bool job_model::is_limited(const std::string* group, int concurrency, int rate,
                           std::int64_t now) const {
  const auto active = std::ranges::count_if(jobs, [&](const job& each_job) {
    return each_job.state == "active" && (group == nullptr || each_job.group == *group);
  });
  const auto recent = std::ranges::count_if(deliveries_, [&](const auto& delivery) {
    return delivery.first > now - rate_period_ms && (group == nullptr || delivery.second == *group);
  });
  return (concurrency > 0 && active >= concurrency) || (rate > 0 && recent >= rate);
}

std::optional<std::size_t> job_model::get_next_job(const std::string& group,
                                                   std::int64_t now) const {
  if (!group.empty() && is_limited(&group, limit.group_concurrency, limit.group_rate, now))
    return std::nullopt;
  std::optional<std::size_t> best;
  for (std::size_t id = 0; id < jobs.size(); ++id) {
    if (jobs[id].group != group || jobs[id].has_ended())
      continue;
    if (!group.empty() && limit.group_concurrency == 1)
      return jobs[id].state == "ready" ? std::optional{id} : std::nullopt;
    if (jobs[id].state == "ready" && (!best || jobs[id].priority > jobs[*best].priority))
      best = id;
  }
  return best;
}

std::vector<std::size_t> job_model::get_candidates(std::int64_t now) const {
  if (is_limited(nullptr, limit.concurrency, limit.rate, now))
    return {};
  std::set<std::string> groups;
  for (const job& each_job : jobs)
    groups.insert(each_job.group);
  std::map<int, std::vector<std::size_t>> by_priority;
  for (const std::string& group : groups)
    if (const auto id = get_next_job(group, now))
      by_priority[jobs[*id].priority].push_back(*id);
  return by_priority.empty() ? std::vector<std::size_t>{} : by_priority.rbegin()->second;
}

bool job_model::take(std::size_t id, std::int64_t token, bool is_managed, std::int64_t now) {
  job& taken = jobs[id];
  bool is_fair = true;
  for (const std::size_t other : get_candidates(now)) {
    std::vector<std::string>& served = served_while_waiting_[jobs[other].group];
    is_fair &= std::ranges::count(served, taken.group) == 0;
    served.push_back(taken.group);
  }
  served_while_waiting_.erase(taken.group);
  taken.state = "active";
  taken.time = now + lease_ms;
  taken.follows_wall_clock = false;
  taken.awaits_start = is_managed && taken.lost >= 2;
  taken.expiry.reset();
  taken.token = token;
  deliveries_.emplace_back(now, taken.group);
  update_blocked_jobs(now);
  return is_fair;
}

std::string job_model::settle_delivery(const std::string& verb, std::size_t id, std::int64_t token,
                                       std::int64_t now) {
  job& target = jobs[id];
  if (target.state == "deleted")
    return "NOJOB";
  if (const auto first = target.settlements.find(token); first != target.settlements.end())
    return first->second.first == verb ? first->second.second : "STALE";
  if (token != target.token)
    return "STALE";
  std::string reply = "OK";
  if (target.state == "cancelled" || target.cancelling) {
    target.state = "cancelled";
    reply = "CANCELLED";
  } else if (verb == "ACK" && (!target.has_ended() || target.state == "done")) {
    target.state = "done";
  } else if (target.state != "active") {
    reply = "STALE";
  } else if (verb == "TOUCH" || verb == "START") {
    target.awaits_start &= verb != "START";
    target.time = now + lease_ms;
  } else if (verb == "RELEASE") {
    target.state = "ready";
    target.settlements[token] = {verb, reply};
  } else {
    schedule_job(target, now + backoff_ms, now);
    reply = target.state = ++target.failures < attempts ? target.state : "dead";
    target.settlements[token] = {verb, reply};
  }
  update_blocked_jobs(now);
  return reply;
}

std::string job_model::cancel(std::size_t id, std::int64_t now) {
  job& cancelled_job = jobs[id];
  const bool is_revivable =
      std::exchange(cancelled_job.is_revivable, false) && cancelled_job.state == "dead";
  if (cancelled_job.state == "active")
    cancelled_job.cancelling = true;
  else if (!cancelled_job.has_ended() || is_revivable)
    cancelled_job.state = "cancelled";
  update_blocked_jobs(now);
  return cancelled_job.state == "deleted" ? "NOJOB" : cancelled_job.state;
}

std::string job_model::erase(std::size_t id, std::int64_t now) {
  const bool existed = std::exchange(jobs[id].state, "deleted") != "deleted";
  update_blocked_jobs(now);
  return existed ? "1" : "0";
}

void job_model::advance_time(std::int64_t now) {
  for (job& each_job : jobs) {
    if (!each_job.has_ended() && each_job.expiry && *each_job.expiry <= now)
      each_job.state = "expired";
    else if (each_job.state == "delayed" && each_job.time <= now)
      each_job.state = "ready";
    else if (each_job.state == "active" && each_job.time <= now)
      each_job.state = each_job.cancelling                                            ? "cancelled"
                       : ++each_job.lost < (each_job.awaits_start ? 2 : 1) * max_lost ? "ready"
                                                                                      : "dead";
  }
  update_blocked_jobs(now);
}

void job_model::restart(std::int64_t now) {
  for (job& each_job : jobs)
    if (each_job.state == "active")
      each_job.time = now + lease_ms;
  served_while_waiting_.clear();
}

} // namespace troupe
