#include "broker/web/http_connections.hpp"

#include "broker/net/tls_transport.hpp"

#include <utility>

#include <absl/strings/ascii.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>

#include <sys/socket.h>

namespace troupe {

namespace asio = boost::asio;
namespace http = boost::beast::http;

using boost::system::error_code;

namespace {

constexpr std::chrono::milliseconds deadline_check_period{500};

constexpr std::string_view common_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: same-origin\r\n";

/// Formats the status line and all headers except those that delimit the body.
std::string format_response_head(const http_response& response) {
  const auto code = static_cast<unsigned>(response.status);
  std::string head = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}", code,
                                 std::string{http::obsolete_reason(http::int_to_status(code))},
                                 response.content_type, common_headers);
  bool has_etag = false;
  for (const auto& [name, value] : response.headers) {
    head += fmt::format("{}: {}\r\n", name, value);
    has_etag |= name == "ETag";
  }
  return head + (has_etag ? "Cache-Control: no-cache\r\n" : "Cache-Control: no-store\r\n");
}

http_request to_http_request(http::request<http::string_body> parsed) {
  const std::string target{parsed.target()};
  http_request request{.method = std::string{parsed.method_string()},
                       .path = target.substr(0, target.find('?')),
                       .body = std::move(parsed.body())};
  for (const auto& field : parsed) {
    const auto [header, is_first] =
        request.headers.try_emplace(absl::AsciiStrToLower(std::string{field.name_string()}));
    header->second += (is_first ? "" : ", ") + std::string{field.value()};
  }
  return request;
}

} // namespace

