#pragma once

#include "broker/net/tls_transport.hpp"
#include "store/base/output_buffer.hpp"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include <sys/socket.h>
#include <unistd.h>

namespace troupe {

/// A connected non-blocking socket, with or without TLS. It is not thread-safe.
///
/// `read` and `write` return what `recv` and `send` do. After -1, either `would_block` is true and
/// the caller waits for the read or write condition, or the stream has failed.
class socket_stream {
public:
  enum class condition : std::uint8_t { readable, writable };

  explicit socket_stream(boost::asio::io_context& io) : socket_(io) {}

  /// Takes ownership of `descriptor`, even on failure. `tls` is null for plaintext.
  std::expected<void, error> open(int descriptor, std::shared_ptr<tls_transport> tls) {
    boost::system::error_code code;
    if (socket_.assign(descriptor, code); code) {
      ::close(descriptor);
      return error{code.message()};
    }
    tls_ = std::move(tls);
    return {};
  }

  /// Does nothing without TLS.
  void send_close_notify() {
    if (tls_)
      tls_->send_close_notify();
  }

  /// Pending `async_wait` handlers are called with an error.
  void close() {
    boost::system::error_code ignored;
    socket_.close(ignored);
  }

  ssize_t read(std::span<char> buffer) {
    return tls_ ? tls_->receive(buffer)
                : ::recv(socket_.native_handle(), buffer.data(), buffer.size(), 0);
  }

  /// Writes a prefix of `output`, which must not be empty, with one gathered write. The caller
  /// consumes that prefix.
  ssize_t write(const output_buffer& output) {
    thread_local std::array<std::string_view, max_pieces_per_write> pieces; // Zeroed only once.
    const std::size_t count = output.gather(pieces);
    if (tls_)
      return tls_->send({pieces.data(), count});
    if (count == 1)
      return ::send(socket_.native_handle(), pieces[0].data(), pieces[0].size(), MSG_NOSIGNAL);
    std::array<iovec, max_pieces_per_write> vectors;
    for (std::size_t i = 0; i < count; ++i)
      vectors[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
    const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = count};
    return ::sendmsg(socket_.native_handle(), &message, MSG_NOSIGNAL);
  }

  /// Valid directly after `read` or `write` returned -1, as is `describe_error`.
  static bool would_block() { return errno == EAGAIN || errno == EINTR; }
  std::string describe_error() const {
    return tls_ && !tls_->last_error().empty() ? tls_->last_error()
                                               : std::generic_category().message(errno);
  }

  /// Whether TLS has buffered input, for which the socket will not become readable.
  bool has_buffered_input() const { return tls_ && tls_->has_buffered_input(); }
  /// What the next `read` must wait for. TLS may have to write in order to read.
  condition get_read_condition() const {
    return tls_ && tls_->receive_needs_writable() ? condition::writable : condition::readable;
  }
  /// What a `write` that would block must wait for.
  condition get_write_condition() const {
    return tls_ && tls_->send_needs_readable() ? condition::readable : condition::writable;
  }

  /// Calls `handler(error_code)` once `event` holds, without the loop's reentrancy guard.
  template <class Handler>
  void async_wait(condition event, Handler&& handler) {
    socket_.async_wait(event == condition::readable ? descriptor_type::wait_read
                                                    : descriptor_type::wait_write,
                       std::forward<Handler>(handler));
  }

private:
  using descriptor_type =
      boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type>;

  static constexpr std::size_t max_pieces_per_write = 256;

  descriptor_type socket_;
  std::shared_ptr<tls_transport> tls_;
};

} // namespace troupe
