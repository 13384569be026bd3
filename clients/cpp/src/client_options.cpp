#include "troupe/client_options.hpp"

#include "ascii.hpp"

#include <charconv>
#include <cstdlib>
#include <format>

namespace troupe::sdk {
namespace {

constexpr auto npos = std::string_view::npos;

/// The message omits the URL, which may contain a password.
[[noreturn]] void throw_url_error(const std::string& reason) {
  throw std::invalid_argument{"invalid server URL: " + reason};
}

/// Truncates `text` before the first `delimiter`, and returns what followed that.
std::string_view split_suffix(std::string_view& text, char delimiter) {
  const std::size_t index = text.find(delimiter);
  const std::string_view suffix = index == npos ? std::string_view{} : text.substr(index + 1);
  text = text.substr(0, index);
  return suffix;
}

template <class Number>
Number parse_number(std::string_view text, const char* error_message, int base = 10) {
  Number number{};
  const auto [end, error_code] =
      std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error_code != std::errc{} || end != text.data() + text.size())
    throw_url_error(error_message);
  return number;
}

std::string decode_percent_escapes(std::string_view text) {
  constexpr const char* error_message = "% must be followed by two hexadecimal digits";
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    if (i + 2 >= text.size())
      throw_url_error(error_message);
    decoded +=
        static_cast<char>(parse_number<unsigned char>(text.substr(i + 1, 2), error_message, 16));
    i += 2;
  }
  return decoded;
}

unsigned parse_database(std::string_view text) {
  return parse_number<unsigned>(text, "the database must be an integer");
}

bool parse_yes_or_no(std::string_view text) {
  if (!detail::equals_ignore_case(text, "YES") && !detail::equals_ignore_case(text, "NO"))
    throw_url_error("direct must be yes or no");
  return detail::equals_ignore_case(text, "YES");
}

void parse_query(std::string_view query, client_options& options) {
  // An unescaped ? in a password makes the rest of the password look like parameters.
  const bool may_contain_password = query.contains('@');
  while (!query.empty()) {
    std::string_view name = query;
    query = split_suffix(name, '&');
    const std::string parameter_value = decode_percent_escapes(split_suffix(name, '='));
    if (name == "db")
      options.database = parse_database(parameter_value);
    else if (name == "shard" && parameter_value.empty())
      throw_url_error("shard must not be empty");
    else if (name == "shard")
      options.shard = parameter_value;
    else if (name == "direct")
      options.direct = parse_yes_or_no(parameter_value);
    else if (name == "call-timeout")
      options.call_timeout = std::chrono::milliseconds{parse_number<std::uint32_t>(
          parameter_value, "call-timeout must be an integer number of milliseconds")};
    else if (name != "ca" && name != "cert" && name != "key")
      throw_url_error(
          std::format("unknown parameter{}; the parameters are ca, cert, key, db, shard, direct "
                      "and call-timeout",
                      may_contain_password ? "" : std::format(" {:?}", name)));
    else if (!options.tls)
      throw_url_error("ca, cert and key require troupes://");
    else if (name == "ca")
      options.ca_file = parameter_value;
    else if (name == "cert")
      options.certificate_file = parameter_value;
    else
      options.key_file = parameter_value;
  }
}

void parse_nodes(std::string_view list, client_options& options) {
  if (list.starts_with(',') || list.ends_with(',') || list.contains(",,"))
    throw_url_error("the list of nodes has an empty entry");
  std::string_view remaining = split_suffix(list, ',');
  const node_address first_node = node_address::from_text(list);
  options.host = first_node.host;
  options.port = first_node.port;
  while (!remaining.empty()) {
    std::string_view entry = remaining;
    remaining = split_suffix(entry, ',');
    options.other_nodes.push_back(node_address::from_text(entry));
  }
}

} // namespace

node_address node_address::from_text(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  std::string_view port;
  if (text.starts_with('[') && text.contains(']')) {
    text.remove_prefix(1);
    port = split_suffix(text, ']');
    if (port.starts_with(':'))
      port.remove_prefix(1);
  } else {
    port = split_suffix(text, ':');
  }
  node_address node{text.empty() ? client_options{}.host : decode_percent_escapes(text)};
  if (!port.empty())
    node.port = parse_number<std::uint16_t>(port, "the port must be an integer from 0 to 65535");
  return node;
}

std::string node_address::text() const {
  return (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

client_options client_options::from_url(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const std::string scheme = detail::to_upper(url.substr(0, scheme_end));
  client_options options;
  options.tls = scheme == "TROUPES" || scheme == "REDISS";
  if (scheme_end == npos ||
      !(options.tls || scheme == "TROUPE" || scheme == "REDIS" || scheme == "UNIX"))
    throw_url_error("it must start with troupe://, troupes://, redis://, rediss:// or unix://");

  std::string_view authority = url.substr(scheme_end + 3);
  const std::string_view query = split_suffix(authority, '?');
  const std::string_view path = split_suffix(authority, '/');
  if (const std::size_t index = authority.rfind('@'); index != npos) {
    std::string_view user = authority.substr(0, index);
    options.password = decode_percent_escapes(split_suffix(user, ':'));
    options.user = decode_percent_escapes(user);
    authority.remove_prefix(index + 1);
  }
  if (scheme == "UNIX") {
    if (!authority.empty() || path.empty())
      throw_url_error("a socket path must be absolute, as in unix:///run/troupe.sock");
    options.unix_socket = "/" + decode_percent_escapes(path);
  } else {
    parse_nodes(authority, options);
    if (!path.empty())
      options.database = parse_database(path);
  }
  parse_query(query, options);
  return options;
}

client_options client_options::from_environment() {
  const char* url = std::getenv("TROUPE_URL");
  return url != nullptr && *url != '\0' ? from_url(url) : client_options{};
}

std::string client_options::address() const {
  if (!unix_socket.empty())
    return unix_socket;
  std::string list;
  for (const node_address& node : nodes())
    list.append(list.empty() ? "" : ",").append(node.text());
  return list;
}

std::vector<node_address> client_options::nodes() const {
  std::vector<node_address> addresses{{host, port}};
  addresses.append_range(other_nodes);
  return addresses;
}

} // namespace troupe::sdk
