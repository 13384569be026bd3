#include "transport.hpp"

#include <utility>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <cstring>
#include <deque>
#include <optional>

namespace troupe::sdk::detail {

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

using generic_socket = asio::generic::stream_protocol::socket;

asio::ssl::context make_tls_context(const client_options& options) {
  asio::ssl::context context{asio::ssl::context::tls_client};
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_verify_mode(asio::ssl::verify_peer);
  const auto load_file = [](const std::string& path, auto loader) {
    if (::access(path.c_str(), R_OK) != 0) // OpenSSL's error would omit errno.
      throw connection_error{"TLS", "cannot load " + path + ": " + std::strerror(errno)};
    try {
      loader(path);
    } catch (const boost::system::system_error& error) {
      throw connection_error{"TLS", "cannot load " + path + ": " + error.what()};
    }
  };
  if (options.ca_file.empty())
    context.set_default_verify_paths();
  else
    load_file(options.ca_file, [&](auto& path) { context.load_verify_file(path); });
  if (!options.certificate_file.empty())
    load_file(options.certificate_file,
              [&](auto& path) { context.use_certificate_chain_file(path); });
  if (const auto& key_file = options.key_file.empty() ? options.certificate_file : options.key_file;
      !key_file.empty())
    load_file(key_file,
              [&](auto& path) { context.use_private_key_file(path, asio::ssl::context::pem); });
  return context;
}

/// Disables Nagle's algorithm, and detects an unreachable peer within 30 seconds.
void set_tcp_options(int socket) {
  const auto set_option = [&](int level, int name, int setting) {
    ::setsockopt(socket, level, name, &setting, sizeof setting);
  };
  set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set_option(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

} // namespace

struct transport_context::tls_context {
  asio::ssl::context ssl;
};

transport_context::transport_context(event_loop& loop, const client_options& options)
    : loop_(loop), options_(options) {
  if (options.tls)
    tls_ = std::make_unique<tls_context>(make_tls_context(options));
}

transport_context::~transport_context() = default;

/// The socket of one connection attempt. Pending operations keep it alive, and do nothing once it
/// is closed.
class transport::stream : public std::enable_shared_from_this<stream> {
public:
  stream(transport_context& context, listener& owner, node_address address)
      : context_(context), listener_(owner), address_(std::move(address)),
        resolver_(context.loop_.get_io_context()), socket_(context.loop_.get_io_context()) {}

  void open() {
    if (address_.host.empty()) {
      const std::string& path = context_.options_.unix_socket;
      if (path.size() >= sizeof sockaddr_un::sun_path)
        return fail(asio::error::name_too_long);
      endpoints_.emplace_back(asio::local::stream_protocol::endpoint{path});
      return connect();
    }
    resolver_.async_resolve(address_.host, std::to_string(address_.port),
                            asio::ip::tcp::resolver::numeric_service,
                            [self = shared_from_this()](error_code error, const auto& entries) {
                              if (error || self->is_closed_)
                                return self->fail(error);
                              for (const auto& entry : entries)
                                self->endpoints_.emplace_back(entry.endpoint());
                              self->connect();
                            });
  }

  void close() {
    is_closed_ = true;
    resolver_.cancel();
    error_code ignored;
    socket_.close(ignored);
  }

  /// While the kernel holds bytes, the result is too low by the overhead of TLS or a Unix socket.
  std::int64_t get_acknowledged_bytes() {
    int kernel_bytes = 0;
    ::ioctl(socket_.native_handle(), SIOCOUTQ, &kernel_bytes);
    const std::size_t unwritten_bytes =
        queued_output_.size() + current_output_.size() - write_offset_;
    return submitted_bytes_ - static_cast<std::int64_t>(unwritten_bytes) - kernel_bytes;
  }

  void write(std::string& bytes) {
    submitted_bytes_ += std::ssize(bytes);
    if (queued_output_.empty())
      queued_output_.swap(bytes);
    else
      queued_output_ += bytes;
    if (current_output_.empty())
      continue_write();
  }

private:
  /// One type for all operations, so that Asio's templates are instantiated once.
  struct completion_handler {
    void operator()(error_code error, std::size_t byte_count = 0) const {
      // The server may have sent an error before closing. The pending read receives it, then fails.
      if (on_success == &stream::continue_write &&
          (error == asio::error::broken_pipe || error == asio::error::connection_reset))
        return;
      if (error || self->is_closed_)
        self->fail(error);
      else
        (*self.*on_success)(byte_count);
    }
    std::shared_ptr<stream> self;
    void (stream::*on_success)(std::size_t);
  };

  void connect() {
    error_code ignored;
    socket_.close(ignored);
    socket_.async_connect(endpoints_.front(), [self = shared_from_this()](error_code error) {
      self->endpoints_.pop_front();
      if (error && !self->is_closed_ && !self->endpoints_.empty())
        self->connect();
      else
        completion_handler{self, &stream::on_connected}(error);
    });
  }

  void on_connected(std::size_t) {
    ::fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
    if (!address_.host.empty())
      set_tcp_options(socket_.native_handle());
    if (!context_.tls_)
      return on_ready(0);
    SSL* session = tls_.emplace(socket_, context_.tls_->ssl).native_handle();
    const char* host = (address_.host.empty() ? context_.options_.host : address_.host).c_str();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) != 1) {
      SSL_set1_host(session, host);
      SSL_set_tlsext_host_name(session, host);
    }
    tls_->async_handshake(asio::ssl::stream_base::client,
                          completion_handler{shared_from_this(), &stream::on_ready});
  }

