#include "broker/failover/http_client.hpp"

#include <sstream>
#include <utility>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace troupe {

namespace http = boost::beast::http;

namespace {

/// Passes the buffered input to `parser`, up to the end of one response.
std::expected<void, error> parse_http_input(http::response_parser<http::string_body>& parser,
                                            input_buffer& input) {
  boost::system::error_code code;
  while (!parser.is_done() && !code && input.size() > 0)
    input.consume(parser.put(boost::asio::const_buffer{input.bytes().data(), input.size()}, code));
  if (code && code != http::error::need_more)
    return make_error("invalid HTTP response: {}", code.message());
  return {};
}

} // namespace

http_client::http_client(event_loop& loop, const clock& time, coroutine_scope& scope,
                         std::vector<etcd_endpoint> endpoints, tls_provider get_tls)
    : loop_(loop), clock_(time), scope_(scope), timers_(loop, time), timeout_timer_([this] {
        on_error(make_error("request timed out after {} ms", request_timeout_->count()));
      }),
      endpoints_(std::move(endpoints)), get_tls_(std::move(get_tls)) {}

awaitable<http_client::result> http_client::post(request message) {
  send_request(message);
  request_timeout_ = message.timeout;
  timers_.set(timeout_timer_, clock_.now() + message.timeout);
  result received = co_await read_response();
  timers_.set(timeout_timer_, instant::max());
  request_timeout_.reset();

  if (!received)
    received = make_error("{}: {}", endpoints_[endpoint_index_].address.to_string(),
                          received.error().message());
  // A partitioned etcd member responds with 5xx, and a learner or a misconfigured proxy with 4xx.
  const bool has_failed = !received || received->status != 200;
  if (has_failed)
    endpoint_index_ = (endpoint_index_ + 1) % endpoints_.size();
  if (has_failed || transport_error_)
    socket_.reset();
  transport_error_.reset();
  co_return received;
}

void http_client::send_request(const request& message) {
  const auto& [address, uses_tls] = endpoints_[endpoint_index_];
  if (!socket_)
    socket_.emplace(
        loop_, address, outbound_tls{uses_tls ? get_tls_() : nullptr}, [this] { on_input(); },
        [this](const error& reason) { on_error(reason); });
  constexpr unsigned http_1_1 = 11;
  http::request<http::string_body> outgoing{http::verb::post, message.path, http_1_1, message.body};
  outgoing.set(http::field::host, address.to_string());
  outgoing.set(http::field::content_type, "application/json");
  outgoing.prepare_payload();
  if (!message.authorization.empty())
    outgoing.set(http::field::authorization, message.authorization);
  std::ostringstream encoded;
  encoded << outgoing;
  socket_->send(encoded.view());
}

awaitable<http_client::result> http_client::read_response() {
  const auto wait_for_input = [this](task resume) { resume_reader_ = std::move(resume); };
  http::response_parser<http::string_body> parser;
  parser.body_limit(max_response_bytes);
  while (!parser.is_done()) {
    if (transport_error_)
      co_return std::unexpected{*transport_error_};
    co_await scope_.await_callback<>(wait_for_input);
    if (const auto parsed = parse_http_input(parser, socket_->input()); !parsed)
      co_return std::unexpected{parsed.error()};
  }
  if (!parser.keep_alive())
    socket_.reset();
  co_return response{parser.get().result_int(), std::move(parser.get().body())};
}

void http_client::on_input() {
  if (!request_timeout_) // An idle connection has closed, or has received unsolicited data.
    socket_.reset();
  else if (resume_reader_)
    std::exchange(resume_reader_, nullptr)();
}

void http_client::on_error(const error& reason) {
  if (request_timeout_)
    transport_error_ = reason;
  on_input();
}

} // namespace troupe
