#include "broker/web/routes.hpp"

#include "broker/web/api.hpp"
#include "broker/web/assets.hpp"
#include "broker/web/metrics.hpp"
#include "broker/web/origin_checks.hpp"

namespace troupe {

namespace {

constexpr std::string_view basic_challenge = R"(Basic realm="Troupe", charset="UTF-8")";
/// Browsers show no login dialog for this scheme, so the dashboard can show its own.
constexpr std::string_view bearer_challenge = R"(Bearer realm="Troupe")";

void serve_asset(http_exchange& exchange) {
  const std::string& path = exchange.request.path;
  const auto assets = get_dashboard_assets();
  const auto found = std::ranges::find(assets, path == "/" ? "/index.html" : path, &asset::path);
  if (found == assets.end())
    return exchange.respond_error(http_status::not_found,
                                  fmt::format("path '{:.128}' was not found", path));
  std::string etag = fmt::format("\"{}\"", found->etag);
  const bool is_cached = exchange.request.get_header("if-none-match") == etag;
  exchange.respond({is_cached ? http_status::not_modified : http_status::ok,
                    std::string{found->bytes},
                    found->content_type,
                    {{"ETag", std::move(etag)}}});
}

} // namespace

void routes::handle_request(const exchange_ptr& exchange) {
  const http_request& request = exchange->request;
  // Probes reveal no data, and orchestrators call them by any host name.
  const bool is_probe = request.path == "/healthz" || request.path.starts_with("/readyz");
  if (const auto allowed = check_host(request, settings_.http_hosts); !allowed && !is_probe)
    return exchange->respond_error(http_status::misdirected, allowed.error().message());
  const bool is_api = request.path.starts_with("/api/");
  if (is_api && request.method == "POST")
    return handle_post(exchange);
  if (!is_api && (request.method == "GET" || request.method == "HEAD"))
    return handle_get(exchange);
  exchange->respond({.status = http_status::method_not_allowed,
                     .body = fmt::format("method {:.16} is not allowed for path '{:.128}'\n",
                                         request.method, request.path),
                     .headers = {{"Allow", is_api ? "POST" : "GET, HEAD"}}});
}

void routes::handle_get(const exchange_ptr& exchange) {
  const std::string& path = exchange->request.path;
  if (path == "/healthz")
    exchange->respond({.body = "ok\n"});
  else if (path == "/readyz")
    server_.report_readiness(exchange, readiness_kind::reads);
  else if (path == "/readyz/leader")
    server_.report_readiness(exchange, readiness_kind::writes);
  else if (path == "/metrics")
    open_link(exchange, basic_challenge, "0", [this](const command_link::pointer& link) {
      handle_metrics(link, settings_, server_.collect_metrics);
    });
  else
    serve_asset(*exchange);
}

void routes::handle_post(const exchange_ptr& exchange) {
  const http_request& request = exchange->request;
  if (const auto same_origin = check_same_origin(request); !same_origin)
    return exchange->respond_error(http_status::forbidden, same_origin.error().message());
  // A form cannot send this header, and a cross-origin script needs a CORS preflight, which is
  // never granted.
  const std::string_view db = request.get_header("troupe-database");
  if (db.empty())
    return exchange->respond_error(http_status::forbidden, "the Troupe-Database header is missing");

  if (request.path == "/api/commands") {
    open_link(exchange, bearer_challenge, db, handle_commands);
  } else if (request.path == "/api/queues") {
    open_link(exchange, bearer_challenge, db, handle_queues);
  } else if (request.path == "/api/tail") {
    open_link(exchange, bearer_challenge, db, handle_tail);
  } else if (request.path == "/api/sign-in") {
    open_link(exchange, bearer_challenge, "0", [this](const command_link::pointer& link) {
      if (!link->user)
        return link->exchange->respond_error(http_status::bad_request,
                                             "sign-in requires an Authorization header");
      link->exchange->respond({.body = tokens_.issue_token(*link->user)});
    });
  } else if (request.path == "/api/sign-out") {
    tokens_.revoke_token(request);
    exchange->respond({});
  } else {
    exchange->respond_error(http_status::not_found,
                            fmt::format("API path '{:.128}' was not found", request.path));
  }
}

void routes::open_link(const exchange_ptr& exchange, std::string_view auth_challenge,
                       std::string_view db,
                       std::move_only_function<void(const command_link::pointer&)> callback) {
  auto user = tokens_.get_credentials(exchange->request);
  if (!user)
    return exchange->respond({.status = http_status::unauthorized,
                              .body = user.error().message() + '\n',
                              .headers = {{"WWW-Authenticate", std::string{auth_challenge}}}});
  command_link::open({loop_, server_.accept_socket, auth_challenge}, exchange, user.value(), db,
                     std::move(callback));
}

} // namespace troupe
