// troupe cluster status, create, failover and forget. They use direct connections, so that they
// work without a leader.

#include "clients/cli/connect.hpp"
#include "clients/cli/invocation.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/text.hpp"

#include <fmt/format.h>

#include <thread>

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto node_connect_timeout = 3s;
constexpr auto status_poll_interval = 100ms;
/// How long every leader has to read a new slot map.
constexpr auto slot_assignment_timeout = 10s;

/// Without `node`, it connects to the Unix socket.
sdk::client connect_to_node(const invocation& args, const std::optional<sdk::node_address>& node) {
  sdk::client_options options = node ? replace_address(args.server, *node) : args.server;
  options.shard.clear();
  options.direct = options.fail_fast = true;
  options.connection_wait = node_connect_timeout;
  return sdk::client{options};
}

sdk::node_address get_node_address(const sdk::value& node) {
  return {node.at("host").string(), static_cast<std::uint16_t>(node.at("port").integer())};
}

sdk::node_address get_leader_address(const sdk::value& shard) {
  for (const sdk::value& node : shard.at("nodes").items())
    if (node.at("role").string() == "leader")
      return get_node_address(node);
  throw sdk::connection_error{"UNAVAILABLE",
                              fmt::format("shard '{}' has no leader", shard.at("name").string())};
}

/// A node that the user has named, and its reply to CLUSTER STATUS.
struct seed_node {
  sdk::client client;
  sdk::value status;
};

/// Prefers a node that reaches etcd, since another may have a stale leader.
seed_node find_seed_node(const invocation& args) {
  const auto deadline =
      steady_clock::now() + (args.server.fail_fast ? 0ms : args.server.connection_wait);
  while (true) {
    std::optional<seed_node> fallback;
    std::vector<std::string> errors;
    for (const sdk::node_address& node : args.server.nodes()) {
      try {
        const sdk::client client = connect_to_node(
            args, args.server.unix_socket.empty() ? std::optional{node} : std::nullopt);
        seed_node candidate{client, client.call("CLUSTER", "STATUS")};
        if (candidate.status.at("etcd").string() == "up")
          return candidate;
        if (!fallback || candidate.status.at("problem").is_nil())
          fallback = std::move(candidate);
      } catch (const sdk::connection_error& error) {
        errors.emplace_back(std::string{error.what()}.substr(error.code().size() + 1));
      }
    }
    if (fallback)
      return *fallback;
    if (steady_clock::now() >= deadline)
      throw sdk::connection_error{"UNAVAILABLE", fmt::format("{}", fmt::join(errors, "; "))};
    std::this_thread::sleep_for(status_poll_interval);
  }
}

const sdk::value& find_shard(const sdk::value& status, const std::string& name) {
  std::vector<std::string> names;
  for (const sdk::value& shard : status.at("shards").items()) {
    if (shard.at("name").string() == name)
      return shard;
    names.push_back(shard.at("name").string());
  }
  if (name.empty() && names.size() == 1)
    return status.at("shards")[0];
  throw std::invalid_argument{fmt::format("{}: the shards are {}",
                                          name.empty() ? "SHARD is required" : "no shard " + name,
                                          fmt::join(names, ", "))};
}

/// Returns `status` with each shard as reported by its own leader, since only that knows the lag
/// and whether the shard is served.
sdk::value collect_status(const invocation& args, const sdk::value& status) {
  sdk::value problem;
  sdk::value warning;
  bool any_has_data = false;
  std::vector<sdk::value> shards = status.at("shards").items();
  for (sdk::value& shard : shards) {
    const std::string name = shard.at("name").string();
    const bool has_data =
        status.at("mode").string() == "group" || !shard.at("slots").items().empty();
    sdk::value shard_problem;
    try {
      const sdk::value leader_status =
          connect_to_node(args, get_leader_address(shard)).call("CLUSTER", "STATUS");
      shard = find_shard(leader_status, name);
      shard_problem = leader_status.at("problem");
      if (warning.is_nil())
        warning = leader_status.at("warning");
    } catch (const sdk::error& error) {
      shard_problem = make_text(fmt::format("the leader of '{}': {}", name, error.what()));
    }
    if (has_data && problem.is_nil())
      problem = shard_problem;
    any_has_data |= has_data;
  }
  if (!any_has_data)
    problem = status.at("problem");
  return make_map({{"mode", status.at("mode")},
                   {"state", make_text(!problem.is_nil()  ? "fail"
                                       : warning.is_nil() ? "ok"
                                                          : "degraded")},
                   {"problem", problem},
                   {"warning", warning},
                   {"map_version", status.at("map_version")},
                   {"etcd", status.at("etcd")},
                   {"shards", sdk::value::of_items(sdk::value::kind::array, std::move(shards))}});
}

