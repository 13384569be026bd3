#pragma once

#include "broker/config/option_values.hpp"
#include "store/base/glob.hpp"

#include <fmt/format.h>

namespace troupe::option_value {

constexpr option::accessors http_port{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      if (!equals_ignore_case(text, "AUTO"))
        return number<&options::http_port, 0, 65535>.set(settings, text);
      settings.http_port = web_options::automatic_port;
      return {};
    },
    [](const options& settings) {
      return settings.http_port == web_options::automatic_port ? std::string{"auto"}
                                                               : std::to_string(settings.http_port);
    }};

constexpr option::accessors http_hosts{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      if (text.find_first_of(":/,*") != std::string_view::npos)
        return error{
            "argument must be space-separated host names without a scheme, port or wildcard"};
      settings.http_hosts = split_on_whitespace(text);
      return {};
    },
    [](const options& settings) { return fmt::to_string(fmt::join(settings.http_hosts, " ")); }};

constexpr option::accessors http_tls{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      if (!equals_ignore_case(text, "YES") && !equals_ignore_case(text, "NO") &&
          !equals_ignore_case(text, "AUTO"))
        return error{"argument must be 'yes', 'no' or 'auto'"};
      settings.http_tls = equals_ignore_case(text, "AUTO")
                              ? std::nullopt
                              : std::optional{equals_ignore_case(text, "YES")};
      return {};
    },
    [](const options& settings) {
      return std::string{!settings.http_tls ? "auto" : *settings.http_tls ? "yes" : "no"};
    }};

constexpr option::accessors metrics_queues{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      TRY(glob::compile(text));
      settings.metrics_queues = text;
      return {};
    },
    [](const options& settings) { return settings.metrics_queues; }, option::value_kind::scalar};

} // namespace troupe::option_value
