#include "broker/web/origin_checks.hpp"

#include <absl/strings/ascii.h>

#include <arpa/inet.h>

namespace troupe {

namespace {

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  if (host.starts_with('[') && host.ends_with(']'))
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1;
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1;
}

} // namespace

std::expected<void, error> check_host(const http_request& request,
                                      std::span<const std::string> allowed_hosts) {
  std::string host = absl::AsciiStrToLower(std::string{request.get_header("host")});
  if (const std::size_t colon = host.find_last_not_of("0123456789");
      colon != std::string::npos && host[colon] == ':')
    host.resize(colon);
  const auto matches_host = [&](const std::string& name) {
    return absl::AsciiStrToLower(name) == host;
  };
  if (host == "localhost" || is_ip_address(host) ||
      std::ranges::any_of(allowed_hosts, matches_host))
    return {};
  return make_error(
      "host '{}' is not allowed: use the server's IP address, or add the name to --http-hosts",
      host);
}

std::expected<void, error> check_same_origin(const http_request& request) {
  const std::string_view site = request.get_header("sec-fetch-site");
  const std::string_view origin = request.get_header("origin");
  const std::string host{request.get_header("host")};
  // Browsers send Sec-Fetch-Site only over HTTPS or to localhost.
  if (site.empty() ? origin.empty() || origin == "http://" + host || origin == "https://" + host
                   : site == "same-origin")
    return {};
  return make_error(
      "cross-origin request rejected: Origin is '{:.128}' and Sec-Fetch-Site is '{:.32}'", origin,
      site);
}

} // namespace troupe
