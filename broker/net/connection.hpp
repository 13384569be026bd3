#pragma once

#include "broker/net/io_thread.hpp"
#include "broker/protocol/request_reader.hpp"
#include "store/base/output_buffer.hpp"

#include <memory>

namespace troupe {

struct accepted_socket;

/// Receives a connection's events, on the keyspace thread.
class connection_listener {
public:
  virtual ~connection_listener() = default;

  /// `batch` is valid until `connection::finish_batch`.
  virtual void on_batch(const request_batch& batch) = 0;
  /// Follows `connection::report_when_drained`.
  virtual void on_drained() = 0;
  /// The peer has shut down its sending side. Batches that it sent earlier may still follow.
  virtual void on_input_ended() = 0;
  /// The input has ended, and holds no further request.
  virtual void on_input_exhausted() = 0;
  virtual void on_socket_error() = 0;
};

/// A proxy for a client's socket, used on the keyspace thread. Each method posts a task to the
/// socket's I/O thread, in FIFO order.
///
/// Invariant: the client holds at most one batch at a time, and the socket stays open until the
/// client destroys this object.
class connection {
public:
  /// The read-ahead limit while the client is blocked or backpressured. Clients that write a whole
  /// pipeline before they read any reply rely on read-ahead.
  static constexpr std::size_t max_read_ahead_bytes = std::size_t{64} << 20;
  /// A client's commands wait while this much of its output is unsent.
  static constexpr std::size_t max_unsent_bytes = std::size_t{16} << 20;
  static constexpr std::size_t max_unsent_bytes_before_auth = std::size_t{16} << 10;

  /// Takes ownership of the socket and starts reading.
  connection(io_thread& thread, const accepted_socket& socket, const command_table& table,
             connection_listener& owner, input_rules rules);
  /// Closes the socket and discards unsent output. The listener receives no further events.
  ~connection();

  void send(output_buffer output);
  /// Releases the batch of the last `on_batch`.
  void finish_batch(input_rules rules);
  /// Requests `connection_listener::on_drained` once all output is sent.
  void report_when_drained();

  std::size_t unsent_bytes() const;
  std::size_t unparsed_bytes() const;
  /// The memory that holds the unparsed bytes and the parsed requests.
  std::size_t input_capacity() const;
  /// Whether the peer has closed its side, even if that has not been read yet.
  bool is_peer_closed() const;

private:
  class stream;

  io_thread& thread_;
  int descriptor_;
  std::shared_ptr<stream> stream_;
};

} // namespace troupe