class http_connections::connection final : public http_exchange,
                                           public std::enable_shared_from_this<connection> {
public:
  connection(http_connections& owner, accepted_socket socket, const tls_context& tls)
      : owner_(owner), socket_(owner.loop_.io(), socket.descriptor), timer_(owner.loop_.io()) {
    if (tls)
      tls_.emplace(tls, socket.descriptor, socket.address);
    peer = std::move(socket);
  }

  void start() {
    position_ = owner_.connections_.insert(owner_.connections_.end(), shared_from_this());
    begin_request();
    watch_deadline();
  }

  bool is_responding() const { return responding_; }
  std::size_t get_charged_bytes() const { return charged_bytes_; }

  void set_pending_bytes(std::size_t bytes) override {
    pending_bytes_ = bytes;
    update_charged_bytes();
  }

  void respond(http_response response) override {
    if (streaming_)
      return close();
    if (!socket_.is_open())
      return;
    end_exchange();
    pending_bytes_ = 0;
    std::string head =
        format_response_head(response) + (keep_alive_ ? "" : "Connection: close\r\n");
    const bool has_body = response.status != http_status::not_modified;
    head += has_body ? fmt::format("Content-Length: {}\r\n\r\n", response.body.size()) : "\r\n";
    output_ = has_body && request.method != "HEAD" ? std::move(response.body) : "";
    output_.insert(0, head);
    // Posted, so that pipelined requests neither recurse nor starve other connections.
    write([this] {
      owner_.loop_.post([self = shared_from_this()] {
        if (self->socket_.is_open())
          self->keep_alive_ ? self->begin_request() : self->close_lingering();
      });
    });
  }

  void stream(std::string_view part, task callback) override {
    if (!socket_.is_open())
      return;
    const bool is_first = !std::exchange(streaming_, true);
    output_ = is_first
                  ? format_response_head({}) + "X-Accel-Buffering: no\r\nConnection: close\r\n\r\n"
                  : "";
    output_ += part;
    set_timeout(response_timeout);
    write([this, callback = std::move(callback)]() mutable {
      deadline_ = instant::max();
      callback();
    });
    if (is_first)
      discard_input();
  }

  void close() {
    if (!socket_.is_open())
      return;
    const auto self = shared_from_this();
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    end_exchange();
    owner_.connections_.erase(position_);
    owner_.memory_.remove_bytes(std::exchange(charged_bytes_, 0));
  }

private:
  void update_charged_bytes() {
    if (!socket_.is_open())
      return;
    owner_.memory_.remove_bytes(charged_bytes_);
    charged_bytes_ = pending_bytes_ + output_.capacity() + request.body.capacity() +
                     (parser_ ? parser_->get().body().capacity() : 0);
    owner_.memory_.add_bytes(charged_bytes_);
    owner_.enforce_memory_limit();
  }

  void set_timeout(std::chrono::seconds timeout) { deadline_ = owner_.clock_.now() + timeout; }

  void watch_deadline() {
    if (!socket_.is_open() || owner_.clock_.now() > deadline_)
      return close();
    timer_.expires_after(deadline_check_period);
    timer_.async_wait([self = shared_from_this()](const error_code&) { self->watch_deadline(); });
  }

  void end_exchange() {
    if (task end_callback = std::exchange(on_end, nullptr))
      end_callback();
  }

  void wait_for_socket(bool is_write, task callback) {
    socket_.async_wait(is_write ? asio::posix::descriptor_base::wait_write
                                : asio::posix::descriptor_base::wait_read,
                       [self = shared_from_this(),
                        callback = std::move(callback)](const error_code& error_status) mutable {
                         error_status || !self->socket_.is_open() ? self->close() : callback();
                       });
    update_charged_bytes();
  }

  void begin_request() {
    responding_ = false;
    std::ignore = std::exchange(request, {}); // Assignment could keep the body's capacity.
    parser_.emplace();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(max_body_bytes);
    header_bytes_ = 0;
    owner_.connections_.splice(owner_.connections_.end(), owner_.connections_, position_);
    set_timeout(request_timeout);
    read_request();
  }

  void read_request() {
    std::array<char, 16384> buffer;
    while (parse_input()) {
      const ssize_t bytes_read =
          tls_ ? tls_->receive(buffer) : ::recv(peer.descriptor, buffer.data(), buffer.size(), 0);
      if (bytes_read < 0 && errno == EAGAIN)
        return wait_for_socket(tls_ && tls_->receive_needs_writable(), [this] { read_request(); });
      if (bytes_read <= 0)
        return close();
      input_.append(buffer.data(), bytes_read);
    }
  }

  /// Parses `input_`, and returns true if more is needed. Otherwise the request has been dispatched
  /// or rejected.
  bool parse_input() {
    error_code error_status;
    while (!input_.empty() && !parser_->is_done() && !error_status && !parser_->chunked()) {
      const bool in_header = !parser_->is_header_done();
      const std::size_t parsed_bytes = parser_->put(asio::buffer(input_), error_status);
      input_.erase(0, parsed_bytes);
      // Beast applies its limit to each fragment of the header, not to the total.
      header_bytes_ += in_header ? parsed_bytes : 0;
      if (header_bytes_ > max_header_bytes)
        error_status = http::error::header_limit;
    }
    if (error_status == http::error::need_more ||
        (!error_status && !parser_->is_done() && !parser_->chunked()))
      return true;
    keep_alive_ = !error_status && parser_->is_done() && parser_->get().version() == 11 &&
                  parser_->get().keep_alive();
    responding_ = true;
    set_timeout(response_timeout);
    if (error_status == http::error::header_limit) {
      respond_error(http_status::header_too_large,
                    fmt::format("a request's header can have at most {} bytes", max_header_bytes));
    } else if (error_status == http::error::body_limit) {
      respond_error(http_status::payload_too_large,
                    fmt::format("a request's body can have at most {} bytes", max_body_bytes));
    } else if (error_status) {
      respond_error(http_status::bad_request,
                    fmt::format("this port speaks HTTP: {}", error_status.message()));
    } else if (parser_->chunked()) {
      respond_error(http_status::length_required, "a request's body needs a Content-Length");
    } else {
      request = to_http_request(parser_->release());
      owner_.on_request_(shared_from_this());
    }
    return false;
  }

  void write(task callback, std::size_t offset = 0) {
    while (offset < output_.size()) {
      const std::string_view rest = std::string_view{output_}.substr(offset);
      const ssize_t bytes_sent =
          tls_ ? tls_->send({&rest, 1})
               : ::send(peer.descriptor, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (bytes_sent < 0 && errno == EAGAIN)
        return wait_for_socket(true, [this, offset, callback = std::move(callback)]() mutable {
          write(std::move(callback), offset);
        });
      if (bytes_sent < 0)
        return close();
      offset += bytes_sent;
    }
    std::string{}.swap(output_);
    update_charged_bytes();
    callback();
  }

  /// Closing with input unread would reset the connection, and the peer might lose its response.
  void close_lingering() {
    responding_ = false;
    if (tls_)
      tls_->send_close_notify();
    ::shutdown(peer.descriptor, SHUT_WR);
    set_timeout(request_timeout);
    discard_input();
  }

  /// Reads and discards input until the peer closes.
  void discard_input() {
    wait_for_socket(false, [this] {
      std::array<char, 16384> buffer;
      const ssize_t bytes_read = ::recv(peer.descriptor, buffer.data(), buffer.size(), 0);
      bytes_read > 0 || (bytes_read < 0 && errno == EAGAIN) ? discard_input() : close();
    });
  }

  http_connections& owner_;
  std::list<std::shared_ptr<connection>>::iterator position_;
  asio::posix::stream_descriptor socket_;
  std::optional<tls_transport> tls_;
  asio::steady_timer timer_;
  instant deadline_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::size_t header_bytes_ = 0;
  std::string input_;
  std::string output_;
  std::size_t pending_bytes_ = 0;
  std::size_t charged_bytes_ = 0;
  bool keep_alive_ = false;
  bool responding_ = false;
  bool streaming_ = false;
};

void http_connections::accept_socket(accepted_socket socket, const tls_context& tls) {
  if (connections_.size() == max_connections) {
    const auto oldest_idle = std::ranges::find(connections_, false, &connection::is_responding);
    if (oldest_idle == connections_.end())
      return reject_connection(socket, tls ? "" : "HTTP/1.1 503 Too Many Connections\r\n\r\n");
    (*oldest_idle)->close();
  }
  std::make_shared<connection>(*this, std::move(socket), tls)->start();
}

void http_connections::enforce_memory_limit() {
  while (memory_.get_bytes() > max_memory_bytes)
    (*std::ranges::find_if(connections_, [](const auto& candidate) {
      return candidate->get_charged_bytes() > max_memory_bytes / max_connections;
    }))->close();
}

void http_connections::close_all() {
  while (!connections_.empty())
    connections_.front()->close();
}

} // namespace troupe