  void on_ready(std::size_t) {
    start_read();
    listener_.on_open();
  }

  void start_read() {
    const completion_handler handler{shared_from_this(), &stream::on_read};
    tls_ ? tls_->async_read_some(asio::buffer(input_), handler)
         : socket_.async_read_some(asio::buffer(input_), handler);
  }

  void on_read(std::size_t byte_count) {
    listener_.on_bytes({input_.data(), byte_count});
    if (!is_closed_)
      start_read();
  }

  void continue_write(std::size_t written_bytes = 0) {
    write_offset_ += written_bytes;
    if (write_offset_ == current_output_.size()) {
      current_output_ = std::exchange(queued_output_, {});
      write_offset_ = 0;
    }
    if (current_output_.empty())
      return;
    const asio::const_buffer remaining = asio::buffer(current_output_) + write_offset_;
    const completion_handler handler{shared_from_this(), &stream::continue_write};
    tls_ ? tls_->async_write_some(remaining, handler)
         : socket_.async_write_some(remaining, handler);
  }

  void fail(error_code error) {
    if (is_closed_)
      return;
    close();
    const bool is_eof = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
    std::string reason = is_eof ? "the server closed the connection" : error.message();
    if (const long status = tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK)
      reason =
          std::string{"certificate verification failed: "} + X509_verify_cert_error_string(status);
    listener_.on_closed(reason, error.category() == asio::error::get_ssl_category());
  }

  transport_context& context_;
  listener& listener_;
  const node_address address_;
  asio::ip::tcp::resolver resolver_;
  std::deque<generic_socket::endpoint_type> endpoints_;
  generic_socket socket_;
  std::optional<asio::ssl::stream<generic_socket&>> tls_;
  std::array<char, std::size_t{64} << 10> input_{};
  std::string current_output_;
  std::size_t write_offset_ = 0;
  std::string queued_output_;
  std::int64_t submitted_bytes_ = 0;
  bool is_closed_ = false;
};

void transport::open(const node_address& address) {
  close();
  // The local reference keeps the stream alive if `open` fails and the listener closes it.
  const auto new_stream = stream_ = std::make_shared<stream>(context_, listener_, address);
  new_stream->open();
}

void transport::close() {
  if (stream_)
    std::exchange(stream_, nullptr)->close();
}

void transport::write(std::string& bytes) {
  if (stream_)
    stream_->write(bytes);
  bytes.clear();
}

std::int64_t transport::get_acknowledged_bytes() const {
  return stream_ ? stream_->get_acknowledged_bytes() : 0;
}

} // namespace troupe::sdk::detail