void print_nodes(const sdk::value& status) {
  std::vector<std::vector<std::string>> rows{
      {"SHARD", "SLOTS", "EPOCH", "NODE", "ROLE", "STATE", "LAG"}};
  for (const sdk::value& shard : status.at("shards").items()) {
    std::vector<std::string> ranges;
    const sdk::value& slots = shard.at("slots");
    for (std::size_t i = 0; i + 1 < slots.items().size(); i += 2)
      ranges.push_back(fmt::format("{}-{}", slots[i].integer(), slots[i + 1].integer()));
    const auto add_row = [&](std::initializer_list<std::string> cells) {
      auto& row = rows.emplace_back(cells);
      row.insert(row.begin(), {escape_text(shard.at("name").string()),
                               ranges.empty() ? "-" : fmt::format("{}", fmt::join(ranges, ",")),
                               std::to_string(shard.at("epoch").integer())});
    };
    if (shard.at("nodes").items().empty())
      add_row({"-", "-", "down", "-"});
    for (const sdk::value& node : shard.at("nodes").items()) {
      const char* sync_state = node.at("in_sync").boolean() ? "in sync" : "behind";
      add_row({escape_text(get_node_address(node).text()), escape_text(node.at("role").string()),
               node.at("up").boolean() ? sync_state : "down",
               node.at("lag").is_nil() ? "-" : std::to_string(node.at("lag").integer())});
    }
  }
  print_table(rows);
  const sdk::value& problem = status.at("problem");
  const sdk::value& warning = status.at("warning");
  const std::string summary = !problem.is_nil()  ? "failing: " + problem.string()
                              : warning.is_nil() ? "ok"
                                                 : "degraded: " + warning.string();
  print_line(escape_text(fmt::format("{} {}; etcd {}", status.at("mode").string(), summary,
                                     status.at("etcd").string())));
}

exit_code print_status(const invocation& args, const sdk::value& status) {
  args.json ? print_json(status) : print_nodes(status);
  return status.at("problem").is_nil() ? exit_code::success : exit_code::not_serving;
}

} // namespace

exit_code run_cluster_status(const invocation& args) {
  return print_status(args, collect_status(args, find_seed_node(args).status));
}

exit_code run_cluster_create(const invocation& args) {
  const seed_node seed = find_seed_node(args);
  if (seed.status.at("mode").string() != "cluster")
    throw std::runtime_error{"this group has no slots: its nodes require --cluster-enabled yes"};
  seed.client.call("CLUSTER", "CREATE", args.operands);
  for (const auto deadline = steady_clock::now() + slot_assignment_timeout;;) {
    const sdk::value status = collect_status(args, seed.client.call("CLUSTER", "STATUS"));
    if (status.at("problem").is_nil() || steady_clock::now() >= deadline)
      return print_status(args, status);
    std::this_thread::sleep_for(status_poll_interval);
  }
}

exit_code run_cluster_failover(const invocation& args) {
  const sdk::value status = find_seed_node(args).status;
  const sdk::value& shard =
      find_shard(status, args.operands.empty() ? args.server.shard : args.operands[0]);
  const std::string& name = shard.at("name").string();
  const sdk::node_address old_address = get_leader_address(shard);
  sdk::command request{"FAILOVER", "TIMEOUT", args.failover.timeout};
  if (const auto& to = args.failover.to)
    request.add("TO", to->host, to->port);
  const sdk::client old_leader = connect_to_node(args, old_address);
  old_leader.call(request);
  const sdk::node_address new_address =
      get_leader_address(find_shard(old_leader.call("CLUSTER", "STATUS"), name));
  if (args.json)
    print_json(make_map({{"shard", make_text(name)},
                         {"from", make_text(old_address.text())},
                         {"to", make_text(new_address.text())}}));
  else
    print_line(escape_text(fmt::format("{}: leadership transferred from {} to {}", name,
                                       old_address.text(), new_address.text())));
  return exit_code::success;
}

exit_code run_cluster_forget(const invocation& args) {
  const std::string& name = args.operands[0];
  const sdk::value status = find_seed_node(args).status;
  for (const sdk::value& shard : status.at("shards").items()) {
    for (const sdk::value& node : shard.at("nodes").items()) {
      if (node.at("id").string() != name && get_node_address(node).text() != name)
        continue;
      connect_to_node(args, get_leader_address(shard))
          .call("CLUSTER", "FORGET", node.at("id").string());
      if (args.json)
        print_json(make_map({{"shard", shard.at("name")}, {"removed", node.at("id")}}));
      else
        print_line(escape_text(fmt::format("{}: removed the node at {}", shard.at("name").string(),
                                           get_node_address(node).text())));
      return exit_code::success;
    }
  }
  throw std::invalid_argument{"no node has the id or address " + name};
}

} // namespace troupe::cli
