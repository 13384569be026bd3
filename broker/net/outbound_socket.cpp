#include "broker/net/outbound_socket.hpp"

#include "broker/net/socket_stream.hpp"
#include "store/base/output_buffer.hpp"

#include <utility>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace troupe {

using tcp = boost::asio::ip::tcp;

class outbound_socket::stream : public std::enable_shared_from_this<stream> {
public:
  stream(event_loop& loop, std::function<void()> on_input,
         std::function<void(const error&)> on_error)
      : loop_(loop), on_input_(std::move(on_input)), on_error_(std::move(on_error)),
        resolver_(loop.io().get_executor()), connector_(loop.io()), socket_(loop.io()) {}

  void open(const node_address& peer, const outbound_tls& tls) {
    host_ = peer.host;
    tls_config_ = tls;
    if (loop_simulator* simulator = loop_.get_simulator()) {
      connector_.assign(tcp::v4(), simulator->connect(peer.host, peer.port));
      return loop_.post([self = shared_from_this()] { self->on_connected(); });
    }
    // A numeric address bypasses the resolver, whose single thread a DNS lookup may be blocking.
    boost::system::error_code parse_error;
    if (const auto address = boost::asio::ip::make_address(peer.host, parse_error); !parse_error)
      return connect({{address, peer.port}});
    resolver_.async_resolve(peer.host, std::to_string(peer.port),
                            [self = shared_from_this()](const auto& code, const auto& endpoints) {
                              code ? self->fail(code.message())
                                   : self->connect({std::from_range, endpoints});
                            });
  }

  void close() {
    closed_ = has_failed_ = true;
    resolver_.cancel();
    boost::system::error_code ignored;
    connector_.close(ignored);
    socket_.close();
  }

  void send(std::string_view bytes) {
    unsent_.append(bytes);
    if (connected_ && !awaiting_writable_)
      write();
  }

  void set_paused(bool paused) {
    if (std::exchange(paused_, paused) && !paused && connected_)
      loop_.post([self = shared_from_this()] { self->read(); });
  }

  input_buffer input;

private:
  using executor = boost::asio::io_context::executor_type;
  using condition = socket_stream::condition;

  void connect(const std::vector<tcp::endpoint>& endpoints) {
    if (has_failed_)
      return;
    boost::asio::async_connect(connector_, endpoints,
                               [self = shared_from_this()](const auto& code, const auto& /*to*/) {
                                 code ? self->fail(code.message()) : self->on_connected();
                               });
  }

  void on_connected() {
    if (has_failed_)
      return;
    if (const auto opened = open_socket(); !opened)
      return fail(opened.error().message());
    connected_ = true;
    write();
    wait_until(condition::readable);
  }

  /// Moves the connected descriptor from `connector_` to `socket_`, and sets up TLS.
  std::expected<void, error> open_socket() {
    boost::system::error_code code;
    connector_.set_option(tcp::no_delay{true}, code);
    connector_.non_blocking(true, code);
    if (code)
      return error{code.message()};
    std::shared_ptr<tls_transport> tls;
    if (tls_config_.context) {
      tls = std::make_shared<tls_transport>(tls_config_.context, connector_.native_handle(), host_);
      tls->set_client_mode(host_, tls_config_.expected_names);
      if (!tls->last_error().empty())
        return error{tls->last_error()};
    }
    return socket_.open(connector_.release(), std::move(tls));
  }

  void fail(const std::string& reason) {
    if (!std::exchange(has_failed_, true))
      loop_.post([self = shared_from_this(), reason] {
        if (!self->closed_)
          self->on_error_(error{reason});
      });
  }

  /// TLS may have to read in order to write, and the reverse, so either event retries both.
  void wait_until(condition event) {
    bool& awaiting = event == condition::readable ? awaiting_input_ : awaiting_writable_;
    if (has_failed_ || std::exchange(awaiting, true))
      return;
    socket_.async_wait(event, [self = shared_from_this(), &awaiting](const auto& /*cancelled*/) {
      const auto retry = [self, &awaiting] {
        awaiting = false;
        self->read();
        self->write();
      };
      self->loop_.guard().run_or_defer(retry);
    });
  }

  /// Handles a read or write that transferred no bytes: waits for `retry_condition`, or fails.
  void wait_or_fail(ssize_t result, condition retry_condition) {
    if (result == 0)
      fail("connection closed by peer");
    else if (!socket_stream::would_block())
      fail(socket_.describe_error());
    else
      wait_until(retry_condition);
  }

  void write() {
    while (!unsent_.empty() && !has_failed_) {
      const ssize_t count = socket_.write(unsent_);
      if (count <= 0)
        return wait_or_fail(count, socket_.get_write_condition());
      unsent_.consume(count);
    }
  }

  void read() {
    if (paused_ || has_failed_)
      return;
    input.trim();
    const std::span<char> buffer = input.prepare({});
    const ssize_t count = socket_.read(buffer.first(std::min(buffer.size(), max_bytes_per_read)));
    if (count <= 0)
      return wait_or_fail(count, socket_.get_read_condition());
    input.commit(count);
    if (socket_.has_buffered_input())
      loop_.post([self = shared_from_this()] { self->read(); });
    else
      wait_until(condition::readable);
    on_input_();
  }

  static constexpr std::size_t max_bytes_per_read = std::size_t{1} << 20;

  event_loop& loop_;
  std::function<void()> on_input_;
  std::function<void(const error&)> on_error_;
  boost::asio::ip::basic_resolver<tcp, executor> resolver_;
  boost::asio::basic_stream_socket<tcp, executor> connector_;
  socket_stream socket_;
  std::string host_;
  outbound_tls tls_config_;
  output_buffer unsent_;
  bool connected_ = false;
  bool awaiting_input_ = false;
  bool awaiting_writable_ = false;
  bool paused_ = false;
  bool has_failed_ = false;
  bool closed_ = false;
};

outbound_socket::outbound_socket(event_loop& loop, const node_address& peer,
                                 const outbound_tls& tls, std::function<void()> on_input,
                                 std::function<void(const error&)> on_error)
    : stream_(std::make_shared<stream>(loop, std::move(on_input), std::move(on_error))) {
  stream_->open(peer, tls);
}

outbound_socket::~outbound_socket() {
  stream_->close();
}

void outbound_socket::send(std::string_view bytes) {
  stream_->send(bytes);
}

input_buffer& outbound_socket::input() {
  return stream_->input;
}

void outbound_socket::set_paused(bool paused) {
  stream_->set_paused(paused);
}

} // namespace troupe
