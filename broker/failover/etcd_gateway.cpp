#include "broker/failover/etcd_gateway.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>

#include <filesystem>

// The gateway writes keys and values in base64 and 64-bit numbers as strings, and leaves out any
// field that is zero, false or empty.

namespace troupe {

using namespace std::chrono_literals;
using nlohmann::json;

namespace {

constexpr auto call_timeout = 1s;
/// etcd's password hash is deliberately slow.
constexpr auto login_timeout = 5s;
/// Beast throws if a header value reaches 64 KiB.
constexpr std::size_t max_etcd_token_bytes = std::size_t{60} << 10;

std::string to_base64(std::string_view bytes) {
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

std::string get_bytes_field(const json& object, const char* name) {
  std::string bytes;
  if (!absl::Base64Unescape(object.value(name, ""), &bytes))
    throw std::invalid_argument{fmt::format("field '{}' is not valid base64", name)};
  return bytes;
}

std::int64_t get_number_field(const json& object, const char* name) {
  return std::stoll(object.value(name, "0"));
}

std::vector<etcd_entry> parse_etcd_entries(const json& range) {
  std::vector<etcd_entry> entries;
  for (const json& pair : range.value("kvs", json::array()))
    entries.push_back({get_bytes_field(pair, "key"), get_bytes_field(pair, "value"),
                       get_number_field(pair, "mod_revision")});
  return entries;
}

template <class Result, class Decode>
std::expected<Result, error> decode_response(std::expected<http_client::response, error> response,
                                             const Decode& decode) {
  const auto [status, body] = TRY(std::move(response));
  try {
    const json parsed = json::parse(body);
    if (status != 200)
      return error{
          absl::CHexEscape(parsed.value("message", fmt::format("HTTP status {}", status)))};
    // Every etcd response has a header. Without this check, any JSON would mean "no such key".
    std::ignore = parsed.value("result", parsed).at("header");
    return decode(parsed);
  } catch (const std::exception&) {
    return make_error("the response with HTTP status {} is not from etcd's v3 gateway: {}", status,
                      absl::CHexEscape(body.substr(0, 200)));
  }
}
http_client::request make_login_request(const std::string& user, const std::string& password) {
  const json body{{"name", user}, {"password", password}};
  return {"/v3/auth/authenticate", body.dump(-1, ' ', false, json::error_handler_t::replace),
          login_timeout};
}

/// Returns the token, which is empty if authentication is disabled in etcd.
std::expected<std::string, error> parse_login_response(http_client::result response) {
  auto token = decode_response<std::string>(std::move(response), [](const json& parsed) {
    return parsed.at("token").get<std::string>();
  });
  if (!token && token.error().message().contains("authentication is not enabled"))
    return std::string{};
  if (token &&
      (token->size() > max_etcd_token_bytes || !std::ranges::all_of(*token, absl::ascii_isgraph)))
    return error{"the authentication token is not a valid HTTP header value"};
  return token;
}

/// The TLS context for etcd, which is reloaded when one of its files changes.
class reloading_tls {
public:
  explicit reloading_tls(const replication_options& settings)
      : files_{.tls_cert_file = settings.etcd_cert_file,
               .tls_key_file = settings.etcd_key_file,
               .tls_ca_file = settings.etcd_ca_file} {}

  /// After a failure, as during a certificate renewal, the previous context stays in use.
  std::expected<void, error> reload_if_changed() {
    std::vector<std::filesystem::file_time_type> times;
    std::error_code ignored;
    for (const std::string& path : {files_.tls_cert_file, files_.tls_key_file, files_.tls_ca_file})
      times.push_back(std::filesystem::last_write_time(path, ignored));
    if (std::exchange(modification_times_, times) == times)
      return {};
    auto loaded = make_client_tls(files_);
    if (!loaded)
      return make_error("cannot use the files in --etcd-ca-cert-file, --etcd-cert-file and "
                        "--etcd-key-file: {}",
                        loaded.error().message());
    context_ = loaded.value();
    return {};
  }

  tls_context operator()() {
    if (const auto reloaded = reload_if_changed(); !reloaded)
      spdlog::warn("{}", reloaded.error().message());
    return context_;
  }

private:
  tls_options files_;
  std::vector<std::filesystem::file_time_type> modification_times_;
  tls_context context_;
};

} // namespace

std::expected<std::unique_ptr<etcd_client>, error>
etcd_gateway::make(event_loop& loop, const clock& time, const replication_options& settings) {
  reloading_tls tls{settings};
  if (std::ranges::any_of(settings.etcd, &etcd_endpoint::uses_tls))
    TRY(tls.reload_if_changed());
  return std::unique_ptr<etcd_client>{
      std::make_unique<etcd_gateway>(loop, time, settings, std::move(tls))};
}

etcd_gateway::etcd_gateway(event_loop& loop, const clock& time, const replication_options& settings,
                           http_client::tls_provider get_tls)
    : scope_(loop), http_(loop, time, scope_, settings.etcd, std::move(get_tls)),
      user_(settings.etcd_user), password_(settings.etcd_password) {}

template <class Result, class Decode>
void etcd_gateway::call(std::string_view method, std::string body, Decode decode,
                        callback<Result> on_complete) {
  auto on_response = [decode = std::move(decode),
                      on_complete = std::move(on_complete)](http_client::result response) mutable {
    on_complete(decode_response<Result>(std::move(response), decode));
  };
  calls_.push_back(
      {{fmt::format("/v3/{}", method), std::move(body), call_timeout}, std::move(on_response)});
  if (!std::exchange(is_processing_, true))
    scope_.spawn(process_calls());
}

awaitable<void> etcd_gateway::process_calls() {
  while (!calls_.empty()) {
    http_client::result response = co_await post_authenticated(std::move(calls_.front().request));
    auto on_response = std::move(calls_.front().on_response);
    calls_.pop_front();
    on_response(std::move(response));
  }
  is_processing_ = false;
}

awaitable<http_client::result> etcd_gateway::post_authenticated(http_client::request request) {
  if (!user_.empty() && !token_) {
    auto token = parse_login_response(co_await http_.post(make_login_request(user_, password_)));
    if (!token)
      co_return std::unexpected{std::move(token).error()};
    token_ = *std::move(token);
  }
  request.authorization = token_.value_or("");
  http_client::result response = co_await http_.post(std::move(request));
  // A token expires, and is invalidated by a restart of etcd or a change of its users.
  if (response && (response->status == 400 || response->status == 401))
    token_.reset();
  co_return response;
}

void etcd_gateway::read_all(std::string_view prefix,
                            callback<std::vector<etcd_entry>> on_complete) {
  std::string end{prefix};
  ++end.back();
  call("kv/range", json{{"key", to_base64(prefix)}, {"range_end", to_base64(end)}}.dump(),
       parse_etcd_entries, std::move(on_complete));
}

void etcd_gateway::compare_and_swap(const etcd_entry& entry, callback<swap_result> on_complete) {
  const std::string key = to_base64(entry.key);
  const json unchanged{{"key", key},
                       {"target", "MOD"},
                       {"result", "EQUAL"},
                       {"mod_revision", std::to_string(entry.revision)}};
  const json write{{"request_put", {{"key", key}, {"value", to_base64(entry.value)}}}};
  const json read{{"request_range", {{"key", key}}}};
  const json body{{"compare", json::array({unchanged})},
                  {"success", json::array({write})},
                  {"failure", json::array({read})}};
  call(
      "kv/txn", body.dump(),
      [entry](const json& parsed) {
        if (parsed.value("succeeded", false))
          return swap_result{
              true, {entry.key, entry.value, get_number_field(parsed.at("header"), "revision")}};
        const auto found = parse_etcd_entries(parsed.at("responses").at(0).at("response_range"));
        return swap_result{false, found.empty() ? etcd_entry{entry.key} : found.front()};
      },
      std::move(on_complete));
}

void etcd_gateway::put(std::string_view key, std::string_view value, std::int64_t lease,
                       callback<void> on_complete) {
  const json body{
      {"key", to_base64(key)}, {"value", to_base64(value)}, {"lease", std::to_string(lease)}};
  call(
      "kv/put", body.dump(), [](const json&) { return std::expected<void, error>{}; },
      std::move(on_complete));
}

void etcd_gateway::remove(std::string_view key, callback<void> on_complete) {
  call(
      "kv/deleterange", json{{"key", to_base64(key)}}.dump(),
      [](const json&) { return std::expected<void, error>{}; }, std::move(on_complete));
}

void etcd_gateway::grant_lease(std::chrono::seconds lifetime, callback<std::int64_t> on_complete) {
  call(
      "lease/grant", json{{"TTL", std::to_string(lifetime.count())}}.dump(),
      [](const json& parsed) { return get_number_field(parsed, "ID"); }, std::move(on_complete));
}

void etcd_gateway::renew_lease(std::int64_t lease, callback<bool> on_complete) {
  call(
      "lease/keepalive", json{{"ID", std::to_string(lease)}}.dump(),
      [](const json& parsed) { return get_number_field(parsed.at("result"), "TTL") > 0; },
      std::move(on_complete));
}

} // namespace troupe
