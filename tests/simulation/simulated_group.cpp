#include "simulation/simulated_group.hpp"

#include <algorithm>

namespace troupe {

simulated_group::simulated_group(std::uint64_t seed) : context(seed) {
  while (hosts.size() < host_count)
    hosts.emplace_back(*this, hosts.size());
  for (simulated_host& host : hosts)
    host.start();
}

simulated_group::~simulated_group() {
  for (simulated_host& host : hosts)
    host.kill();
}

void simulated_group::run_for(simulated_time duration) {
  const simulated_time end = context.now + duration;
  while (true) {
    simulated_host& host = *std::ranges::min_element(hosts, {}, &simulated_host::get_next_time);
    const simulated_time next = std::min(host.get_next_time(), context.events.get_next_time());
    context.now = std::clamp(next, context.now, end);
    if (next > end)
      return;
    next == host.get_next_time() ? host.run_next_task() : context.events.pop()();
  }
}

bool simulated_group::run_until(const std::function<bool()>& condition, simulated_time timeout) {
  for (const simulated_time end = context.now + timeout; !condition();) {
    if (context.now >= end)
      return false;
    run_for(std::chrono::milliseconds{100});
  }
  return true;
}

simulated_host* simulated_group::find_leader() {
  if (std::ranges::count_if(hosts, &simulated_host::is_leader) != 1)
    return nullptr;
  return &*std::ranges::find_if(hosts, &simulated_host::is_leader);
}

bool simulated_group::is_healthy() {
  const simulated_host* leader = find_leader();
  return leader != nullptr && leader->get_replication_field("group_in_sync") == "3" &&
         std::ranges::all_of(hosts, [](const simulated_host& host) {
           return !host.is_stopping() && host.get_replication_field("group_status") == "up";
         });
}

void simulated_group::isolate(const simulated_host& host) {
  for (const simulated_host& other : hosts)
    network.blocked_routes.insert({{host.index, other.index}, {other.index, host.index}});
}

void simulated_group::send_command(const simulated_host& host, std::string_view line) {
  const auto link = network.connect_client(host.index, [](std::string_view /*reply*/) {});
  network.send_from_client(link, fmt::format("{}\r\n", line));
  context.schedule(std::chrono::seconds{1}, [this, link] { network.close_client(link); });
}

} // namespace troupe
