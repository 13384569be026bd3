#include "broker/config/replication_options.hpp"

#include "broker/config/option_values.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

constexpr std::size_t max_name_bytes = 255;

bool is_valid_config_name(std::string_view name, std::string_view punctuation) {
  return !name.empty() && name.size() <= max_name_bytes &&
         std::ranges::all_of(name, [&](char character) {
           return absl::ascii_isalnum(character) || punctuation.contains(character);
         });
}

std::optional<std::uint16_t> to_port(std::string_view text) {
  const std::int64_t port = to_integer(text).value_or(0);
  return port > 0 && port <= UINT16_MAX ? std::optional<std::uint16_t>{port} : std::nullopt;
}

std::expected<etcd_endpoint, error> parse_endpoint(std::string_view url) {
  const auto make_url_error = [url] {
    return make_error("'{}' is not a URL such as http://10.0.0.1:2379 or https://etcd.example",
                      url);
  };
  const std::size_t scheme = url.find("://");
  const bool uses_tls = equals_ignore_case(url.substr(0, scheme), "HTTPS");
  if (scheme == std::string_view::npos ||
      (!uses_tls && !equals_ignore_case(url.substr(0, scheme), "HTTP")))
    return make_url_error();
  std::string_view host = url.substr(scheme + 3);
  host.remove_suffix(host.ends_with('/') ? 1 : 0);
  std::optional<std::uint16_t> port = 2379;
  if (const std::size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    port = to_port(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  if (!port || !is_host_name(host))
    return make_url_error();
  return etcd_endpoint{{std::string{host}, *port}, uses_tls};
}

} // namespace

bool is_host_name(std::string_view host) {
  return is_valid_config_name(host, "-_.:%");
}

std::expected<std::optional<node_address>, error> parse_leader(std::string_view host,
                                                               std::string_view port) {
  if (equals_ignore_case(host, "NO") && equals_ignore_case(port, "ONE"))
    return std::optional<node_address>{};
  if (!to_port(port))
    return error{"Invalid master port"};
  if (!is_host_name(host))
    return error{"Invalid master host"};
  return std::optional{node_address{std::string{host}, *to_port(port)}};
}

std::expected<void, error> set_replica_of(options& settings, std::string_view text) {
  const auto args = option_value::split_on_whitespace(text.empty() ? "no one" : text);
  if (args.size() != 2)
    return error{"argument must be a host and a port"};
  settings.replica_of = TRY(parse_leader(args[0], args[1]));
  return {};
}

std::string get_replica_of(const options& settings) {
  const auto& leader = settings.replica_of;
  return leader ? fmt::format("{} {}", leader->host, leader->port) : "";
}

std::expected<void, error> set_etcd(options& settings, std::string_view text) {
  std::string spaced{text};
  std::ranges::replace(spaced, ',', ' ');
  settings.etcd.clear();
  for (const std::string& url : option_value::split_on_whitespace(spaced))
    settings.etcd.push_back(TRY(parse_endpoint(url)));
  return {};
}

std::string get_etcd(const options& settings) {
  std::string urls;
  for (const auto& [address, uses_tls] : settings.etcd)
    urls += fmt::format("{}http{}://{}", urls.empty() ? "" : ",", uses_tls ? "s" : "",
                        address.to_string());
  return urls;
}

std::expected<void, error> check_replication(const options& settings) {
  if (!settings.announced_host.empty() && !is_host_name(settings.announced_host))
    return make_error("--replica-announce-ip '{}' is not a host name or address",
                      settings.announced_host);
  if (settings.etcd.empty() != settings.shard.empty())
    return error{"--etcd and --shard go together"};
  if (settings.cluster_enabled && settings.etcd.empty())
    return error{"--cluster-enabled yes needs --etcd and --shard, as etcd holds the slot map"};
  if (settings.sentinel_port != 0 && settings.etcd.empty())
    return error{"--sentinel-port needs --etcd and --shard"};
  if (settings.sentinel_port != 0 && settings.tls_replication && settings.tls_port == 0)
    return error{"--sentinel-port with --tls-replication needs --tls-port"};
  if (settings.etcd.empty())
    return {};
  for (const auto& [name, value] : settings.no_op_values)
    if (settings.cluster_enabled && name.starts_with("cluster-announce-") &&
        !name.ends_with("bus-port"))
      return make_error("{} is not supported; use replica-announce-ip and replica-announce-port",
                        name);
  if (!is_valid_config_name(settings.shard, "-_."))
    return error{"--shard takes letters, digits, '-', '_' and '.'"};
  if (settings.replica_of)
    return error{"a group chooses its own leader, so --replicaof cannot go with --etcd"};
  if (!settings.keep_log || settings.sync != sync_policy::always)
    return error{"a member of a group needs appendonly yes and appendfsync always"};
  if (get_announced_address(settings).host.empty())
    return error{"the other members cannot tell this node's address from --bind; give it with "
                 "--replica-announce-ip"};
  return {};
}

node_address get_announced_address(const options& settings) {
  std::string host = settings.announced_host;
  if (host.empty() && !settings.bind.empty())
    host = bind_address{settings.bind.front()}.numeric;
  const std::int64_t listen_port = settings.tls_replication ? settings.tls_port : settings.port;
  return {host == "0.0.0.0" || host == "::" ? "" : host,
          static_cast<std::uint16_t>(settings.announced_port != 0 ? settings.announced_port
                                                                  : listen_port)};
}

} // namespace troupe
