// troupe call.

#include "clients/cli/invocation.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/text.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <atomic>
#include <future>

namespace troupe::cli {
namespace {

bool is_one_of(const std::string& name, std::initializer_list<const char*> names) {
  return std::ranges::any_of(
      names, [&](const char* candidate) { return ::strcasecmp(candidate, name.c_str()) == 0; });
}

/// These go to the node that the user named: SHUTDOWN for a replica must not reach its leader.
bool is_node_command(const std::string& name) {
  return is_one_of(name, {"ACL",      "BGREWRITEAOF", "BGSAVE",    "CLIENT", "CLUSTER",  "CONFIG",
                          "DEBUG",    "FAILOVER",     "HELLO",     "INFO",   "LASTSAVE", "LATENCY",
                          "MONITOR",  "PING",         "REPLICAOF", "ROLE",   "SAVE",     "SENTINEL",
                          "SHUTDOWN", "SLAVEOF",      "SLOWLOG"});
}

/// These affect one shard, which could be mistaken for the whole cluster. The library rejects the
/// `shard_scoped` commands itself.
bool is_shard_admin_command(const std::string& name) {
  return is_one_of(name, {"ACL", "CONFIG", "FAILOVER", "FUNCTION", "SCRIPT", "SHUTDOWN"});
}

[[noreturn]] void throw_shard_error(const std::string& name, const sdk::client& client) {
  throw std::invalid_argument{
      fmt::format("{} would reach one shard of {}: specify --shard NAME or --each-shard", name,
                  fmt::join(client.shards(), ", "))};
}

sdk::value call_one_shard(const sdk::client& client, const sdk::command& request) {
  sdk::future<sdk::value> pending_reply = client.call_async(request);
  try {
    return pending_reply.get();
  } catch (const std::invalid_argument&) { // Its message names the library's options.
    throw_shard_error(request.words()[0], client);
  }
}

/// Prints a reply that is a single string. CRLF in the server's own text becomes LF.
void print_string(const sdk::value& reply) {
  std::string text = reply.string();
  if (reply.type() == sdk::value::kind::text) {
    std::erase(text, '\r');
    if (!text.ends_with('\n'))
      text += '\n';
  }
  print_data(text);
}

sdk::value make_shard_map(const std::map<std::string, sdk::value>& replies) {
  std::vector<sdk::value> pairs;
  for (const auto& [shard, reply] : replies)
    pairs.insert(pairs.end(), {make_text(shard), reply});
  return sdk::value::of_items(sdk::value::kind::map, std::move(pairs));
}

/// Prints the commands that the server runs, until the connection is lost.
exit_code run_monitor(const invocation& args, sdk::client_options options,
                      const sdk::command& request) {
  std::promise<std::string> end_reason;
  std::once_flag end_flag;
  const auto end_monitoring = [&](std::string_view reason) {
    std::call_once(end_flag, [&] { end_reason.set_value(std::string{reason}); });
  };
  options.on_push = [&](std::string_view, const sdk::value& line) {
    try {
      args.json ? print_json(line[0]) : print_line(escape_text(line[0].string()));
    } catch (const std::system_error& error) {
      end_monitoring(error.what());
    }
  };
  std::atomic<bool> has_started = false;
  options.on_connection = [&](bool, std::string_view reason) {
    if (has_started)
      end_monitoring(reason);
  };
  const sdk::client client{options};
  client.call(request);
  has_started = true;
  throw std::runtime_error{"MONITOR has ended: " + end_reason.get_future().get()};
}

} // namespace

exit_code run_call(const invocation& args) {
  const std::string& name = args.operands[0];
  sdk::command request{name};
  request.add(std::vector(args.operands.begin() + 1, args.operands.end()));
  sdk::client_options options = args.server;
  if (args.all && (options.direct || is_one_of(name, {"MONITOR"})))
    throw std::invalid_argument{"--each-shard cannot be combined with --direct or MONITOR"};
  const bool has_no_shard_option = options.shard.empty() && !args.all;
  options.direct |= has_no_shard_option && options.other_nodes.empty() && is_node_command(name);
  if (is_one_of(name, {"MONITOR"}))
    return run_monitor(args, options, request);

  const sdk::client client{options};
  if (has_no_shard_option && !options.direct && is_shard_admin_command(name) &&
      client.shards().size() > 1)
    throw_shard_error(name, client);
  const sdk::value reply =
      args.all ? make_shard_map(client.call_each(request)) : call_one_shard(client, request);
  if (args.json)
    print_json(reply);
  else if (reply.type() == sdk::value::kind::text || reply.type() == sdk::value::kind::bytes)
    print_string(reply);
  else
    print_value(reply);
  return exit_code::success;
}

} // namespace troupe::cli
